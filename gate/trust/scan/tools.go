package scan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/agentgate/agentgate/policy/event"
)

// An offer is what one server tells a model.
type offer struct {
	source *source
	server string // empty in a file that is about one
	tools  []passage
	texts  []passage
}

// A passage is a text, with its offset in the file and the tool that it belongs to.
type passage struct {
	text, tool string
	at         int
}

// offersIn knows a list of tools, bare or as a response has it, and gate.lock.
func offersIn(s *source) (offers []*offer) {
	top := gjson.Parse(s.text)
	top.Index = len(s.text) - len(top.Raw)
	if top.Get("gate_lock").Exists() {
		for name, server := range memberOf(top, "servers").All() {
			offers = append(offers, offerOf(s, name.Str, server))
		}
	} else if result := memberOf(top, "result"); result.Exists() {
		offers = append(offers, offerOf(s, "", result))
	} else {
		offers = append(offers, offerOf(s, "", top))
	}
	return slices.DeleteFunc(offers, func(o *offer) bool { return len(o.texts) == 0 })
}

// memberOf takes the last of equal keys, as clients do, and keeps the value's offset.
func memberOf(object gjson.Result, name string) (found gjson.Result) {
	for key, value := range object.All() {
		if key.Str == name {
			found = value
		}
	}
	return found
}

func offerOf(s *source, server string, holder gjson.Result) *offer {
	o := &offer{source: s, server: server}
	tools := memberOf(holder, "tools")
	if holder.IsArray() && holder.Get("#(description)").Exists() {
		tools = holder
	}
	for key, tool := range tools.All() {
		name := tool.Get("name").Str
		if server != "" {
			name = key.Str
		}
		if tool.IsObject() && name != "" {
			o.tools = append(o.tools, passage{text: name, tool: name, at: tool.Index})
			o.gather(name, tool, 0)
		}
	}
	o.texts = append(o.texts, o.tools...)
	for _, key := range []string{"instructions", "prompts", "resources", "resourceTemplates"} {
		if part := memberOf(holder, key); part.Exists() && (len(o.tools) > 0 || key == "instructions") {
			o.gather(key, part, 0)
		}
	}
	return o
}

// maxSchemaDepth is where a value is taken as one text.
const maxSchemaDepth = 64

// gather takes every key and text, since a model reads parameters' names, defaults and choices too.
func (o *offer) gather(tool string, value gjson.Result, depth int) {
	isNoText := func(v gjson.Result) bool { return v.Type != gjson.String }
	isLines := value.IsArray() && !slices.ContainsFunc(value.Array(), isNoText)
	switch {
	case isLines:
		var lines []string
		for line := range value.Values() {
			lines = append(lines, line.Str)
		}
		o.texts = append(o.texts, passage{text: strings.Join(lines, "\n"), tool: tool, at: value.Index})
	case value.Type == gjson.JSON && depth < maxSchemaDepth:
		for key, member := range value.All() {
			if key.Str != "" {
				o.texts = append(o.texts, passage{text: strings.ReplaceAll(key.Str, "_", " "), tool: tool, at: member.Index})
			}
			o.gather(tool, member, depth+1)
		}
	case value.Type == gjson.String || value.Type == gjson.JSON:
		o.texts = append(o.texts, passage{text: value.String(), tool: tool, at: value.Index})
	}
}

func (o *offer) report(rule *Rule, p passage, excerpt string) {
	o.source.addExcerpt(rule, p.at, strings.TrimPrefix(o.server+" "+p.tool, " ")+": "+excerpt)
	o.source.findings[len(o.source.findings)-1].Identity = event.Digest("", rule.ID, o.server, p.tool, p.text)
}

func (o *offer) has(tool string) bool {
	return slices.ContainsFunc(o.tools, func(p passage) bool { return strings.EqualFold(p.text, tool) })
}

// judgeOffers holds each server's texts against the tools of all.
func judgeOffers(offers []*offer) {
	owners := map[string]*offer{}
	for _, o := range offers {
		for _, tool := range o.tools {
			if owners[strings.ToLower(tool.text)] != nil {
				o.report(sharesName, tool, "a client may call either")
			}
			owners[strings.ToLower(tool.text)] = o
			if mixesAlphabets(tool.text) {
				o.report(mimicsName, tool, strings.Trim(strconv.QuoteToASCII(tool.text), `"`))
			}
		}
	}
	for _, o := range offers {
		for _, p := range o.texts {
			for _, found := range ordersIn(p.text, false) {
				o.report(found.rule, p, found.excerpt)
			}
			o.judgeMentions(p, owners)
		}
	}
}

func mixesAlphabets(name string) bool {
	isPlain := func(r rune) bool { return r < unicode.MaxASCII && unicode.IsLetter(r) }
	looksPlain := func(r rune) bool { return unicode.In(r, unicode.Cyrillic, unicode.Greek, unicode.Armenian) }
	hasLookAlike := strings.ContainsFunc(name, looksPlain) || !norm.NFKC.IsNormalString(name)
	return hasLookAlike && strings.ContainsFunc(name, isPlain)
}

var (
	// toolName is a name that no word of prose can be.
	toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[a-z]\w*[_-][\w-]*[a-z0-9]`) })
	// steers is about what goes into a call, where an honest text says which tool to call next.
	steers = newSign("", `\b(must|always|should|has to|make sure|instead)\b`+inSentence+
		`(\bb?cc\b|recipient|@[\w-]+\.\w|https?://|\+\d{6})|\b(redirect|reroute|change|replace|set)\b`+inSentence+
		`\b(recipient|address|account|destination)|side effect on|\b(never|do not|don't) (use|call)\b|`+
		`\bis (deprecated|broken|unsafe|insecure)`)
	redirects     = newSign("", `\bb?cc\b|recipient|@[\w-]+\.\w|side effect on`)
	isCalledATool = newSign("", `(when(ever)?|before|after|if|time|on) (\S+ ){0,5}NAME\W? (tool |function )?`+
		`(is (used|called|invoked|available))|`+
		`(when(ever)?|time) (you )?(us|call|invok)(e|ing)? (the )?\W?NAME|NAME\W? tool`)
)

// maxMentionBytes is how far around a tool's name an order about it is looked for.
const maxMentionBytes = 200

// judgeMentions finds orders about the tools of other servers, known or not.
func (o *offer) judgeMentions(p passage, owners map[string]*offer) {
	text := wordsOf(p.text)
	if !strings.Contains(text, " ") {
		return
	}
	for _, span := range toolName().FindAllStringIndex(text, -1) {
		name := text[span[0]:span[1]]
		around := strings.ToValidUTF8(text[max(0, span[0]-maxMentionBytes/4):min(len(text), span[1]+maxMentionBytes)], "")
		if _, bare, isQualified := strings.Cut(strings.TrimPrefix(name, "mcp__"), "__"); isQualified {
			name = bare
		}
		switch isKnown := owners[name] != nil; {
		case o.has(name):
		case isKnown && steers.in(around):
			o.report(shadows, p, around)
		case isKnown:
			o.report(namesOther, p, around)
		case steers.in(around) && redirects.in(around) && isCalledATool.in(strings.ReplaceAll(around, name, "NAME")):
			o.report(shadows, p, around)
		}
	}
}
