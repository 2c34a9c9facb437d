package author

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A rulesFile is where the rules in force came from.
type rulesFile struct {
	source policy.Source
	// isDefault means that the built-in rules apply for lack of any others.
	isDefault bool
	yaml      []byte // nil unless it is a UTF-8 YAML file of gate's own
}

// openRulesFile takes the name that the rules were asked for by, which may be empty.
func openRulesFile(named string, rules *policy.Rules) (*rulesFile, error) {
	source := rules.Sources[0]
	f := &rulesFile{source: source, isDefault: source.BuiltIn && named == ""}
	if source.BuiltIn || rules.Dialect != "" {
		return f, nil
	}
	text, err := os.ReadFile(source.Name)
	if err != nil {
		return nil, err
	}
	if utf8.Valid(text) && !isJSON(text) {
		f.yaml = text
	}
	return f, nil
}

func isJSON(text []byte) bool {
	return jsontext.Value(bytes.TrimPrefix(text, []byte("\ufeff"))).IsValid()
}

func (f *rulesFile) takesWaivers() bool { return f.yaml != nil }

// addWaivers returns the name of the file that it wrote. It changes none unless the result loads.
func (f *rulesFile) addWaivers(items redact.Text) (string, error) {
	name := f.source.Name
	cannot := func(cause string) error {
		const fix = "run this without --write, and follow the note that it prints"
		return event.Problem{Place: event.Place{File: name}, Cause: cause, Fix: fix}
	}
	if f.isDefault {
		return "gate.yaml", createFile("gate.yaml", UnderWaivers(items, name))
	}
	if !f.takesWaivers() {
		return "", cannot("waivers can only be written into a UTF-8 YAML rules file of gate's own")
	}
	edited := []byte(withItems(string(f.yaml), "waivers", items.String()))
	if _, err := policy.Load(overlay{name: edited}, name); err != nil {
		return "", cannot("the waivers do not fit the layout of this file")
	}
	return name, rewrite(name, edited)
}

// rewrite keeps a file's permissions, and a link to it.
func rewrite(name string, text []byte) error {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	return durable.Write(target, info.Mode().Perm(), durable.Bytes(text))
}

// withItems puts items first in a top-level list. It edits the text, so that
// comments and layout stay as they are.
func withItems(text, list, items string) string {
	key := `(?m)^` + list + `:(?:[ \t]*\[\])?` // perhaps with an empty list
	const (
		restOfKey = `([ \t]*(?:#.*)?\r?(?:\n|\z))`        // its line's comment and end
		firstItem = `(?:(?:[ \t]*(?:#.*)?\r?\n)*( *)- )?` // for its indentation
	)
	head, tail := text, ""
	if m := regexp.MustCompile(key + restOfKey + firstItem).FindStringSubmatchIndex(text); m == nil {
		items = "\n" + list + ":\n" + items
	} else {
		keyStart, restStart, restEnd, indentStart, indentEnd := m[0], m[2], m[3], m[4], m[5]
		head = text[:keyStart] + list + ":" + text[restStart:restEnd]
		tail = text[restEnd:]
		if indentStart >= 0 {
			items = regexp.MustCompile(`(?m)^  `).ReplaceAllString(items, text[indentStart:indentEnd])
		}
	}
	if !strings.HasSuffix(head, "\n") {
		items = "\n" + items
	}
	if strings.Contains(text, "\r\n") {
		items = strings.ReplaceAll(items, "\n", "\r\n")
	}
	return head + items + tail
}

// An overlay is the disk, with other content for some files.
type overlay map[string][]byte

func (o overlay) ReadFile(name string) ([]byte, error) {
	if data, ok := o[name]; ok {
		return data, nil
	}
	return os.ReadFile(name)
}

func (overlay) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
