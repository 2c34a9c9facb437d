package server

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// drainTime is how long the calls under way may go on after the client's last message.
const drainTime = 5 * time.Second

// drainingStdio is the SDK's transport, but answers what it has read before it takes the input's end
// for the client's. The SDK alone gives no answer to requests that were piped in.
type drainingStdio struct{}

func (drainingStdio) Connect(ctx context.Context) (mcp.Connection, error) {
	connection, err := (&mcp.StdioTransport{}).Connect(ctx)
	return &draining{Connection: connection, answered: make(chan struct{}, 1)}, err
}

type draining struct {
	mcp.Connection
	open     sync.Map      // the ids of the requests without an answer
	answered chan struct{} // holds a token if open has shrunk
}

func (d *draining) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := d.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		d.open.Store(request.ID, true)
	}
	if errors.Is(err, io.EOF) {
		d.drain()
	}
	return message, err
}

func (d *draining) Write(ctx context.Context, message jsonrpc.Message) error {
	err := d.Connection.Write(ctx, message)
	if response, ok := message.(*jsonrpc.Response); ok {
		d.open.Delete(response.ID)
		select {
		case d.answered <- struct{}{}:
		default:
		}
	}
	return err
}

func (d *draining) drain() {
	deadline := time.After(drainTime)
	for d.hasOpen() {
		select {
		case <-d.answered:
		case <-deadline:
			return
		}
	}
}

func (d *draining) hasOpen() bool {
	for range d.open.Range {
		return true
	}
	return false
}
