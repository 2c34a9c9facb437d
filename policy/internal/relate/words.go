package relate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/redact"
)

// The notes in this file show both ends of a relation: the value, where it came from, and where it is used.

func (a *asking) note(hasBothEnds bool, format string, parts ...any) {
	past := a.subject.Past
	past.Notes = append(past.Notes, cond.Note{Text: fmt.Sprintf(format, parts...), HasBothEnds: hasBothEnds})
}

// noteFlow takes the item, and which of its digests was found.
func (a *asking) noteFlow(item, digest int, from Origin) {
	if a.wantsWords {
		a.note(true, "%s, from %s, is used%s", a.value(item, digest), a.describe(from), a.here())
	}
}

func (a *asking) noteAbsence(item int) {
	if a.wantsWords {
		a.note(false, "%s is used%s, and was not seen before in %s of %s",
			a.value(item, 0), a.here(), a.Earlier, a.Earlier.Events)
	}
}

func (a *asking) noteEquality(item int, isEqual bool, from Origin) {
	switch {
	case isEqual:
		a.noteFlow(item, 0, from)
	case a.wantsWords:
		a.note(true, "%s is used%s, but %s had another value", a.value(item, 0), a.here(), a.describe(from))
	}
}

func (a *asking) noteNumbers(number string, other reading, holds bool) {
	if !a.wantsWords {
		return
	}
	text := fmt.Sprintf("%s is %s", a.Field.Path, number)
	if a.Summed != nil {
		text = fmt.Sprintf("%s adds up to %s", a.Field.Path, number)
	}
	for _, f := range a.Same {
		text += fmt.Sprintf(" for %s %s", f.Path, quote(f.Path, a.subject.Read(f).String()))
	}
	text += a.line()
	if a.Earlier != nil {
		text += fmt.Sprintf(", and %s is %s", a.Earlier, other.Number)
		if from := a.memoryOf(a.Earlier).origin(other.Origin); from != (Origin{}) {
			text += ", from " + a.describe(from)
		}
	}
	a.note(holds, "%s", text)
}

// value names what one of an item's digests stands for, if the record still shows it.
func (a *asking) value(item, digest int) string {
	if a.FollowsSecrets() {
		return "a secret"
	}
	_, parts := a.read(a.subject)
	isShown := item < len(parts) && digest < len(parts[item]) && len(parts[item]) == len(a.own.Items[item])
	if !isShown || a.own.Shuffled && a.form() == Contains {
		return "a value"
	}
	return quote(a.Field.Path, parts[item][digest].Text)
}

// quote redacts by the field's name too, which the sentence around the value would not show.
func quote(name, value string) string {
	const maxBytes = 60
	if len(redact.SecretValues(name, value)) > 0 || redact.IsMarker(value) {
		return "a hidden value"
	}
	return `"` + redact.Start(value, maxBytes).String() + `"`
}

func (a *asking) here() string {
	if a.Field.Path == cond.AnyField || a.Field.IsOfItem() {
		return a.line()
	}
	return " in " + a.Field.Path + a.line()
}

// line is empty for a live call, which has none yet.
func (a *asking) line() string {
	if a.at.Line == 0 {
		return ""
	}
	return " at line " + strconv.Itoa(a.at.Line)
}

func (a *asking) describe(from Origin) string {
	name := from.Name
	switch {
	case from.Line == 0 || a.at.Line == 0:
		return name
	case from.File == a.at.File:
		return fmt.Sprintf("line %d (%s)", from.Line, name)
	}
	return fmt.Sprintf("line %d of %s (%s)", from.Line, from.File[strings.LastIndexAny(from.File, `/\`)+1:], name)
}
