// Package proxy stands between an MCP client and its servers, and puts every
// tool call to the guard.
//
// Start with [Run]. The client speaks to it as to a server on standard input
// and output; the servers are child processes or streamable HTTP endpoints.
//
// Observing, it forwards bytes unchanged. In a mode that guards, a call reaches
// a server only after it has been read in one way only, judged and written to
// the ledger; any failure on the way refuses it. The proxy cannot tell whether a
// tool does what its name and annotations say, and sees nothing that goes
// around it.
package proxy

import (
	"context"
	"errors"
	"io"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/mcp/internal/upstream"
)

// A Server says how to reach one MCP server: by Command, with Dir and Env, or
// by URL, with Header. Name goes into the ledger. Prefix, with two underscores,
// is put before the names of its tools. Timeout, if set, limits each call.
type Server = upstream.Server

// A StartError says that a server's program could not be started. Its method
// ExitCode gives a shell's code for that.
type StartError = upstream.StartError

// Run serves one client until the servers end, and returns their exit code.
// Signals to the process go to those that are commands. The others end with ctx,
// and with its cause's exit code if that has a method ExitCode.
func Run(ctx context.Context, c Config, fromClient io.Reader, toClient io.Writer) (code int, err error) {
	if err := c.complete(); err != nil {
		return 0, err
	}
	screens, err := c.applyLock()
	if err != nil {
		return 0, err
	}
	g, err := c.openGuard()
	if err != nil {
		return 0, err
	}
	if g != nil {
		defer g.AwaitAlerts()
	}
	s := newSession(c, g, toClient)
	s.screens = screens
	if s.Session == "" {
		s.Session = guard.NewID()
		if g != nil {
			s.lease = g.Approvals().NewLease(s.Session, s.scope())
			defer s.lease.Release()
		}
	}
	s.asker = rpc.NewAsker(func(line string) { s.server.Send(line) })
	sink := upstream.Sink{Line: s.fromServer, Stderr: c.Stderr, Warn: c.Warn}
	if len(c.Servers) == 1 && c.Servers[0].Prefix == "" {
		s.server, err = upstream.Open(ctx, c.Servers[0], sink)
	} else {
		s.merged, err = upstream.Merge(ctx, c.Servers, sink)
		s.server = s.merged
	}
	if err != nil {
		return 0, err
	}
	if c.Holder != nil {
		defer context.AfterFunc(ctx, s.server.Abort)() // the process goes on, so no signal will end them
	}

	serverAlive, serverEnded := context.WithCancelCause(context.Background())
	defer serverEnded(errors.New("the server has ended"))
	go s.serve(serverAlive, fromClient)
	code = s.server.Wait()
	s.client.close()
	return code, nil
}
