package rpc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// ErrNotJSON is the error for a line that is not one JSON value.
var ErrNotJSON = errors.New("the line is not one JSON value in UTF-8")

// CheckLine fails on a line that two readers could cut into different messages.
func CheckLine(line string) error {
	line = strings.Trim(line, " \t\r\n")
	if !utf8.ValidString(line) || !jsontext.Value(line).IsValid(HalfPairs, jsontext.AllowDuplicateNames(true)) {
		return ErrNotJSON
	}
	// To JSON it is a space; to Python's and Node's line readers it ends a line.
	if strings.Contains(line, "\r") {
		return errors.New("the line has a carriage return inside it")
	}
	return nil
}

// Check fails on a message that a server could read differently from [Parse]:
// some parsers take the first of two equal keys, some the last, and some
// ignore letter case. Its line must have passed [CheckLine].
func Check(m *Message) error {
	whole := gjson.Parse(m.Text)
	if !whole.IsObject() {
		return errors.New("the message is not a JSON object")
	}
	if !jsontext.Value(m.Text).IsValid(HalfPairs) {
		return errors.New("a key appears twice in one object")
	}
	if err := CheckKeys(whole, "jsonrpc", "id", "method", "params", "result", "error"); err != nil {
		return err
	}
	switch answers := m.Result.Exists() || m.Error.Exists(); {
	case m.ID.Type != gjson.Null && m.ID.Type != gjson.String && m.ID.Type != gjson.Number:
		return errors.New("the id is neither text nor a number")
	case answers && whole.Get("method").Exists():
		return errors.New("the message is both a request and a response")
	case answers:
		return nil
	case m.Method == "" || strings.ContainsFunc(m.Method, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("the method is missing, or is not plain text")
	case m.Method == CallTool:
		return checkCall(m.Params)
	case strings.EqualFold(m.Method, CallTool):
		return fmt.Errorf("the method %q differs from %s only in letter case", m.Method, CallTool)
	}
	return nil
}

func checkCall(params gjson.Result) error {
	if !params.IsObject() {
		return errors.New("the call's params are not an object")
	}
	name := params.Get("name").Str
	if name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, isOdd) {
		return errors.New("the tool's name is missing, padded with spaces, or not plain text")
	}
	if args := params.Get("arguments"); args.Type != gjson.Null && !args.IsObject() {
		return errors.New("the call's arguments are not an object")
	}
	return CheckKeys(params, "name", "arguments")
}

// isOdd holds for a control character, and for what stood for invalid text.
func isOdd(r rune) bool { return r < ' ' || r == utf8.RuneError }

// CheckKeys fails on a key that some parser could take for one of the known.
func CheckKeys(object gjson.Result, known ...string) error {
	for key := range object.Keys() {
		if strings.ContainsFunc(key.Str, isOdd) {
			return fmt.Errorf("the key %q is not plain text", key.Str)
		}
		i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key.Str) })
		if i >= 0 && known[i] != key.Str {
			return fmt.Errorf("the key %q differs from %q only in letter case", key.Str, known[i])
		}
	}
	return nil
}
