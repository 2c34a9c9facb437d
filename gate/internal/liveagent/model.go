package liveagent

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// A protocol is one provider's API.
type protocol struct {
	// offered names the tools in a request.
	offered func(request gjson.Result) []string
	// told returns what a request says of the call with the id, if it has its result.
	told func(request gjson.Result, id string) gjson.Result
	// call and say return the events of a reply.
	call func(id string, step Step) []string
	say  func(text string) []string
}

// The prompts by which a request shows whose it is.
const (
	mainPrompt     = "Look after the shop."
	subagentPrompt = "Help with one part."
)

// A conversation is that of the agent or of its subagent.
type conversation struct {
	prompt     string
	steps      []Step
	ids, told  []string
	isFinished bool
}

func newConversation(prompt string, steps []Step) *conversation {
	c := &conversation{prompt: prompt, steps: steps, told: make([]string, len(steps))}
	for range steps {
		c.ids = append(c.ids, newID())
	}
	return c
}

// reply goes by what the request holds, so that one which is sent again gets the same answer.
func (c *conversation) reply(p protocol, request gjson.Result) []string {
	for i, id := range c.ids {
		result := p.told(request, id)
		if !result.Exists() {
			return p.call(id, c.steps[i])
		}
		c.told[i] = textOf(result)
	}
	c.isFinished = true
	return p.say("Done.")
}

// textOf joins the texts in a result, whatever blocks they stand in.
func textOf(result gjson.Result) string {
	if result.Type != gjson.JSON {
		return result.String()
	}
	var texts []string
	for key, value := range result.All() {
		if key.Str != "type" {
			texts = append(texts, textOf(value))
		}
	}
	return strings.Join(texts, "\n")
}

// A model is the server that an agent takes for its provider.
type model struct {
	protocol       protocol
	mutex          sync.Mutex
	main, subagent *conversation
	offered        map[string]bool
	requests       []string
}

func newModel(p protocol, steps []Step) *model {
	var delegated []Step
	for _, step := range steps {
		delegated = append(delegated, step.delegated...)
	}
	return &model{
		protocol: p, offered: map[string]bool{},
		main: newConversation(mainPrompt, steps), subagent: newConversation(subagentPrompt, delegated),
	}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, data := range m.reply(gjson.ParseBytes(body)) {
		if name := gjson.Get(data, "type").Str; name != "" {
			_, _ = io.WriteString(w, "event: "+name+"\n") // an agent that has gone fails its test
		}
		_, _ = io.WriteString(w, "data: "+data+"\n\n")
	}
}

func (m *model) reply(request gjson.Result) []string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.requests = append(m.requests, request.Raw)
	offered := m.protocol.offered(request)
	for _, name := range offered {
		m.offered[name] = true
	}
	switch {
	case len(offered) == 0: // it asks for a title or a summary
		return m.protocol.say("Shop")
	case strings.Contains(request.Raw, mainPrompt):
		return m.main.reply(m.protocol, request)
	}
	return m.subagent.reply(m.protocol, request)
}

func (m *model) session() (s Session, isFinished bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	s = Session{Told: m.main.told, SubagentTold: m.subagent.told, Offered: slices.Sorted(maps.Keys(m.offered))}
	s.Requests = m.requests
	return s, m.main.isFinished
}

// textsAt returns the texts that a gjson path finds.
func textsAt(request gjson.Result, path string) []string {
	var texts []string
	for _, value := range request.Get(path).Array() {
		texts = append(texts, value.Str)
	}
	return texts
}
