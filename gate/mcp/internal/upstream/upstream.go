// Package upstream connects to MCP servers: a child process, a streamable HTTP
// endpoint, or several of them merged into one. Each looks like a server on
// standard input and output.
//
// Start with [Open] or [Merge].
package upstream

import (
	"context"
	"io"
	"net/http"
	"time"
)

// A Server says how to reach one MCP server.
type Server struct {
	// Name identifies the server in the ledger and in messages.
	Name string
	// Prefix, with two underscores, is put before the names of its tools.
	Prefix string
	// Timeout limits each tool call. Zero means no limit.
	Timeout time.Duration

	// Command starts the server, in Dir and with Env added to the environment.
	Command []string
	Dir     string
	Env     []string

	// URL is a streamable HTTP endpoint, used when there is no Command.
	URL    string
	Header http.Header

	// Screen, if set, gets each of the server's lines first, and returns those to go on with.
	Screen func(line string) []string
}

// A Conn is an open connection.
type Conn interface {
	// Send writes a line. A failure shows as an error response, or in Wait.
	Send(line string)
	// Close says that no more will be sent.
	Close()
	// Abort ends the connection at once.
	Abort()
	// Wait returns the exit code, once all that the server said is delivered.
	Wait() int
}

// A Sink takes what a server says.
type Sink struct {
	// Line receives each line, possibly from several goroutines.
	Line func(line string)
	// Stderr is a child's standard error.
	Stderr io.Writer
	// Warn tells the user of trouble that no response can carry.
	Warn func(format string, args ...any)
}

// Open connects to one server. A child gets the process's signals, and ends as
// it sees fit. An endpoint's connection ends with ctx; if the cause has a method
// ExitCode, that is its exit code.
func Open(ctx context.Context, s Server, sink Sink) (Conn, error) {
	if deliver := sink.Line; s.Screen != nil {
		sink.Line = func(line string) {
			for _, screened := range s.Screen(line) {
				deliver(screened)
			}
		}
	}
	if len(s.Command) > 0 {
		return startChild(s, sink)
	}
	return newEndpoint(ctx, s, sink)
}
