// Package route chooses the model and the upstream for a conversation.
//
// Start with [New] and [Router.Route]. Caches and signed reasoning belong to one
// model, so the choice is made once, at the first request, and stored. On any
// failure the choice is the client's own model.
package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/llm/internal/dialog"
	"github.com/agentgate/agentgate/gate/llm/internal/memo"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/routing"
)

// retryWindow is how long the same first request counts as a retry, and not as a new conversation.
const retryWindow = 10 * time.Minute

// A Router is safe for concurrent use.
type Router struct {
	table   *routing.Table
	choices *memo.Store[choice]
	client  *web.Client
	warn    func(error)
}

// A choice names its tier, so that only the routing file can name an upstream.
type choice struct {
	Tier   string    `json:"tier"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// A Decision is where a request goes, and why.
type Decision struct {
	// Tier is the zero value if the request stays as the client sent it.
	Tier   routing.Tier
	Reason string

	// keys are those under which a choice that no answer depends on yet may be stored, and madeAt tells it from others.
	keys   []string
	madeAt time.Time
}

// New fails if dir, the folder for its choices, cannot be made. warn is told of each failure.
func New(table *routing.Table, dir string, warn func(error)) (*Router, error) {
	choices, err := memo.Open[choice](dir)
	if err != nil {
		return nil, err
	}
	client := web.NewClient(web.ClientOptions{Timeout: patience})
	return &Router{table: table, choices: choices, client: client, warn: warn}, nil
}

// Route decides for a request that has been scanned. conversation is the proxy's name for the
// one that it belongs to, which also holds where the client has cut or left out its history.
func (r *Router) Route(ctx context.Context, d *dialog.Dialog, conversation string) Decision {
	ownKey := d.Model + " in " + conversation
	made, err := r.choiceFor(ctx, d, ownKey)
	if err == nil {
		_, err = r.choices.Add(ownKey, made)
	}
	if err != nil {
		err = fmt.Errorf("the choice could not be stored: %w", err)
		r.warn(err)
		return Decision{Reason: err.Error()}
	}
	tier, found := r.table.Tier(made.Tier)
	if !found && made.Tier != "" {
		return Decision{Reason: fmt.Sprintf("the routing file no longer has the tier %q", made.Tier)}
	}
	decision := Decision{Tier: tier, Reason: made.Reason, madeAt: made.Time}
	if made.Tier != "" && len(d.Steps()) == 0 && !d.IsContinued {
		decision.keys = []string{memo.Key(d.Model, d.Messages), ownKey}
	}
	return decision
}

// Withdraw is for a request that its tier failed to answer. If it was its conversation's
// first, the client's next try keeps the client's model.
func (r *Router) Withdraw(decision Decision) {
	if decision.keys == nil {
		return
	}
	failure := fmt.Errorf("the tier %s failed at the first request", decision.Tier.Name)
	for _, key := range decision.keys {
		if stored, err := r.choices.Get(key); err == nil && stored.Time.Equal(decision.madeAt) {
			_ = r.choices.Remove(key) // if it stays, so does the choice
			_, err = r.choices.Add(key, choice{Reason: failure.Error(), Time: time.Now()})
			failure = errors.Join(failure, err)
		}
	}
	r.warn(failure)
}

func (r *Router) choiceFor(ctx context.Context, d *dialog.Dialog, ownKey string) (choice, error) {
	if d.IsContinued || d.Member("cachedContent").Exists() || d.Member("cached_content").Exists() {
		return r.choices.Add(ownKey, choice{Reason: "the provider keeps the start of this conversation"})
	}
	// The next request may name only this one's answer, and will be known by its conversation alone.
	if d.Format == wire.Responses && d.Member("store").Type != gjson.False {
		if made, err := r.choices.Get(ownKey); err == nil {
			return made, nil
		}
	}
	key := memo.Key(d.Model, d.Messages)
	steps := d.Steps()
	made, messages := r.choices.Latest(d.Model, d)
	if len(steps) == 0 { // a subagent's first request too, though it shares a session
		if messages > 0 && time.Since(made.Time) < retryWindow {
			return made, nil
		}
		_ = r.choices.Remove(key) // if it stays, so does the choice
		return r.choices.Add(key, r.choose(ctx, d))
	}
	if messages > steps[0] {
		return made, nil
	}
	if messages == 0 {
		var err error
		made, err = r.choices.Get(ownKey)
		if err != nil {
			made = r.choose(ctx, d)
		}
	}
	// Another conversation may open with the same words, so the choice moves to what only this one has.
	return r.choices.Add(key, made)
}

func (r *Router) choose(ctx context.Context, d *dialog.Dialog) choice {
	made := choice{Time: time.Now()}
	request, lastText := requestOf(d)
	switch {
	case slices.ContainsFunc(d.Messages, func(m dialog.Message) bool { return m.IsSigned }):
		made.Reason = "the conversation already holds a model's signed reasoning"
	case lastText == "" || d.Model == "":
		made.Reason = "the request has no prompt, or names no model"
	default:
		// A client that hangs up is no failure of the classifier, and must not settle the choice.
		tier, reason, err := r.tierFor(context.WithoutCancel(ctx), request, d.Redact(lastText))
		if err != nil {
			r.warn(err)
			return choice{Reason: err.Error(), Time: made.Time}
		}
		made.Tier = tier.Name
		made.Reason = reason
	}
	return made
}

func requestOf(d *dialog.Dialog) (request routing.Request, lastText string) {
	request = routing.Request{Tokens: dialog.Tokens(d.Bytes()), Messages: len(d.Messages)}
	for _, m := range d.Messages {
		if m.Role == dialog.User && len(m.Texts) > 0 {
			request.Prompts = append(request.Prompts, strings.Join(m.Texts, "\n"))
			lastText = m.Texts[len(m.Texts)-1] // agents put their own notes before the user's words
		}
	}
	return request, lastText
}

func (r *Router) tierFor(
	ctx context.Context, request routing.Request, prompt string,
) (tier routing.Tier, reason string, err error) {
	if r.table.NeedsDifficulty() {
		request.Difficulty, err = r.classify(ctx, prompt)
		if err != nil {
			return tier, "", fmt.Errorf("the classifier failed: %w", err)
		}
	}
	tier, reason, err = r.table.Choose(request)
	if err == nil && tier.Upstream != nil && !isReachable(ctx, tier.Upstream) {
		err = errors.New("the upstream of the tier " + tier.Name + " cannot be reached")
	}
	return tier, reason, err
}
