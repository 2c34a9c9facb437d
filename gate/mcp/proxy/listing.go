package proxy

import (
	"cmp"
	"context"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/policy/event"
)

const ownHandshake = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"gate","version":"1"}}`

// Offered starts the servers, and returns for each tool that a client would be
// shown a call of it without arguments. It makes no call.
func Offered(ctx context.Context, c Config) ([]event.Event, error) {
	var calls []event.Event
	c.onListed = func(call event.Event) { calls = append(calls, call) }
	if err := listThrough(ctx, c); err != nil {
		return nil, err
	}
	return calls, nil
}

// noteListed takes the tools that the client is about to get.
func (s *session) noteListed(items []gjson.Result) {
	if s.onListed == nil {
		return
	}
	for _, item := range items {
		t := toolFrom(item)
		s.onListed(s.newCall(callOf(t.name), t).event)
	}
}

// listThrough is a client of [Run].
func listThrough(ctx context.Context, c Config) error {
	ctx, stop := context.WithTimeout(ctx, listTimeout)
	defer stop()
	running, end := context.WithCancelCause(ctx)
	var asker *rpc.Asker
	conn := Connect(running, c, func(m *rpc.Message) { asker.Take(m) })
	asker = rpc.NewAsker(conn.Send)
	go func() { end(cmp.Or(conn.Run(), errors.New("the server has ended"))) }()
	defer func() {
		conn.Close()
		<-running.Done()
	}()

	answer, err := asker.Ask(running, rpc.Initialize, ownHandshake)
	if err != nil {
		return err
	}
	if answer.Failed() {
		return errors.New("the server refused the handshake: " + answer.Error.Get("message").Str)
	}
	conn.Send(rpc.Request("", rpc.Initialized, "{}") + "\n")
	_, err = asker.List(running, rpc.ListTools, "tools", "")
	return err
}
