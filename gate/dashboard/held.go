package dashboard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const maxPreviewBytes = 200

// A heldCall is an approval as it may be shown. An agent may have written its file, so all is redacted again.
type heldCall struct {
	ID, RunID                          string
	Status                             guard.Status
	Tool, Server, Agent, Session, Note redact.Text
	// Args are whole: a person must see all that they approve.
	Args, Preview        redact.Text
	Numbers, Reasons, By []redact.Text
	Needs                int
	Created, Expires     time.Time
}

func newHeldCall(a *guard.Approval) heldCall {
	indented := a.Args.Clone()
	_ = indented.Indent(jsontext.WithIndent("  ")) // or they stay as they are
	return heldCall{
		ID: a.ID, RunID: history.RunID(event.SessionKey(a.Session)), Status: a.Status,
		Tool: redact.Name(a.Tool), Server: redact.Name(a.Server), Agent: redact.Name(a.Agent),
		Session: redact.Name(a.Session), Note: redact.String(a.Note),
		Args: redact.JSON(string(indented)), Preview: redact.JSON(string(a.Args)).Clip(maxPreviewBytes),
		Numbers: redact.Strings(a.Numbers), Reasons: redact.Strings(a.Reasons), By: redact.Strings(a.By),
		Needs: a.Needs, Created: a.Created, Expires: a.Expires,
	}
}

type heldListContent struct {
	// Decided is the status that a decision has just led to, or empty.
	Decided guard.Status
	Calls   []heldCall
}

// showHeldCalls has no button that decides: the list moves by itself, and a click might land on another call.
func showHeldCalls(v *visit) error {
	if v.heldError != nil {
		return v.heldError
	}
	content := heldListContent{Decided: guard.Status(v.request.URL.Query().Get("decided"))}
	for _, a := range v.held {
		content.Calls = append(content.Calls, newHeldCall(a))
	}
	return draw(v, "held_list.html", v.frame("held", redact.Const("Held calls")), content)
}

type heldCallContent struct {
	heldCall
	User redact.Text
}

func showHeldCall(v *visit) error {
	if v.heldError != nil {
		return v.heldError
	}
	i := slices.IndexFunc(v.held, func(a *guard.Approval) bool { return a.ID == v.request.PathValue("id") })
	if i < 0 {
		text := redact.Const("This call is not held any more: its approval was used, or the request expired.")
		return &failure{status: http.StatusNotFound, text: text}
	}
	content := heldCallContent{heldCall: newHeldCall(v.held[i]), User: redact.Name(v.project.User)}
	return draw(v, "held_call.html", v.frame("held", redact.Sprintf("Held: %s", content.Tool)), content)
}

func decide(decision func(_ guard.Approvals, id, by, note string) (*guard.Approval, error)) func(*visit) error {
	return func(v *visit) error {
		form := v.request.PostForm
		by := strings.TrimSpace(form.Get("by"))
		if by == "" {
			return &failure{status: http.StatusBadRequest, text: redact.Const("A decision needs the name of who makes it.")}
		}
		a, err := decision(v.project.Approvals, v.request.PathValue("id"), by, form.Get("note"))
		if err != nil {
			return err
		}
		return v.redirect("/held?decided=" + url.QueryEscape(string(a.Status)))
	}
}
