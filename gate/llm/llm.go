// Package llm is the proxy between an agent and its model's API.
//
// Start with [Open], then [Front.Listen] for each upstream. The front gives the guard each
// prompt, call and result once, though every request replays them. In a mode that guards, what
// the rules refuse neither leaves for the model nor reaches the agent. All else is forwarded
// byte for byte, unless compaction or routing is asked for.
//
// It sees what a model asks for, and not what the agent then does.
package llm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/llm/internal/conversation"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/routing"
)

const (
	// maxBodyBytes bounds a request, and an answer that is not a stream.
	maxBodyBytes = 64 << 20
	// maxEventBytes bounds one event of a stream, and maxStreamBytes all of them.
	maxEventBytes  = 32 << 20
	maxStreamBytes = 256 << 20

	// maxPastBytes is about how much of the ledger is searched for a conversation that an earlier proxy began.
	maxPastBytes = 32 << 20

	// defaultApprovalWait is less than Node waits for an answer's headers.
	defaultApprovalWait = 4 * time.Minute
)

// Config says how to record and guard.
type Config struct {
	// Session, if set, yields only to X-Gate-Session. Run is the session of the conversations that have no name.
	guard.Options
	// RulesFile names the rules, if they are not the project's.
	RulesFile string
	// ApprovalWait is how long a request stays open for a person's decision.
	ApprovalWait time.Duration
	Prices       Prices
	// Auth, if set, gives the upstream's key to clients that hold ours.
	Auth *Auth
	// AllowedPaths are patterns of the unknown paths that may be sent a body, unread.
	AllowedPaths []string
	// Compaction and Routing, if set, may change each request for a model's answer.
	Compaction *Compaction
	Routing    *routing.Table
	// Warn gets one line for each refusal, request for approval and failure. It must redact.
	Warn func(format string, args ...any)
}

// A Front is the guard and the conversations that its servers share.
type Front struct {
	config    Config
	guard     *guard.Guard
	transport *http.Transport
	rewriters
	// project and workdir are where the agent is taken to work.
	project, workdir string

	servers   []*web.Server
	exchanges sync.WaitGroup
	// pastCalls are those that the ledger had when they were first needed.
	pastCalls func() map[string]guard.PastCall

	mutex sync.Mutex
	// trackers are by agent, since one's verdicts may not hold for another.
	trackers map[string]*conversation.Tracker
	// calls has the number in each session, and is only kept for a recorded command.
	calls map[string]int
}

// Open loads the rules and opens the ledger.
func Open(config Config) (*Front, error) {
	config.Kill = config.Kill.With(guard.NewKillSwitch(project.Root("."))).
		With(guard.NewKillSwitch(project.Root(cmp.Or(config.Dir, "."))))
	config.ApprovalWait = cmp.Or(config.ApprovalWait, defaultApprovalWait)
	g, err := guard.OpenInProject(config.Options, "", config.RulesFile)
	if err != nil {
		return nil, err
	}
	f := &Front{config: config, guard: g, transport: web.NewTransport()}
	f.trackers = map[string]*conversation.Tracker{}
	f.calls = map[string]int{}
	f.pastCalls = sync.OnceValue(func() map[string]guard.PastCall { return g.RecentCalls(maxPastBytes) })
	f.workdir, _ = os.Getwd() // optional
	f.project = project.Root(f.workdir)
	if config.Mode.Guards() && !g.Rules().Judges(event.Prompt) && !g.Rules().Judges(event.Result) {
		config.Warn("these rules judge no prompt or result; to keep secrets from the model, extend pack:permissive")
	}
	if err := g.Repair(); err != nil { // which proves that the ledger can be written
		return nil, err
	}
	return f, f.openRewriters()
}

// Guard is the one that the front records with.
func (f *Front) Guard() *guard.Guard { return f.guard }

// Calls counts the tool calls of a recorded command, by their session.
func (f *Front) Calls() map[string]int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return maps.Clone(f.calls)
}

func (f *Front) countCall(session string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.config.Run != "" {
		f.calls[session]++
	}
}

func (f *Front) trackerOf(agent string) *conversation.Tracker {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.trackers[agent] == nil {
		f.trackers[agent] = conversation.NewTracker()
	}
	return f.trackers[agent]
}

// Listen forwards to upstream what comes to a loopback address, until [Front.Close].
// It returns the server's URL.
func (f *Front) Listen(address, upstream string) (string, error) {
	target, err := parseUpstream(upstream)
	if err != nil {
		return "", err
	}
	options := web.ServerOptions{Address: address, Refused: func(err error) { f.config.Warn("turned away: %v", err) }}
	server, err := web.Listen(options, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.exchanges.Add(1)
		defer f.exchanges.Done()
		newExchange(f, target, w, r).serve()
	}))
	if err != nil {
		return "", err
	}
	f.servers = append(f.servers, server)
	return server.URL, nil
}

// Close lets the requests under way finish for a while, and puts the ledger on the disk.
func (f *Front) Close() error {
	for _, server := range f.servers {
		server.Stop()
	}
	f.exchanges.Wait()
	f.transport.CloseIdleConnections()
	return f.guard.Flush()
}

// parseUpstream never repeats the address, which may hold a key.
func parseUpstream(address string) (*url.URL, error) {
	target, err := url.Parse(address)
	switch {
	case err != nil || target.Host == "" || !slices.Contains([]string{"http", "https"}, target.Scheme):
		return nil, errors.New("the upstream is not a URL; give one such as https://api.openai.com")
	case target.User != nil:
		return nil, fmt.Errorf("the URL of %s has a user name; leave the key to the client, or to --auth-file", target.Host)
	}
	return target, nil
}
