package proxy

import (
	"context"
	"io"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
)

// A Conn is [Run] for a client in the same process.
type Conn struct {
	// Run serves the client until the servers end. Call it once.
	Run func() error

	toProxy *io.PipeWriter
}

// Connect returns a connection whose messages for the client go to receive, one at a time.
func Connect(ctx context.Context, c Config, receive func(*rpc.Message)) *Conn {
	fromClient, toProxy := io.Pipe()
	run := func() error {
		defer func() { _ = fromClient.Close() }() // which frees any sender
		_, err := Run(ctx, c, fromClient, lineReceiver(receive))
		return err
	}
	return &Conn{Run: run, toProxy: toProxy}
}

// Send passes on a line with its ending. It waits while the proxy is not reading.
func (c *Conn) Send(line string) {
	_, _ = io.WriteString(c.toProxy, line) // it fails once the connection has ended, which Run tells
}

// Close says that no more will be sent.
func (c *Conn) Close() { _ = c.toProxy.Close() }

// A lineReceiver relies on a [client] writing whole lines.
type lineReceiver func(*rpc.Message)

func (receive lineReceiver) Write(line []byte) (int, error) {
	if text := string(line); gjson.Valid(text) {
		messages, _ := rpc.Split(text)
		for _, m := range messages {
			receive(m)
		}
	}
	return len(line), nil
}
