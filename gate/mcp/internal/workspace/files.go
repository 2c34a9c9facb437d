package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/agentgate/agentgate/policy/redact"
)

// maxFileBytes is the most that is read of one file.
const maxFileBytes = 8 << 20

var (
	errNotRegular = errors.New("not a regular file")
	errBinary     = errors.New("not text")
	errNotUTF8    = errors.New("not in UTF-8")
	errTooLarge   = fmt.Errorf("larger than %d MB", maxFileBytes>>20)
)

// Read returns the start of a text file, and says so if there is more.
func (w *Workspace) Read(p Path) (string, error) {
	text, size, err := w.readStart(p, MaxOutputBytes+utf8.UTFMax)
	if err != nil {
		return "", p.fail(err)
	}
	return Cut(text, size), nil
}

// Cut bounds the start of an output, given the size of the whole.
func Cut(start string, size int64) string {
	if size <= MaxOutputBytes {
		return start
	}
	return fmt.Sprintf("%s\n[cut after %d of %d bytes]", redact.Clip(start, MaxOutputBytes), MaxOutputBytes, size)
}

func (w *Workspace) readStart(p Path, maxBytes int64) (text string, size int64, err error) {
	// Opening a named pipe would wait for ever.
	info, err := w.root.Lstat(string(p))
	if err != nil {
		return "", 0, err
	}
	if !info.Mode().IsRegular() {
		return "", 0, errNotRegular
	}
	file, err := w.root.Open(string(p))
	if err != nil {
		return "", 0, err
	}
	defer func() { _ = file.Close() }() // only read
	data, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return "", 0, err
	}
	if info.Size() > maxBytes {
		data = withoutLastCharacter(data) // which may be cut
	}
	switch {
	case bytes.IndexByte(data, 0) >= 0:
		return "", 0, errBinary
	case !utf8.Valid(data):
		return "", 0, errNotUTF8
	}
	return string(data), info.Size(), nil
}

func withoutLastCharacter(data []byte) []byte {
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			return data[:i]
		}
	}
	return data
}

func (w *Workspace) readWhole(p Path) (string, error) {
	text, size, err := w.readStart(p, maxFileBytes)
	if size > maxFileBytes {
		return "", errTooLarge
	}
	return text, err
}

// Write creates or overwrites a file, and makes its folders.
func (w *Workspace) Write(p Path, text string) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if err := w.write(p, text); err != nil {
		return p.fail(err)
	}
	return nil
}

func (w *Workspace) write(p Path, text string) error {
	if info, err := w.root.Lstat(string(p)); err == nil && !info.Mode().IsRegular() {
		return errNotRegular
	}
	if err := w.root.MkdirAll(path.Dir(string(p)), 0o777); err != nil {
		return err
	}
	return w.root.WriteFile(string(p), []byte(text), 0o666)
}

// An Edit replaces one text by another. Old must occur once, unless All is set.
type Edit struct {
	Old, New string
	All      bool
}

// Edit changes a text file, and returns the number of replacements.
func (w *Workspace) Edit(p Path, edit Edit) (int, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	text, err := w.readWhole(p)
	if err != nil {
		return 0, p.fail(err)
	}
	if hasOnlyCRLF(text) { // which a model writes as plain line breaks
		toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		edit.Old = toCRLF.Replace(edit.Old)
		edit.New = toCRLF.Replace(edit.New)
	}
	count := strings.Count(text, edit.Old)
	switch {
	case edit.Old == "":
		err = errors.New("old_string is empty; use file_write for a whole file")
	case edit.Old == edit.New:
		err = errors.New("old_string and new_string are the same")
	case count == 0:
		err = errors.New("old_string is not in the file; read it again")
	case count > 1 && !edit.All:
		err = fmt.Errorf("old_string occurs %d times; add the lines around it, or set replace_all", count)
	case len(text)+count*(len(edit.New)-len(edit.Old)) > maxFileBytes:
		err = fmt.Errorf("the file would be %w", errTooLarge)
	default:
		err = w.write(p, strings.ReplaceAll(text, edit.Old, edit.New))
	}
	if err != nil {
		return 0, p.fail(err)
	}
	return count, nil
}

func hasOnlyCRLF(text string) bool {
	breaks := strings.Count(text, "\n")
	return breaks > 0 && breaks == strings.Count(text, "\r\n")
}
