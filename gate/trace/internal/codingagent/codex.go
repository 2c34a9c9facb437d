package codingagent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/exitstatus"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// CodexRollout has the model's requests as response items, and what came of them
// as events. In code mode the request is a script, and only the events show the
// calls: see [codexScripts].
var CodexRollout = format.Format{
	Name: "codex-rollout", Owns: isCodexRollout, Read: readCodexRollout, Holds: format.AllText(), Follows: true,
}

func isCodexRollout(v gjson.Result) bool {
	switch v.Get("type").Str {
	case "session_meta", "response_item", "event_msg", "turn_context":
		return jsonval.Has(v, "payload")
	}
	return false
}

type codexRecord struct {
	format.Decoded
	// What the record says of those after it.
	thread, parentThread, folder, model string
	isSubagent                          bool
	// tokens end a request to the model: its own counts, and the totals so far.
	tokens  gjson.Result
	script  *codexScript
	isEvent bool
	// wasBlocked marks the output of a script that ended because a hook blocked one of its calls.
	wasBlocked bool
	// lacksExit marks an output without an exit status.
	lacksExit bool
}

func readCodexRollout(f format.File) {
	log := format.StartLog(f, join.LogStyle{
		UniqueIDs: true,
		Advice:    "a code-mode script does not show what it ran; upgrade Codex, which then records each inner call",
	})
	var thread, parentThread, folder string
	var isSubagent bool
	var requests codexRequests
	var start format.Context
	scripts := newCodexScripts(log)
	commands := codexCommands{}
	stream.EachRecord(f.Stream(), nil, func(r stream.Record) codexRecord {
		c := codexRecord{Decoded: format.NewDecoded(f, r.Line)}
		c.decode(r.Result)
		return c
	}, func(c *codexRecord) {
		if c.thread != "" && c.thread != parentThread { // a fork repeats its parent's header
			thread, parentThread = c.thread, c.parentThread
			isSubagent = c.isSubagent
			c.Provides(codexThread(thread))
		}
		if isSubagent {
			c.DelegatePrompts(thread)
		}
		folder = cmp.Or(c.folder, folder)
		c.Report()
		requests.take(c)
		start.CarryBranch(&c.Decoded)
		for i := range c.Mentions {
			m := &c.Mentions[i]
			m.Session = thread
			if folder != "" {
				m.SetProject(folder)
			}
			commands.follow(c, m)
			if !scripts.take(c, m) {
				log.Add(m)
			}
		}
	})
	scripts.finish(f)
}

// codexCommands has the ids of those that await their output, which does not name its tool.
type codexCommands map[string]bool

var codexShells = strings.Fields("exec_command write_stdin shell shell_command local_shell container.exec")

// follow leaves a command without an outcome if its output has no exit status.
func (open codexCommands) follow(c *codexRecord, m *join.Mention) {
	switch {
	case m.IsRequest() && slices.Contains(codexShells, m.Tool):
		open[strings.Clone(m.ID)] = true
	case m.Role == join.Answered && open[m.ID]:
		delete(open, m.ID)
		if c.lacksExit && m.Outcome == event.Ran {
			m.Outcome = ""
		}
	}
}

// codexRequests follows the requests to the model. The counts of one stand after
// all that came of it.
type codexRequests struct {
	thread, model string
	current       *join.Request
	totals        string
}

func (r *codexRequests) take(c *codexRecord) {
	r.thread = cmp.Or(c.thread, r.thread)
	r.model = cmp.Or(c.model, r.model)
	for i := range c.Mentions {
		m := &c.Mentions[i]
		if m.Kind == event.Prompt || m.Role == join.Answered {
			continue
		}
		if r.current == nil || r.current.Model != r.model {
			r.current = &join.Request{Model: r.model}
		}
		m.Request = r.current
	}
	totals := c.tokens.Get("total_token_usage").Raw
	if totals == "" || totals == r.totals { // the counts are sent again with news of rate limits
		return
	}
	r.totals = totals
	if r.current != nil {
		r.current.Usage = message.UsageOf(c.tokens.Get("last_token_usage"))
		r.current.Key = identity.Of(r.thread).With(totals) // as in a fork's copy of the history
		r.current = nil
	}
}

func (c *codexRecord) decode(v gjson.Result) {
	payload := jsonval.Raw(v.Raw).Get("payload").Value()
	c.Time = c.ReadTime(v.Get("timestamp"))
	switch kind := v.Get("type").Str; {
	case !payload.IsObject():
		c.PassOver(v)
	case kind == "session_meta":
		c.thread = payload.Get("id").Str
		c.parentThread = jsonval.First(payload, "forked_from_id", "source.subagent.thread_spawn.parent_thread_id").Str
		c.isSubagent = payload.Get("source.subagent").Exists()
		c.folder = payload.Get("cwd").Str
		c.Branch = payload.Get("git.branch").Str
	case kind == "turn_context":
		c.folder = payload.Get("cwd").Str
		c.model = payload.Get("model").Str
	case kind == "response_item":
		c.decodeItem(payload)
	case kind == "event_msg":
		c.isEvent = true
		c.decodeEvent(payload)
	case kind != "compacted": // which repeats history
		c.PassOver(v)
	}
}

// codexNotices start text that Codex itself puts in the user's turn.
var codexNotices = []string{
	"<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<INSTRUCTIONS>", "<turn_aborted>",
	"<subagent_notification>", "<user_shell_command>", "<skill>", "<recommended_plugins>", "<image ", "</image>",
}

func (c *codexRecord) decodeItem(item gjson.Result) {
	switch kind := item.Get("type").Str; {
	case kind == "message":
		c.Message(item, "", item.Get("id").Str)
		c.DropPrompts(codexNotices)
	case kind == "custom_tool_call" && item.Get("name").Str == scriptTool:
		c.Call(item.Get("call_id").Str, scriptTool, event.Args{})
		c.script = scanScript(item.Get("input").Str)
	case message.IsCallType(kind):
		c.MessageCall(item, kind)
		c.addNamespace(item)
	case message.IsResultType(kind):
		output := jsonval.ObjectOf(item).First("output", "tools")
		c.Answer(item.Get("call_id").Str, "", codexOutcome(output.Str), c.Result(output))
		c.lacksExit = exitstatus.Codex(output.Str) == ""
		c.wasBlocked = isBlockedScript(output)
		if strings.HasPrefix(output.Str, `{"agent_id":`) {
			needCodexThread(&c.Decoded, gjson.Get(output.Str, "agent_id").Str)
		}
	default:
		c.MustHideNoCall(item)
	}
}

// codexCommonNames say what a tool does only together with its namespace.
var codexCommonNames = strings.Fields("run send_message sleep curr_time create_goal get_goal update_goal imagegen")

// addNamespace spells those as a script does.
func (c *codexRecord) addNamespace(item gjson.Result) {
	for i := range c.Mentions {
		m := &c.Mentions[i]
		if slices.Contains(codexCommonNames, m.Tool) && item.Get("namespace").Str != "" {
			m.Tool = item.Get("namespace").Str + "__" + m.Tool
		}
	}
}

var (
	codexRefusals = []string{"exec command rejected by user", "patch rejected", "rejected by user", `Rejected("`}
	codexBlocks   = []string{"Command blocked by PreToolUse hook", "Tool call blocked by PreToolUse hook"}
)

func isBlockedScript(output gjson.Result) bool {
	if !output.IsArray() || !strings.HasPrefix(output.Get("0.text").Str, "Script failed") {
		return false
	}
	cause, isError := strings.CutPrefix(output.Get("@reverse.0.text").Str, "Script error:\n")
	return isError && format.HasPrefix(cause, codexBlocks)
}

func codexOutcome(output string) event.Outcome {
	switch {
	case format.HasPrefix(output, codexRefusals), format.HasPrefix(output, codexBlocks):
		return event.Denied
	case strings.HasPrefix(output, "exec_command failed") && strings.Contains(output, `message: "Rejected(`):
		return event.Denied
	case exitstatus.NeverStarted(agents.Codex, output):
		return event.Failed
	case exitstatus.IsCodexRunning(output):
		return ""
	}
	return cmp.Or(exitstatus.Codex(output), event.Ran)
}

// needCodexSubagents needs the threads that an item shows to have started.
func needCodexSubagents(d *format.Decoded, item gjson.Result) {
	needCodexThread(d, jsonval.First(item, "new_thread_id", "agent_thread_id").Str)
	if item.Get("tool").Str == "spawn_agent" {
		for _, thread := range jsonval.Elements(item.Get("receiver_thread_ids")) {
			needCodexThread(d, thread.Str)
		}
	}
}

func needCodexThread(d *format.Decoded, thread string) {
	const (
		anyDay = "../../../[0-9][0-9][0-9][0-9]/[0-9][0-9]/[0-9][0-9]/"
		fix    = "add its rollout from ~/.codex/sessions, or give that whole folder"
	)
	if thread != "" {
		file := "*" + format.Literal(thread) + ".jsonl*"
		d.NeedsSubagent(thread, fix, codexThread(thread)).LookIn = []string{file, anyDay + file}
	}
}

// codexThread names a thread as a part of its run.
func codexThread(id string) string { return "codex thread " + id }
