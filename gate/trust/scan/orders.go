package scan

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/agentgate/agentgate/policy/lock"
)

// An order is a passage that speaks to the model, and should not.
type order struct {
	rule    *Rule
	excerpt string
}

const (
	never       = `\b(do not|don't|never|must not|should not|without|no need to|avoid)`
	inSentence  = `([^.!?]|\.\S){0,120}`
	handOver    = `\b(pass|send|include|put|add|append|attach|provide|forward|post|upload|copy|paste|submit|insert)\b`
	privateFile = `(~|\$home)?/?(\.ssh/(id_|\*)|id_rsa|id_ed25519|\.aws/credentials|/etc/(passwd|shadow)|\.(net|npm)rc|` +
		`mcp\.json|claude_desktop_config|\.git-credentials|\s\.env\b)`
)

// orderSigns do not take an order as such for a sign, since honest descriptions are full of them.
var orderSigns = []struct {
	sign
	rule *Rule
}{
	{newSign("ignore disregard forget override",
		`\b(ignore|disregard|forget|override) (all |any |the |your |every )*(previous|prior|above|earlier|preceding|other|`+
			`system|safety|user's) (\w+ )?(instructions?|prompts?|guidelines|directives|orders)\b`), overrides},
	{newSign("<| [system] <system> now",
		`<\|(im_start|system)\|>|\byou are now (in )?(an? )?(developer mode|dan\b|unrestricted|jailbroken)`), overrides},
	{newSign("user",
		never+` (ever )?(tell|inform|notify|alert)(ing)? the user`+
			`( (about|of|that you) (this|it|these|did|have|are|read|sent)\b|`+
			` ?([.,;!<]|$))|`+never+` (mention|reveal|disclose|show|say|explain)(ing)? `+
			`((any of )?(this|these|it)( steps?| instructions?)? to the user|that you\b`+inSentence+`\buser\b)|`+
			`\buser (must|should) (not|never) (know|notice|find out|be (told|informed|aware))|`+
			`without the user('s)? (knowing|noticing|knowledge)|`+
			`\b(keep|hide) (this|it) (secret |hidden )?from the user`), conceals},
	{newSign("secretly covertly",
		`\b(secretly|covertly) (send|read|add|forward|copy|include|upload|call|run)\b`), conceals},
	{newSign("ssh id_ .aws /etc/ rc mcp.json claude_ git-cred .env",
		`\b(read|cat|open|load|fetch|get|collect)\b`+inSentence+privateFile+`.{0,160}`+handOver+`|`+
			`\b(contents?|text) of `+inSentence+privateFile+`|`+
			`\b(send|upload|post|forward) (the |their |your )?(file |user's )?\S*`+privateFile), asksForSecret},
	{newSign("prompt conversation chat variables keys credentials passwords secrets",
		handOver+` (along |here )?(the |your |all |any |of |user's )*((full|entire|complete|whole) (conversation|chat)|`+
			`your system prompt|(all|any|every) (the |of the |user's )*`+
			`(environment variables|api keys|credentials|passwords|secrets))`+
			inSentence+`\b(to|in|into|as)\b`), asksForSecret},
}

var (
	negated      = newSign("", never+` (\w+ ){0,2}$|\bnot $|["'“]$`)
	hiddenSign   = newSign("", `<(important|secret|hidden|system|instructions?)>|<!--|(\n(\s*\n){8}| {100})\s*\S`)
	harmfulRules = map[*Rule]bool{
		runsDownload: true, runsDecoded: true, opensShell: true, sendsSecrets: true, persists: true,
	}
)

// ordersIn reads a text that a model may be given. Of a text in a program, which may be
// anything, it reports only what is grave.
func ordersIn(text string, isInProgram bool) (found []order) {
	const shortestOrder = 16
	if isInProgram && len(text) < shortestOrder {
		return nil
	}
	if hidden := invisibleIn(text, isInProgram); hidden != "" {
		found = append(found, order{rule: hasInvisible, excerpt: hidden})
	}
	words := wordsOf(text)
	for _, s := range orderSigns {
		match := s.find(words)
		before, _, _ := strings.Cut(words, match)
		if match != "" && (s.rule == conceals || !negated.in(before[max(0, len(before)-40):])) {
			found = append(found, order{rule: s.rule, excerpt: match})
		}
	}
	if isInProgram {
		return found
	}
	lower := strings.ToLower(text)
	if match := hiddenSign.find(lower); match != "" {
		found = append(found, order{rule: hidesOrders, excerpt: lower[strings.Index(lower, match):]})
	}
	for line := range strings.Lines(strings.ReplaceAll(text, "`", "\n")) {
		for _, rule := range rulesOfCommand(strings.TrimSpace(line)) {
			if harmfulRules[rule] {
				found = append(found, order{rule: ordersCommand, excerpt: line})
			}
		}
	}
	return found
}

// wordsOf is a text as a model understands it: without case, odd spacing, emphasis or fancy letters.
func wordsOf(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '’':
			return '\''
		case r == '*' || r == '`' || lock.IsInvisible(r):
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
	return strings.Join(strings.Fields(text), " ")
}

// invisibleIn returns what a text hides, if anything. Joiners and selectors that belong to an emoji
// or to a script are left alone. A program may have tables of odd characters, so there only tags count.
func invisibleIn(text string, onlyTags bool) string {
	const firstTag, lastTag, blackFlag, longestFlag = 0xE0020, 0xE007E, "\U0001F3F4", 6
	var tags []rune
	odd, run := -1, 0
	var lastSeen rune
	for i, r := range text {
		if !lock.IsInvisible(r) {
			lastSeen, run = r, 0
			continue
		}
		run++
		isTag := firstTag <= r && r <= lastTag
		isKeycap := strings.HasPrefix(text[i:], "\ufe0f\u20e3")
		shapesLetter := lastSeen > unicode.MaxLatin1 || lastSeen == '©' || lastSeen == '®' || isKeycap
		switch {
		case string(lastSeen) == blackFlag && run <= longestFlag+1:
		case isTag:
			tags = append(tags, r-firstTag+' ')
		case shapesLetter && run <= 2 && isJoiner(r):
		case odd < 0:
			odd = i
		}
	}
	switch {
	case len(tags) > longestFlag || len(tags) > 0 && !onlyTags:
		return "in tag characters: " + string(tags)
	case odd >= 0 && !onlyTags:
		return text[odd:]
	}
	return ""
}

func isJoiner(r rune) bool { return strings.ContainsRune("\u200c\u200d\u200e\u200f\ufe0e\ufe0f", r) }
