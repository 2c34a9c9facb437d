package proxy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/policy/event"
)

const ownHandshake = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"gate","version":"1"}}`

// Offered starts the servers, and returns for each tool that a client would be
// shown a call of it without arguments. It makes no call.
func Offered(ctx context.Context, c Config) ([]event.Event, error) {
	settled, err := Settle(c)
	if err != nil {
		return nil, err
	}
	items, err := listThrough(ctx, c)
	if err != nil {
		return nil, err
	}
	var calls []event.Event
	for _, item := range items {
		t := toolFrom(item)
		calls = append(calls, event.Event{
			Tool: t.name, Server: settled.serverNaming(t.name), Class: t.hint, Actor: settled.Agent,
		})
	}
	return calls, nil
}

// serverNaming returns the server that a tool's name shows. Where it shows none of several, it is the first.
func (c *Config) serverNaming(tool string) string {
	nameOf := func(s Server) string { return cmp.Or(s.Prefix, s.Name) }
	i := slices.IndexFunc(c.Servers, func(s Server) bool { return strings.HasPrefix(tool, nameOf(s)+"__") })
	if i < 0 {
		return c.Servers[0].Name
	}
	return nameOf(c.Servers[i])
}

// listThrough is a client of [Run].
func listThrough(ctx context.Context, c Config) ([]gjson.Result, error) {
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
		return nil, err
	}
	if answer.Failed() {
		return nil, errors.New("the server refused the handshake: " + answer.Error.Get("message").Str)
	}
	conn.Send(rpc.Request("", rpc.Initialized, "{}") + "\n")
	return asker.List(running, rpc.ListTools, "tools", "")
}
