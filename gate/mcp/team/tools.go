package team

import (
	"cmp"
	"context"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

type toolList struct {
	Schema string `json:"schema"`
	Tools  []tool `json:"tools"`
}

type tool struct {
	Name    redact.Text `json:"name"`
	Class   event.Class `json:"class"`
	ClassBy string      `json:"class_by,omitempty"`
	// DryRun and Enforce say what becomes of a session's first call in those modes.
	DryRun  string      `json:"dry_run"`
	Enforce string      `json:"enforce"`
	Rule    redact.Text `json:"rule,omitzero"`
}

// Tools starts the servers, and says of each tool its class and what the modes do with it. It calls none.
func Tools(ctx context.Context, c proxy.Config) (*document.Document, error) {
	settled, err := proxy.Settle(c)
	if err != nil {
		return nil, err
	}
	calls, err := proxy.Offered(ctx, c)
	if err != nil {
		return nil, err
	}
	list := &toolList{Schema: "agentgate.mcp-tools/v1"}
	for i := range calls {
		list.Tools = append(list.Tools, toolOf(&calls[i], settled.Rules, policy.Options{Permissions: c.Permissions}))
	}
	d := document.New(redact.Const("Tools"), list)
	d.Add(document.Table("", list.Tools, document.AllRows, toolRow,
		document.Left("Tool"), document.Left("Class"), document.Left("Known by"),
		document.Left("Dry run"), document.Left("Enforce"), document.Left("Rule")))
	note := document.Textf("That is for a first call without arguments. Rules on arguments, caps and loops can stop more.")
	d.Add(document.Section{Lines: []document.Cell{note}})
	return d, nil
}

func toolOf(call *event.Event, rules *policy.Rules, options policy.Options) tool {
	call.Args = event.Args{JSON: "{}"}
	traits := rules.Traits(call)
	decision := &rules.Explain(call, options).Decision
	t := tool{
		Name: redact.Name(call.Tool), Class: cmp.Or(traits.Class, "unclassified"), ClassBy: traits.ClassBy,
		DryRun: answerWords[guard.DryRun.Foresee(decision)], Enforce: answerWords[guard.Enforce.Foresee(decision)],
	}
	if decision.Verdict != policy.Pass {
		t.Rule = decision.Reasons[0].Rule
	}
	return t
}

var answerWords = map[guard.Answer]string{
	guard.Run: "runs", guard.Ask: "approval", guard.Fake: "faked", guard.Refuse: "refused",
}

func toolRow(t tool) []document.Cell {
	return []document.Cell{
		document.Text(t.Name), document.Textf("%s", t.Class), document.Textf("%s", t.ClassBy),
		document.Textf("%s", t.DryRun), document.Textf("%s", t.Enforce), document.Text(t.Rule),
	}
}
