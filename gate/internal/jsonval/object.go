package jsonval

import (
	"strings"

	"github.com/tidwall/gjson"
)

// An Object has been gone through once, for a reader that asks it for many members.
type Object []member

type member struct {
	name  string
	value Raw
}

// ObjectOf has no members if v is no object.
func ObjectOf(v gjson.Result) Object {
	return appendMembers(make(Object, 0, 8), Raw(v.Raw)) // apart, so that the slice can stay on the caller's stack
}

func appendMembers(object Object, r Raw) Object {
	for key, value := range r.Members() {
		object = append(object, member{name: key.Str, value: value})
	}
	return object
}

// Get takes a name, which may be followed by a dot and a path within that member.
func (o Object) Get(path string) gjson.Result {
	name, rest, isNested := strings.Cut(path, ".")
	for _, m := range o {
		switch {
		case m.name != name:
		case !isNested:
			return m.value.Value()
		case !m.value.IsText(): // in which gjson would look for JSON
			return gjson.Get(string(m.value), rest)
		}
	}
	return gjson.Result{}
}

// First returns the first of the paths at which the object has something but null.
func (o Object) First(paths ...string) gjson.Result { return first(o.Get, paths) }
