package author

import (
	"path/filepath"
	"strings"
	"unicode"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Draft is YAML for a person to read and change.
type Draft struct {
	// Text is inert, and so can be printed as it is.
	Text redact.Text
	// Notes say what is left to do, or was not done.
	Notes []redact.Text
}

func (d *Draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, redact.Sprintf(format, args...))
}

// SaveAs moves the text into a new file, and leaves a note of that. It fails
// with [fs.ErrExist] rather than replace one.
func (d *Draft) SaveAs(name string) error {
	text := d.Text
	isJSON := strings.EqualFold(filepath.Ext(name), ".json")
	if isJSON {
		var err error
		if text, err = asJSON(text); err != nil {
			return err
		}
	}
	if err := createFile(name, text); err != nil {
		return err
	}
	d.Text = redact.Text{}
	d.note("wrote %s", name)
	if isJSON {
		d.note("JSON has no room for the comments that explain each guess; a .yaml file keeps them")
	}
	return nil
}

func createFile(name string, text redact.Text) error {
	return durable.Create(name, 0o644, durable.Bytes([]byte(text.String())))
}

// yamlLines are the text of a draft, as it is being written.
type yamlLines struct{ lines []redact.Text }

// add makes one line, whatever the arguments hold.
func (y *yamlLines) add(format string, args ...any) {
	y.lines = append(y.lines, redact.Concat(redact.Sprintf(format, args...).Inert(), redact.Const("\n")))
}

func (y *yamlLines) text() redact.Text { return redact.Concat(y.lines...) }

// yamlComment makes recorded text short, and something that YAML takes for a comment and no more.
func yamlComment(text redact.Text) string {
	const maxCommentBytes = 140
	isGap := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	fields := strings.FieldsFunc(strings.ToValidUTF8(text.String(), "?"), isGap)
	return redact.Clip(strings.Join(fields, " "), maxCommentBytes)
}

// yamlString redacts before it quotes, so that the quotes still match.
func yamlString(text string) string { return event.Quote(redact.String(text).String()) }
