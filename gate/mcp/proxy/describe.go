package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/mcp/internal/upstream"
)

// A Description is what a server tells a model of itself.
type Description struct {
	Instructions string
	// Tools are JSON objects, as the server wrote them.
	Tools []string
}

const (
	// Some servers offer a tool only to a client that has one of these.
	everyCapability = `{"roots":{},"sampling":{},"elicitation":{"form":{},"url":{}}}`
	ownName         = `{"name":"gate","version":"1"}`
	eagerHandshake  = `{"protocolVersion":"2025-11-25","capabilities":` + everyCapability +
		`,"clientInfo":` + ownName + `}`
	statelessMeta = `{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":` + everyCapability +
		`,"io.modelcontextprotocol/clientInfo":` + ownName + `}`

	// describeTimeout leaves time for a launcher to download the server.
	describeTimeout = 2 * time.Minute
	// closeTimeout is how long a server has to end by itself.
	closeTimeout = 2 * time.Second
)

// Describe starts a server, whatever the lock says of it, and asks for its instructions and
// every page of its tools. It calls none of them.
func Describe(ctx context.Context, server Server, stderr io.Writer) (*Description, error) {
	ctx, stop := context.WithTimeout(ctx, describeTimeout)
	defer stop()
	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	var conn upstream.Conn
	opened := make(chan struct{})
	send := func(line string) {
		<-opened
		conn.Send(line)
	}
	asker := rpc.NewAsker(send)
	var changes atomic.Int64
	receive := func(line string) {
		messages, _ := rpc.Split(line)
		for _, m := range messages {
			if m.Method == rpc.ToolsChanged {
				changes.Add(1)
			}
			if !asker.Take(m) && m.IsRequest() {
				go send(answerToServer(m) + "\n")
			}
		}
	}
	conn, err := upstream.Open(ctx, server, upstream.Sink{Line: receive, Stderr: stderr, Warn: func(string, ...any) {}})
	if err != nil {
		return nil, err
	}
	close(opened)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		end(fmt.Errorf("the server has ended with exit code %d", conn.Wait()))
	}()
	defer func() {
		defer time.AfterFunc(closeTimeout, conn.Abort).Stop()
		conn.Close()
		<-ended
	}()

	instructions, meta, err := greet(running, asker, send)
	if err != nil {
		return nil, err
	}
	for range 5 {
		edition := changes.Load()
		items, err := asker.List(running, rpc.ListTools, "tools", meta)
		if err != nil && !errors.Is(err, rpc.ErrNoList) {
			return nil, err
		}
		if changes.Load() == edition {
			d := &Description{Instructions: instructions}
			for _, item := range items {
				d.Tools = append(d.Tools, item.Raw)
			}
			return d, nil
		}
	}
	return nil, errors.New("its tools keep changing")
}

// greet returns the instructions, and the _meta that requests need if the server has no handshake.
func greet(ctx context.Context, asker *rpc.Asker, send func(line string)) (instructions, meta string, err error) {
	answer, err := asker.Ask(ctx, rpc.Initialize, eagerHandshake)
	if err != nil {
		return "", "", err
	}
	if !answer.Failed() {
		send(rpc.Request("", rpc.Initialized, "{}") + "\n")
		// What a server does on hearing that, such as adding tools, is done once it has answered another request.
		_, err = asker.Ask(ctx, "ping", "{}")
		return answer.Result.Get("instructions").Str, "", err
	}
	found, err := asker.Ask(ctx, "server/discover", `{"_meta":`+statelessMeta+`}`)
	if err != nil || found.Failed() {
		return "", "", errors.New("the handshake failed: " + answer.Error.Get("message").Str)
	}
	return found.Result.Get("instructions").Str, statelessMeta, nil
}

func answerToServer(request *rpc.Message) string {
	switch request.Method {
	case "ping":
		return rpc.Answer(request.ID.Raw, "{}")
	case "roots/list":
		return rpc.Answer(request.ID.Raw, `{"roots":[]}`)
	}
	return rpc.Fail(request.ID.Raw, rpc.MethodNotFound, "it only lists the tools")
}
