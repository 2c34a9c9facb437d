package live

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/mcp/listen"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/gate/trust"
)

// mcpFlags are the flags of gate mcp.
type mcpFlags struct {
	proxy.Config
	recording   recording
	server, url string
	headers     []string
	listen      string
}

func newMCP() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use:     "mcp [flags] -- SERVER [ARG...]",
		GroupID: cli.GroupRecord,
		Short:   "Stand between an MCP client and its servers: record, dry-run or enforce",
		Long: `Give this command to the MCP client in place of the server's own. It records
each tool call in the ledger before the server sees it.

  observe   forwards bytes unchanged
  dry-run   passes reads through, and fakes every other call
  enforce   applies the rules, and fakes only the tools that they choose

The server is a command after --, a streamable HTTP endpoint (--url), or the
upstreams of an okgate.yaml. The rules and gate.lock are read once a session.

A command inherits the environment, but for the addresses of alerts, and gets
the proxy's signals. Its exit code is the proxy's: 128 plus the signal that ended
it, or 127 if it is missing. With --url, cut streams are resumed and an expired
session is renewed, but a call that may have run is never sent again, and no
redirect to another origin is followed. Of several servers, the others go on if
one ends. A message can be 512 MiB, and takes several times that in memory.

A call that the server interrupts to ask for input is judged once. One that
becomes a task gets the task's outcome, or none if that is cancelled. Enforce
passes on, unjudged, a method that no revision defines.

With --listen, each MCP session gets servers of its own. An agent can have 32, and
one that is idle for 30 minutes ends; a run ends 30 minutes after its last session.
Clients without sessions share one for each key. A request can be 64 MiB, and a
cut stream is not resumed. Only GET /health needs no key.`,
		Example: `  gate mcp -- npx -y @modelcontextprotocol/server-filesystem .
  gate mcp --mode dry-run --url https://crm.example/mcp --header Authorization=CRM_AUTH
  gate mcp --config okgate.yaml --listen 127.0.0.1:8788`,
		Args:                       serverAfterDash,
		SuggestionsMinimumDistance: 2,
		RunE:                       func(_ *cobra.Command, command []string) error { return f.run(command) },
	}
	cli.AddSettings(cmd, f.recording.modeSetting("observe, dry-run or enforce (default observe, or the okgate.yaml's)"))
	f.addServerFlags(cmd)
	address := setting.Text("listen", "ADDRESS",
		"serve agents that have keys over HTTP, at this loopback address; port 0 takes a free one", &f.listen)
	address.FlagOnly = true // the variable is meant for a command that always listens
	cli.AddSettings(cmd, address)
	flags := cmd.Flags()
	flags.StringVar(&f.recording.Session, "session", "",
		"`NAME` under which caps and approvals carry over a restart (default a new session)")
	flags.StringVar(&f.recording.Agent, "agent", "", "`NAME` of the agent, for the ledger and its rules (default mcp)")
	f.recording.addApprovalFlags(cmd, &f.ApprovalWait)
	f.recording.addFlags(cmd)
	cmd.AddCommand(newMCPApprovals(), newMCPApprove(), newMCPDeny(), newMCPKill(), newMCPResume())
	cmd.AddCommand(newMCPStatus(), newMCPTools())
	return cmd
}

func serverAfterDash(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return cli.Usage("unknown command %q; did you mean %q?", args[0], near[0])
	}
	return cli.Usage("put -- before the server's command, as in: %s -- %s", cmd.CommandPath(), args[0])
}

func (f *mcpFlags) addServerFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.server, "server", "", "the server's `NAME` in the ledger (default its program or host)")
	flags.StringVar(&f.url, "url", "", "`URL` of a streamable HTTP server")
	flags.StringArrayVar(&f.headers, "header", nil,
		"send a header whose value is in a variable: `NAME=VARIABLE` (repeatable)")
	flags.StringVar(&f.OkgateFile, "config", "",
		"okgate.yaml `FILE` with servers, mode and rules (default the project's, if no server is named)")
}

func durationSetting(name, help string, target *time.Duration) setting.Setting {
	units := map[string]time.Duration{"S": time.Second, "M": time.Minute, "H": time.Hour}
	return cli.Amount(name, "TIME", help, target, units, "90s, 10m or 2h")
}

// settle makes the flags the proxy's settings.
func (f *mcpFlags) settle(command []string) error {
	switch {
	case len(command) > 0 && f.url != "":
		return cli.Usage("give a command or --url, not both; an okgate.yaml can list several servers")
	case len(f.headers) > 0 && f.url == "":
		return cli.Usage("--header needs --url")
	case len(command) > 0:
		f.Servers = []proxy.Server{proxy.CommandServer(f.server, command)}
	case f.url != "":
		server, err := proxy.URLServer(f.server, f.url, f.headers)
		if err != nil {
			return cli.UsageError{Cause: err}
		}
		f.Servers = []proxy.Server{server}
	}
	f.Options = f.recording.options()
	f.RulesFile = f.recording.config.Rules
	f.Stderr = os.Stderr
	f.Warn = func(format string, args ...any) { cli.Stderr().Line("gate mcp: "+format, args...) }
	return nil
}

func (f *mcpFlags) run(command []string) error {
	if err := f.settle(command); err != nil {
		return err
	}
	if f.listen != "" {
		return f.explain(f.serve())
	}
	code, err := proxy.Run(cli.UntilSignal(), f.Config, os.Stdin, os.Stdout)
	return cmp.Or[error](f.explain(err), cli.Exit(code))
}

func (f *mcpFlags) serve() error {
	stopped := cli.UntilSignal()
	server, err := listen.Start(f.listen, f.Config)
	if err != nil {
		return err
	}
	f.Warn("listening on %s", server.URL)
	<-stopped.Done()
	server.Stop()
	return nil
}

// explain gives the proxy's errors their exit codes.
func (f *mcpFlags) explain(err error) error {
	if start, ok := errors.AsType[*proxy.StartError](err); ok {
		f.Warn("%v", start)
		return cli.Exit(start.ExitCode())
	}
	if _, isRefused := errors.AsType[*trust.Refusal](err); isRefused {
		f.Warn("%v", err)
		return cli.Exit(gate.ExitPolicy)
	}
	if errors.Is(err, proxy.ErrNoServer) {
		return cli.UsageError{Cause: err}
	}
	return err
}
