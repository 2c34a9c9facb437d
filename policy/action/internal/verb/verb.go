// Package verb guesses what a tool does from the words of its name. Start with [Of].
package verb

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agentgate/agentgate/policy/action/internal/list"
)

// A Verb is what a tool does.
type Verb string

// The verbs.
const (
	Unknown Verb = "unknown"
	Read    Verb = "read"
	Write   Verb = "write"
	Execute Verb = "execute"
	Send    Verb = "send"
	Delete  Verb = "delete"
	Spend   Verb = "spend"
)

var bySeriousness = []Verb{Unknown, Read, Write, Execute, Send, Delete, Spend}

func (v Verb) rank() int { return slices.Index(bySeriousness, v) }

// Changes reports whether a tool with the verb changes anything.
func (v Verb) Changes() bool { return v.rank() > Read.rank() }

// Of returns the most serious verb among a name's phrases, which "and", "or" and "then" separate.
func Of(name string) Verb {
	worst := Unknown
	for words := Words(name); len(words) > 0; {
		end := slices.IndexFunc(words, func(word string) bool { return list.Has("and or then", word) })
		if end < 0 {
			end = len(words)
		}
		if v := ofPhrase(words[:end]); v.rank() > worst.rank() {
			worst = v
		}
		words = words[min(end+1, len(words)):]
	}
	return worst
}

// Creates reports whether a name's first plain verb makes something new.
func Creates(name string) bool {
	words := Words(name)
	at := slices.IndexFunc(words, func(word string) bool { return plainVerbs()[word].Changes() })
	return at >= 0 && list.Has("create add insert upload make register import copy fork", words[at])
}

func ofPhrase(words []string) Verb {
	at := slices.IndexFunc(words, func(word string) bool { return plainVerbs()[word] != "" })
	if at < 0 {
		return ofNouns(words)
	}
	v := plainVerbs()[words[at]]
	if v == Read {
		change := slices.IndexFunc(words, func(word string) bool { return list.Has(neverObjects, word) })
		if change > at {
			return plainVerbs()[words[change]] // search_replace, list_item_delete
		}
		isInside := 0 < at && at < len(words)-1
		if leading := nounsOrVerbs()[words[0]]; isInside && leading.Changes() {
			return leading // post_search_results
		}
	}
	if list.Has(vagueVerbs, words[at]) {
		for i, word := range words {
			isObject := i == len(words)-1 || i == at-1 || word == "payment"
			if byObject := objects()[strings.TrimSuffix(word, "s")]; isObject && byObject != "" {
				return byObject
			}
		}
	}
	return v
}

// ofNouns reads a phrase that has no plain verb.
func ofNouns(words []string) Verb {
	endsInReport := len(words) > 0 && nounsOrVerbs()[words[len(words)-1]] == Read
	for i, word := range words {
		if word == "transfer" && i+1 < len(words) && words[i+1] == "to" {
			return Unknown // a handoff between agents, or a payment
		}
		isReportedOn := endsInReport && list.Has("build order", word) // build_status
		if v := nounsOrVerbs()[word]; v.Changes() && !isReportedOn {
			return v
		}
	}
	if endsInReport {
		return Read
	}
	return Unknown
}

const (
	// neverObjects are verbs that are never the object of a verb that reads.
	neverObjects = "delete remove destroy replace write"
	// vagueVerbs are those whose object says what they do.
	vagueVerbs = "create make place send submit issue process initiate execute add"
)

var plainVerbs = byWord(map[Verb]string{
	Read: `get list read search find fetch describe show view lookup look retrieve inspect browse grep glob ls cat
		download count summarize summarise parse calculate compute validate compare analyze analyse explain
		estimate think whoami peek`,
	Write: `create add insert upload put update set edit modify write append move rename merge patch save replace
		upsert assign unassign apply approve reject enable disable close reopen complete mark make place register
		import copy fork restore revert change toggle lock unlock grant attach detach archive submit initiate`,
	Execute: `execute exec eval invoke deploy trigger launch start stop restart spawn install rerun`,
	Send:    `send publish notify reply forward broadcast invite share push`,
	Delete: `delete remove drop destroy purge erase wipe truncate revoke terminate kill clear rm del unlink uninstall
		prune flush reset cancel`,
	Spend: `pay buy withdraw sell donate`,
})

var nounsOrVerbs = byWord(map[Verb]string{
	Read:    `status info details history log logs diff stats preview screenshot`,
	Write:   `commit schedule label tag sync store exchange`,
	Execute: `run build shell bash sql command`,
	Send:    `post email mail message comment tweet sms`,
	Spend:   `charge refund transfer order purchase book payout trade subscribe wire`,
})

var objects = byWord(map[Verb]string{
	Spend: `payment charge refund transfer order payout invoice subscription purchase booking trade money fund`,
	Send:  `email mail message comment tweet sms notification`,
})

// byWord indexes lists of words when they are first needed.
func byWord(lists map[Verb]string) func() map[string]Verb {
	return sync.OnceValue(func() map[string]Verb {
		index := map[string]Verb{}
		for v, words := range lists {
			for word := range strings.FieldsSeq(words) {
				index[word] = v
			}
		}
		return index
	})
}

// Words splits a name at punctuation and camelCase, and lowers it.
func Words(name string) []string {
	var spaced strings.Builder
	runes := []rune(name)
	isLower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	for i, r := range runes {
		switch {
		case !unicode.IsLetter(r):
			r = ' '
		case i > 0 && unicode.IsUpper(r) && (isLower(i-1) || isLower(i+1)):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.Fields(spaced.String())
}
