package change_test

import (
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/change"
)

func TestPins(t *testing.T) {
	const base = `{"gate_lock":1,"servers":{"crm":{"level":"restricted","notes":"ours","command":["npx","crm@1"],
		"package":{"digest":"h1:a"},"instructions":["Be kind."],
		"tools":{"get":{"description":"Gets.","annotations":{"readOnlyHint":false}},"put":{}}}}}`
	edit := func(old, replacement string) string { return strings.Replace(base, old, replacement, 1) }
	withOther := func(entry string) string { return edit(`"servers":{`, `"servers":{"shop":`+entry+`,`) }
	for _, c := range []struct{ before, after, want string }{
		{base, edit("ours", "theirs"), ""},
		{base, edit("restricted", "trusted"), "widens servers.crm.level goes from restricted to trusted"},
		{base, edit("restricted", "untrusted"), "narrows servers.crm.level goes from restricted to untrusted"},
		{base, edit("crm@1", "crm@2"), "widens servers.crm.command is edited"},
		{base, edit("h1:a", "h1:b"), "widens servers.crm.package.digest is edited"},
		{base, edit(`"digest":"h1:a"`, ""), "widens servers.crm.package.digest is removed"},
		{base, edit("kind", "sly"), "widens servers.crm.instructions is edited"},
		{base, edit("Gets.", `Gets.\u200b`), "widens servers.crm.tools.get changes its description"},
		{base, edit("false", "true"), "widens servers.crm.tools.get changes its annotations"},
		{base, edit(`"put"`, `"pay":{},"put"`), "widens servers.crm.tools.pay is a new tool"},
		{base, edit(`,"put":{}`, ""), "narrows servers.crm.tools.put is removed"},
		{base, `{"gate_lock":1,"servers":{"crm":{"level":"restricted"}}}`, "widens servers.crm is no longer pinned, and may offer any tool"},
		{base, withOther(`{"level":"trusted","url":"u","tools":{"a":{},"b":{}}}`), "widens servers.shop is a new server, trusted, with a, b"},
		{base, withOther(`{"level":"restricted"}`), "widens servers.shop is a new server, restricted, with any command and any tools"},
		{base, withOther(`{"level":"untrusted"}`), "narrows servers.shop is a new server that may not start"},
		{base, `{"gate_lock":1,"servers":{}}`, "narrows servers.crm is removed, and may no longer start"},
		{withOther(`{"level":"trusted"}`), `{"gate_lock":1,"servers":{"shop":{"level":"trusted"}}}`, "widens servers.crm is removed, and may now run as servers.shop"},
		{base, "", "widens is removed, so any server may start and offer any tool"},
	} {
		var got []string
		for _, f := range change.Config("app/gate.lock", []byte(c.before), []byte(c.after)) {
			got = append(got, f.Effect.String()+" "+f.String())
		}
		if strings.Join(got, "\n") != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
