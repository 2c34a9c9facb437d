package cond

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// A Domain says which values a field can have, as JSON. It returns nil if any
// value is possible, or none. isList is for a field that is known to be a list.
type Domain func(f *Field) (values []string, isList bool)

// maxWorlds bounds the search. Past it, a condition is taken to be able to hold.
const maxWorlds = 4096

// CanHold reports whether some call makes the condition true. It tries every
// value that the tests can tell apart, and both answers of each search. A field
// is taken to hold one value, unless it is known to be a list.
func CanHold(c Condition, domain Domain) bool {
	w := worlds{values: map[*Field][]string{}, searches: map[string][]string{}}
	for _, t := range c.tests() {
		w.add(t, domain)
	}
	count := 1 << min(len(w.texts), 16)
	for _, values := range w.values {
		count = min(count*len(values), maxWorlds+1)
	}
	for n := range count {
		if count > maxWorlds || w.relates || c.eval(w.subject(n)).Certain() {
			return true
		}
	}
	return false
}

// worlds are all the calls that a condition can tell apart.
type worlds struct {
	fields []*Field
	values map[*Field][]string // as JSON
	// searches has the keys of the tests that may answer either way, by their texts.
	texts    []string
	searches map[string][]string
	// relates means that earlier events have a say too.
	relates bool
}

func (w *worlds) add(t *Test, domain Domain) {
	w.relates = w.relates || t.Relates
	fixed, isList := domain(t.Field)
	if fixed == nil && (t.kind == searches || isList) {
		if w.searches[t.text] == nil {
			w.texts = append(w.texts, t.text)
		}
		w.searches[t.text] = append(w.searches[t.text], t.Key)
		return
	}
	if w.values[t.Field] == nil {
		w.fields = append(w.fields, t.Field)
		w.values[t.Field] = []string{"null", `"\u0000other"`, "true", "false"}
	}
	if fixed != nil {
		w.values[t.Field] = fixed
		return
	}
	for _, v := range t.Values {
		w.values[t.Field] = append(w.values[t.Field], withNeighbours(v)...)
	}
	slices.Sort(w.values[t.Field])
	w.values[t.Field] = slices.Compact(w.values[t.Field])
}

// withNeighbours adds to a number one just below it and one just above.
func withNeighbours(v gjson.Result) []string {
	var n, step, below, above decimal.Number
	if !decimal.Read(v, &n) {
		return []string{v.Raw}
	}
	decimal.Parse("1e-30", &step)
	decimal.Subtract(&below, &n, &step)
	decimal.Add(&above, &n, &step)
	return []string{v.Raw, event.Quote(decimal.Format(&below)), event.Quote(decimal.Format(&above))}
}

// subject returns the n-th world.
func (w *worlds) subject(n int) *Subject {
	var args event.Object
	for _, f := range w.fields {
		values := w.values[f]
		args.Raw(f.Path, values[n%len(values)])
		n /= len(values)
	}
	answers := map[string]bool{}
	for _, text := range w.texts {
		for _, key := range w.searches[text] {
			answers[key] = n%2 == 1
		}
		n /= 2
	}
	return &Subject{Args: event.Args{JSON: args.String()}, Answers: answers}
}
