package proxy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// A KeyHolder is a client that is known by its agent's key. The rules' item for
// that agent decides its mode and its servers, and what it is shown.
type KeyHolder struct {
	// IsScoped means that the rules must have such an item.
	IsScoped bool
	// Confirm fails once the key no longer works.
	Confirm func() error
}

// refusal is asked as late as can be, since a call may have waited for long. h may be nil.
func (h *KeyHolder) refusal() *guard.Refusal {
	if h == nil || h.Confirm() == nil {
		return nil
	}
	return &guard.Refusal{Code: codeKeyRevoked, Cause: "the agent's key no longer works", Fix: "stop, and tell the user"}
}

// agentItems are the items of "agents" for this proxy's agent, in all the files of the rules.
func (c *Config) agentItems() []policy.Agent {
	return slices.DeleteFunc(c.Rules.Agents(), func(a policy.Agent) bool { return a.Name != c.Agent })
}

// applyScope never leaves an agent that has limits in a mode that would not hold it to them.
func (c *Config) applyScope(askedForDryRun bool) error {
	if err := c.loadRules(); err != nil {
		return err
	}
	items := c.agentItems()
	if c.Holder.IsScoped && len(items) == 0 {
		return event.Problem{
			Place: event.Place{File: c.Rules.Sources[0].Name},
			Cause: fmt.Sprintf(`the key of %q came with limits, and these rules do not list it under "agents"`, c.Agent),
			Fix:   `serve the rules that "gate key" wrote them into, or create the key again`,
		}
	}
	isDry := askedForDryRun
	for _, item := range items {
		isDry = isDry || item.Mode == string(guard.DryRun)
		if c.Mode == guard.Observe || item.Mode != "" {
			c.Mode = guard.Enforce
		}
		if len(item.Upstreams) > 0 {
			isOther := func(s Server) bool { return !slices.Contains(item.Upstreams, s.Name) }
			c.Servers = slices.DeleteFunc(slices.Clone(c.Servers), isOther)
		}
	}
	if isDry {
		c.Mode = guard.DryRun
	}
	if len(c.Servers) == 0 {
		return fmt.Errorf(`none of the servers is among the "upstreams" of the agent %q`, c.Agent)
	}
	return nil
}

// mayUse goes by the lists of the key's agent. The judge holds its calls to the same lists.
func (s *session) mayUse(e *event.Event) bool {
	return s.Holder == nil || !slices.ContainsFunc(s.agentItems(), func(a policy.Agent) bool { return !a.MayCall(e) })
}

// narrowToScope returns a list of tools without those that the agent may not call.
func (s *session) narrowToScope(list *rpc.Message) *rpc.Message {
	if s.Holder == nil {
		return list
	}
	all := list.Result.Get("tools").Array()
	var kept []string
	for _, item := range all {
		if s.mayUse(&s.newCall(callOf(item.Get("name").Str), tool{}).event) {
			kept = append(kept, item.Raw)
		}
	}
	if len(kept) == len(all) {
		return list
	}
	return list.With("result.tools", "["+strings.Join(kept, ",")+"]")
}

// callOf is a call of the tool without arguments.
func callOf(name string) *rpc.Message {
	return rpc.Parse(rpc.Request("0", rpc.CallTool, event.Fields("name", name).JSON))
}

// featureOf is the name under which an agent's lists take all resources, or all
// prompts, or a method that no revision defines. It is empty for any other request.
func featureOf(m *rpc.Message) string {
	ref := m.Params.Get("ref.type").Str
	isCompletion := m.Method == "completion/complete"
	switch {
	case strings.HasPrefix(m.Method, "prompts/"), isCompletion && ref == "ref/prompt":
		return rpc.GetPrompt
	case strings.HasPrefix(m.Method, "resources/"), isCompletion:
		return rpc.ReadResource
	case !isKnown(m):
		return m.Method
	}
	return ""
}

func (s *session) isOutOfScope(r *request) bool {
	feature := featureOf(r.Message)
	return feature != "" && !s.mayUse(&event.Event{Tool: feature})
}

var emptyLists = map[string]string{
	"prompts/list": "prompts", "resources/list": "resources", "resources/templates/list": "resourceTemplates",
}

// withholdFeature answers a list as empty, since clients ask for those unbidden.
func (s *session) withholdFeature(r *request) {
	member, isList := emptyLists[r.Method]
	if !isList || !r.IsRequest() {
		s.refuse(r, nil, &guard.Refusal{
			Code:  guard.CodeDenied,
			Cause: featureOf(r.Message) + " is outside this agent's scope",
			Fix:   "do the task without it, or ask the user to allow it",
		})
		return
	}
	var result event.Object
	result.Raw(member, "[]")
	if r.Revision() != "" {
		result.Text("resultType", "complete")
		result.Raw("ttlMs", "0")
		result.Text("cacheScope", "private")
	}
	r.answer(rpc.Answer(r.ID.Raw, result.String()))
}
