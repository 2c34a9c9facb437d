package liveagent

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

// A Server is a program that listens in the world's network.
type Server struct {
	// URL is the first address on this machine that it printed.
	URL string
	PID int
	// Stop asks it to end, waits for that, and returns all that it printed. The test's end does so too.
	Stop func() string
}

var localURL = regexp.MustCompile(`(http://(?:127\.0\.0\.1|localhost):\d+)\D`)

// StartServer runs a command until it has printed its address, and leaves it running.
func (w *World) StartServer(c Command) Server {
	w.t.Helper()
	output, err := os.Create(filepath.Join(w.t.TempDir(), "output"))
	w.must(err)
	cmd := exec.Command("/usr/bin/env", c.Words...)
	cmd.Dir = w.Path(c.Dir)
	cmd.Env = slices.Concat(w.Env, c.Env)
	cmd.Stdout = output
	cmd.Stderr = output
	w.must(w.network.within(cmd.Start))
	w.must(output.Close())
	running, ended := context.WithTimeout(context.Background(), maxRunTime)
	var process sync.WaitGroup
	process.Go(func() {
		_ = cmd.Wait() // a signal ends it
		ended()
	})

	printed := func() string { return string(testkit.ReadFile(w.t, output.Name())) }
	server := Server{PID: cmd.Process.Pid, Stop: func() string {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		process.Wait()
		return printed()
	}}
	w.t.Cleanup(func() { server.Stop() })
	for running.Err() == nil {
		if match := localURL.FindStringSubmatch(printed()); match != nil {
			server.URL = match[1]
			return server
		}
		time.Sleep(10 * time.Millisecond)
	}
	w.t.Fatalf("%q printed no address:\n%s", c.Words, printed())
	return server
}

// Client reaches the servers in the world's network, by their ports.
func (w *World) Client() *http.Client {
	transport := &http.Transport{DisableCompression: true}
	transport.DialContext = func(_ context.Context, _, address string) (conn net.Conn, err error) {
		_, port, _ := net.SplitHostPort(address) // a name would be looked up on another thread
		err = w.network.within(func() (err error) {
			conn, err = net.Dial("tcp", "127.0.0.1:"+port)
			return err
		})
		return conn, err
	}
	w.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}
