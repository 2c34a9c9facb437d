package codingagent

import (
	"cmp"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/exitstatus"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// Claude Code writes nearly the same records to its transcripts, to standard
// output and to the execution file of its GitHub Action.
var (
	ClaudeCode = format.Format{
		Name: "claude-code", Owns: isClaudeTranscript, Read: readClaudeTranscript, Holds: format.AllText(), Follows: true,
	}
	ClaudeStream = format.Format{
		Name: "claude-stream-json", Owns: isClaudeStream, Read: readClaude, Holds: format.AllText(),
	}
)

func isClaudeTranscript(v gjson.Result) bool {
	switch v.Get("type").Str {
	case "summary":
		return jsonval.Has(v, "leafUuid")
	case "file-history-snapshot":
		return jsonval.Has(v, "messageId")
	case "queue-operation":
		return jsonval.Has(v, "sessionId")
	case "user", "assistant":
		if jsonval.Has(v, "sessionId", "message.role") {
			return true
		}
	}
	return jsonval.Has(v, "parentUuid", "sessionId")
}

func isClaudeStream(v gjson.Result) bool {
	switch v.Get("type").Str {
	case "system", "result":
		return jsonval.Has(v, "subtype", "session_id")
	case "user", "assistant":
		return jsonval.Has(v, "message.content") && !jsonval.Has(v, "sessionId")
	case "stream_event":
		return jsonval.Has(v, "session_id")
	}
	return false
}

func readClaudeTranscript(f format.File) {
	stem, _, _ := strings.Cut(path.Base(f.Events().Name), ".")
	f.Follow(format.Literal(stem) + "/subagents")
	if folder := path.Dir(f.Events().Name); path.Base(path.Dir(folder)) == "workflows" {
		f.Refer(0, format.Reference{Provides: claudeWorkflow(path.Base(folder))})
	}
	readClaude(f)
}

func readClaude(f format.File) {
	log := format.StartLog(f, join.LogStyle{Restates: true, UniqueIDs: true})
	if first := f.Stream().Sample.First(); first.Get("type").Str == "result" && first.Get("num_turns").Int() > 1 {
		f.Fail(1, "this is only the result of a run, without the turns that hold its calls",
			"run Claude Code with --output-format stream-json --verbose")
	}
	var cwd, project string // a stream has the folder only in its first record
	stream.EachRecord(f.Stream(), nil, func(r stream.Record) format.Decoded {
		c := claudeRecord{Decoded: format.NewDecoded(f, r.Line)}
		c.decode(r.Result)
		return c.Decoded
	}, func(d *format.Decoded) {
		cwd = cmp.Or(d.Cwd, cwd)
		if !isPartOf(project, cwd) {
			project = cwd
		}
		for i := range d.Mentions {
			d.Mentions[i].Cwd = cwd
			d.Mentions[i].SetProject(project)
		}
		new(format.Context).CarryBranch(d) // each record names its own
		d.AddTo(log)
	})
}

// isPartOf reports whether a folder that Claude Code has entered belongs to the project
// where it was before. One of its work trees does not.
func isPartOf(project, folder string) bool {
	rest, hasPrefix := strings.CutPrefix(folder, project)
	rest = strings.ReplaceAll(rest, `\`, "/")
	return project != "" && hasPrefix && strings.HasPrefix(rest, "/") && !strings.Contains(rest, "/.claude/worktrees/")
}

type claudeRecord struct {
	format.Decoded
	claudeMembers
}

// claudeMembers are those of a record, found in one pass.
type claudeMembers struct {
	kind, subtype, id, agent, parentCall        string
	team, teammate                              string
	message, result, data, otherCalls, decision gjson.Result
	injected, isSubagent                        bool
}

func (c *claudeRecord) readMembers(v gjson.Result) {
	for key, value := range jsonval.Raw(v.Raw).Members() {
		switch key.Str {
		case "type":
			c.kind = value.Str()
		case "subtype":
			c.subtype = value.Str()
		case "uuid":
			c.id = value.Str()
		case "message":
			c.message = value.Value()
		case "data":
			c.data = value.Value()
		case "toolUseResult", "tool_use_result":
			c.result = value.Value()
		case "agentId", "agent_id":
			c.agent = value.Str()
		case "tool_calls", "toolCalls":
			c.otherCalls = value.Value()
		case "teamName":
			c.team = value.Str()
		case "agentName":
			c.teammate = value.Str()
		case "parent_tool_use_id":
			c.parentCall = value.Str()
		case "isSidechain":
			c.isSubagent = c.isSubagent || value.Value().Bool()
		case "isMeta", "isCompactSummary", "isSynthetic":
			c.injected = c.injected || value.Value().Bool()
		case "permissionDecision":
			c.decision = value.Value()
		case "tool_result_meta":
			c.decision = value.Value().Get("0.permission_decision")
		case "timestamp":
			c.Time = c.ReadTime(value.Value())
		case "sessionId", "session_id":
			c.Session = value.Str()
		case "cwd":
			c.Cwd = value.Str()
		case "gitBranch":
			if value.Str() != "HEAD" { // which is detached, perhaps for a rebase
				c.Branch = value.Str()
			}
		}
	}
}

func (c *claudeRecord) decode(v gjson.Result) {
	c.readMembers(v)
	if data := c.data; c.kind == "progress" && data.Get("message.message").IsObject() { // a subagent's record, wrapped
		c.claudeMembers = claudeMembers{agent: data.Get("agentId").Str, isSubagent: true}
		c.readMembers(data.Get("message"))
	}
	switch {
	case (c.kind == "assistant" || c.kind == "user") && c.message.IsObject():
		c.decodeMessage()
	case c.kind == "call-started":
		c.Mention(join.Repeated, v.Get("toolUseId").Str, v.Get("name").Str, arguments.Decode(v.Get("input")))
	case c.kind == "stream_event": // announces a call before its arguments are known
		if block := v.Get("event.content_block"); message.IsCallType(block.Get("type").Str) {
			c.Mention(join.Repeated, block.Get("id").Str, block.Get("name").Str, event.Args{})
		}
	case c.kind == "system" && c.subtype == "permission_denied":
		c.decodeDenial(v)
	case c.kind == "result" && c.subtype != "":
		for _, denial := range jsonval.Elements(v.Get("permission_denials")) {
			c.decodeDenial(denial)
		}
	case isClaudeAside(c.kind):
	case isClaudeTranscript(v) || isClaudeStream(v):
		c.MustHideNoCall(v)
	default:
		c.PassOver(v)
	}
}

// isClaudeAside knows prompts, tool definitions and notices about calls that are recorded elsewhere.
func isClaudeAside(kind string) bool {
	switch kind {
	case "attachment", "progress", "system", "control_request", "tool_use_summary":
		return true
	}
	return strings.HasPrefix(kind, "api-request")
}

func (c *claudeRecord) decodeDenial(v gjson.Result) {
	args := arguments.Decode(v.Get("tool_input"))
	c.Mention(join.Repeated, v.Get("tool_use_id").Str, v.Get("tool_name").Str, args).Outcome = event.Denied
}

// claudeNotices start text that Claude Code itself puts in the user's turn.
var claudeNotices = []string{
	"<local-command-", "<command-name>", "<command-message>", "<system-reminder>", "<task-notification>",
	"<bash-", "<ide_", "[Request interrupted", "Caveat: The messages below",
}

// claudeRefusals are how versions without a field for it record a denial.
var claudeRefusals = []string{
	"User rejected tool use", "Error: The user doesn't want to proceed with this tool use",
	"Error: Claude requested permissions to ", "Error: Permission to use ", "Error: Permission for this action ",
	"Error: PreToolUse:", "Error: Hook PreToolUse:",
}

func (c *claudeRecord) decodeMessage() {
	if c.agent != "" || c.parentCall != "" || c.isSubagent {
		c.Actor = event.Subagent(cmp.Or(c.agent, c.parentCall))
		c.provideSubagent()
	}
	if c.team != "" && c.teammate != "" { // one that runs as a session of its own
		c.Provides(claudeTeammate(c.teammate, c.team))
	}
	var textKind event.Kind
	if c.kind == "assistant" {
		textKind = event.Response
	} else if !c.injected {
		textKind = event.Prompt
	}
	c.decodeContent(textKind)
	if jsonval.Has(c.otherCalls, "0") { // as only other agents write this envelope
		c.NotUnderstood("")
	}
	c.DropPrompts(claudeNotices)
	if c.kind == "assistant" && len(c.Mentions) > 0 {
		if request := message.RequestOf(c.message); request.Model != "<synthetic>" { // Claude Code's own words
			join.NewRequest(request, c.Session).Attach(c.Mentions)
		}
	}
	for i := range c.Mentions {
		if c.Mentions[i].Role == join.Answered {
			c.completeAnswer(&c.Mentions[i])
			break
		}
	}
}

func (c *claudeRecord) decodeContent(textKind event.Kind) {
	for key, value := range jsonval.Raw(c.message.Raw).Members() {
		switch key.Str {
		case "content":
			c.Message(value.Value(), textKind, c.id)
		case "parts", "tool_calls", "toolCalls", "function_call": // as other agents write this envelope
			c.MustHideNoCall(gjson.Parse(arguments.Object(key.Str, string(value)).JSON))
		}
	}
}

func (c *claudeRecord) addStructure(answer *join.Mention) {
	if structured := c.Messages.ResultOf(gjson.Result{}, c.result); !structured.IsZero() {
		answer.Result = message.Result{Args: cmp.Or(answer.Result.Args, structured.Args), Output: structured.Output}
	}
}

// completeAnswer adds what the record says beside its message.
func (c *claudeRecord) completeAnswer(answer *join.Mention) {
	// Whoever picks results by their text has no use for more.
	if c.Messages.WantsResult == nil {
		c.addStructure(answer)
	}
	isRejected := c.decision.Get("decision").Str == "reject" || format.HasPrefix(c.result.Str, claudeRefusals)
	switch {
	case answer.Outcome == event.Failed && isRejected:
		answer.Outcome = event.Denied
	case answer.Outcome == event.Ran:
		answer.Outcome = exitstatus.Claude(c.result)
	}
	// "user_permanent" also stands on the later calls that such a choice lets through.
	if !isRejected && c.decision.Get("source").Str == "user_temporary" {
		answer.ApprovedBy = []string{event.UnnamedApprover}
	}
	if c.result.IsObject() {
		c.needOtherAgents(answer.ID)
	}
}
