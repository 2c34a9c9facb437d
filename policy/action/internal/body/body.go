// Package body reads what a call wrote to a file, from a tool's arguments, a
// patch or a shell's output.
//
// Start with [Body]. Making one costs nothing: its text is only decoded when
// asked for, which judging only does for a script.
package body

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/redact"
)

// A Body is what a call shows of what it wrote to one file. The zero value
// shows nothing. In a call that was read from a ledger, any of its texts may be
// a marker ([redact.IsOmitted]), or have markers in place of secrets.
type Body struct {
	form form
	text string
	// whole means that the text replaces the file, and is known to the byte.
	whole bool
}

type form uint8

const (
	plainText form = iota
	arguments
	hunks
)

// An Edit puts New in the place of Old. Old is empty for an insertion, and
// where the call does not say what was there.
type Edit struct{ Old, New string }

// OfText is text that replaces a file if whole is true, and is added to it otherwise.
func OfText(text string, whole bool) Body { return Body{form: plainText, text: text, whole: whole} }

// OfArguments is the body among a file tool's arguments, a JSON object.
func OfArguments(json string, whole bool) Body {
	return Body{form: arguments, text: json, whole: whole}
}

// OfHunks is the lines that a patch has for one file. They are whole if they add the file.
func OfHunks(lines string, whole bool) Body { return Body{form: hunks, text: lines, whole: whole} }

// IsWhole reports whether the text replaces the file.
func (b Body) IsWhole() bool { return b.whole }

// Content returns all that the file holds after the write, if the call shows that.
func (b Body) Content() (content string, known bool) {
	if !b.whole {
		return "", false
	}
	switch b.form {
	case arguments:
		return contentIn(gjson.Parse(b.text))
	case hunks:
		return addedFile(b.text)
	}
	return b.text, true
}

// Edits returns the changes that the call shows. There are none if [Body.Content] is known.
func (b Body) Edits() []Edit {
	if _, known := b.Content(); known || b.text == "" {
		return nil
	}
	switch b.form {
	case arguments:
		return editsInArguments(gjson.Parse(b.text))
	case hunks:
		return editsInHunks(b.text)
	}
	return []Edit{{New: b.text}}
}

func contentIn(args gjson.Result) (content string, known bool) {
	if args.Get("append").Bool() || args.Get("mode").Str == "append" {
		return "", false
	}
	for name, value := range args.All() {
		if value.Type == gjson.String && redact.RoleOf(name.Str) == redact.WholeFile {
			return value.Str, true
		}
	}
	return "", false
}

// editsInArguments reads one edit, or a list of them under "edits".
func editsInArguments(args gjson.Result) []Edit {
	var edits []Edit
	for _, object := range append([]gjson.Result{args}, args.Get("edits").Array()...) {
		var edit Edit
		for name, value := range object.All() {
			switch redact.RoleOf(name.Str) {
			case redact.OldText:
				edit.Old = value.Str
			case redact.NewText, redact.WholeFile:
				if edit.New == "" {
					edit.New = value.Str
				}
			case redact.Patch:
				edits = append(edits, editsInHunks(value.Str)...)
			}
		}
		if edit != (Edit{}) {
			edits = append(edits, edit)
		}
	}
	return edits
}

// addedFile reads the lines of a patch that adds a file.
func addedFile(lines string) (content string, known bool) {
	switch edits := editsInHunks(lines); {
	case len(edits) == 0:
		return "", true
	case len(edits) == 1 && edits[0].Old == "":
		return edits[0].New, true
	}
	return "", false
}

// editsInHunks makes an edit of each run of removed and added lines.
func editsInHunks(patch string) []Edit {
	if redact.IsOmitted(patch) {
		return []Edit{{New: patch}}
	}
	if strings.HasPrefix(patch, "--- ") || strings.HasPrefix(patch, "diff ") {
		_, patch, _ = strings.Cut(patch, "\n@@") // the headers are no edits
	}
	var edits []Edit
	var removed, added []string
	endRun := func() {
		if removed != nil || added != nil {
			edits = append(edits, Edit{Old: joinLines(removed), New: joinLines(added)})
		}
		removed, added = nil, nil
	}
	for line := range strings.Lines(patch) {
		switch {
		case line[0] == '-':
			removed = append(removed, line[1:])
		case line[0] == '+':
			added = append(added, line[1:])
		case line[0] == '\\' && added != nil: // \ No newline at end of file
			dropLastNewline(added)
		case line[0] == '\\' && removed != nil:
			dropLastNewline(removed)
		default:
			endRun()
		}
	}
	endRun()
	return edits
}

func dropLastNewline(lines []string) {
	last := len(lines) - 1
	lines[last] = strings.TrimSuffix(lines[last], "\n")
}

// joinLines gives a ledger's marker without the line end that the patch's outline adds.
func joinLines(lines []string) string {
	text := strings.Join(lines, "")
	if marker := strings.TrimSuffix(text, "\n"); redact.IsOmitted(marker) {
		return marker
	}
	return text
}
