package dialog

import (
	"slices"

	"github.com/tidwall/gjson"
)

// An Edit puts JSON in place of the bytes from Start up to End.
type Edit struct {
	Start, End int
	JSON       string
}

// Replace puts JSON in place of one value.
func Replace(v gjson.Result, json string) Edit {
	return Edit{Start: v.Index, End: End(v), JSON: json}
}

// End is the offset just after a value.
func End(v gjson.Result) int { return v.Index + len(v.Raw) }

// Apply returns a copy of body with the edits, which must not overlap.
func Apply(body []byte, edits ...Edit) []byte {
	slices.SortFunc(edits, func(a, b Edit) int { return a.Start - b.Start })
	edited := make([]byte, 0, len(body))
	done := 0
	for _, edit := range edits {
		edited = append(edited, body[done:edit.Start]...)
		edited = append(edited, edit.JSON...)
		done = edit.End
	}
	return append(edited, body[done:]...)
}
