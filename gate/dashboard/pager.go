package dashboard

import (
	"maps"
	"net/url"
	"strconv"
)

// A pager says which part of a list a page shows. A link is empty if there is no such page.
type pager struct {
	From, To, Total             int
	First, Previous, Next, Last string
}

// lastPage stays the last as the list grows.
const lastPage = "last"

// paginate returns the items of the page that the query asks for, or of the nearest that there is.
func paginate[T any](items []T, size int, query url.Values) ([]T, pager) {
	pages := max(1, (len(items)+size-1)/size)
	number, _ := strconv.Atoi(query.Get("page")) // without one, it is the first
	if query.Get("page") == lastPage {
		number = pages
	}
	number = min(max(number, 1), pages)

	link := func(page string) string {
		other := maps.Clone(query)
		other.Set("page", page)
		return "?" + other.Encode()
	}
	start := (number - 1) * size
	p := pager{From: start + 1, To: min(start+size, len(items)), Total: len(items)}
	if number > 1 {
		p.First = link("1")
		p.Previous = link(strconv.Itoa(number - 1))
	}
	if number < pages {
		p.Next = link(strconv.Itoa(number + 1))
		p.Last = link(lastPage)
	}
	return items[start:p.To], p
}
