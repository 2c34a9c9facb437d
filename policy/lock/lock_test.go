package lock_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/lock"
)

func TestWhatMakesADefinitionDiffer(t *testing.T) {
	const tool = `{"name":"get","description":"A\nB","inputSchema":{"type":"object","maximum":1.0}}`
	_, want, _ := lock.Define(tool)
	for other, isSame := range map[string]bool{
		`{"inputSchema":{"maximum":1, "type":"object"},"description":"\u0041\nB","name":"get"}`: true,
		strings.Replace(tool, "{", `{"_meta":{"at":7},"icons":[],`, 1):                          true,
		strings.Replace(tool, "{", `{"title":"Get",`, 1):                                        false,
		strings.Replace(tool, "{", `{"annotations":{"readOnlyHint":true},`, 1):                  false,
		strings.Replace(tool, "{", `{"outputSchema":{},`, 1):                                    false,
		strings.Replace(tool, "{", `{"Description":"C",`, 1):                                    false,
		strings.Replace(tool, "{", `{"description":"C",`, 1):                                    false,
		strings.Replace(tool, `"type"`, `"_meta":"C","type"`, 1):                                false,
		strings.Replace(tool, "B", `B\u200b`, 1):                                                false,
	} {
		if _, got, _ := lock.Define(other); (got == want) != isSame {
			t.Errorf("%s became %s", other, got)
		}
	}
}

func TestMistakesHaveAPlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "gate.lock: it is empty",
		`{"gate_lock":2,"other":1}`:      "install a newer one",
		`{"servers":{}}`:                 `the file has no "gate_lock"`,
		"{\n<<<<<<< HEAD\n\"a\": [\n}\n": "gate.lock:",
		"{\"gate_lock\":1,\"servers\":{\n\"a\":{\"level\":\"trustd\"}}}":       `gate.lock:2: servers.a.level cannot be "trustd"`,
		`{"gate_lock":1,"servers":{"a":{"level":"trusted","tool":{}}}}`:        `unknown key "tool"`,
		`{"gate_lock":1,"servers":{"a":{"level":"trusted","tools":{"x":{}}}}}`: "no command or url",
	} {
		if _, err := lock.Parse("gate.lock", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

// Whatever a server says must come back from the file as it went in, with nothing invisible there.
func FuzzRoundTrip(f *testing.F) {
	f.Add(`{"name":"a\u200b","description":"x\r\ny\ud83d \udb40\udc41 \u2028","n":[1e400,12345678901234567890,-0]}`, "be\n\u202ekind\xff")
	f.Fuzz(func(t *testing.T, tool, instructions string) {
		name, definition, err := lock.Define(tool)
		if err != nil {
			return
		}
		l := lock.New()
		l.Servers["s"] = lock.Server{
			Level: lock.Trusted, URL: "u", Instructions: lock.LinesOf(instructions), Tools: map[string]lock.Definition{name: definition},
		}
		read, err := lock.Parse("gate.lock", l.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		got := read.Servers["s"]
		if got.Tools[name] != definition || got.Instructions.String() != lock.LinesOf(instructions).String() {
			t.Errorf("%s came back as %s", l.Bytes(), read.Bytes())
		}
		if bytes.ContainsFunc(l.Bytes(), lock.IsInvisible) {
			t.Errorf("something is invisible in %q", l.Bytes())
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`{"gate_lock":1,"servers":{"a":{"level":"trusted","url":"u","package":{"digest":"h1:"},"tools":{"x":{"a":1}}}}}`)
	f.Add("version: 1\nservers:\n  a: {trust_level: trusted, package_hash: ab, notes: null}\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string, []byte) (*lock.Lock, error){lock.Parse, lock.ParseAgentGuard} {
			l, err := parse("file", []byte(text))
			if err != nil {
				continue
			}
			if again, err := lock.Parse("file", l.Bytes()); err != nil || !bytes.Equal(again.Bytes(), l.Bytes()) {
				t.Errorf("%s does not read back: %v", l.Bytes(), err)
			}
		}
	})
}
