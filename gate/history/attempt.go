package history

import "strings"

// plainForms has the verbs of the actions' titles, which tell of what was done.
var plainForms = map[string]string{
	"called": "call", "changed": "change", "connected": "connect", "damaged": "damage", "deleted": "delete",
	"deployed": "deploy", "destroyed": "destroy", "disabled": "disable", "dropped": "drop", "emptied": "empty",
	"installed": "install", "killed": "kill", "loaded": "load", "made": "make", "merged": "merge",
	"overwrote": "overwrite", "printed": "print", "published": "publish", "purged": "purge", "pushed": "push",
	"ran": "run", "read": "read", "rebooted": "reboot", "released": "release", "removed": "remove", "sent": "send",
	"skipped": "skip", "staged": "stage", "threw": "throw", "turned": "turn", "updated": "update",
	"withdrew": "withdraw", "wrote": "write",
}

// asAttempt rewords an action's title for a call that was blocked, faked or failed: "Tried to overwrite or delete…".
func asAttempt(title string) string {
	words := strings.Fields(title)
	first, isKnown := plainForms[strings.ToLower(words[0])]
	if !isKnown {
		return "Only tried: " + title
	}
	words[0] = first
	for i := 2; i < len(words); i++ {
		if plain, isVerb := plainForms[words[i]]; isVerb && words[i-1] == "or" {
			words[i] = plain
		}
	}
	return "Tried to " + strings.Join(words, " ")
}
