package live

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/record/command"
	"github.com/agentgate/agentgate/gate/setting"
)

// proxyFlags are those that gate proxy and gate record --proxy share.
type proxyFlags struct {
	llm.Config
	pricesFile string
}

func (f *proxyFlags) addFlags(cmd *cobra.Command, rec *recording) {
	cli.AddSettings(cmd,
		rec.modeSetting("the proxy's mode: observe, dry-run or enforce (default observe)"),
		setting.Text("prices", "FILE", "what each model's tokens cost, for caps on spend", &f.pricesFile),
		setting.List("allow-path", "PATTERN", "let an unknown path through unread (repeatable)", &f.AllowedPaths),
		durationSetting("approval-wait", "keep a request open this long for its approval (default 4m)", &f.ApprovalWait))
}

func (f *proxyFlags) open(rec *recording) (front *llm.Front, err error) {
	if f.pricesFile != "" {
		if f.Prices, err = llm.ReadPrices(f.pricesFile); err != nil {
			return nil, err
		}
	}
	f.Options = rec.options()
	f.RulesFile = rec.config.Rules
	f.Warn = func(format string, args ...any) { cli.Stderr().Line("gate proxy: "+format, args...) }
	return llm.Open(f.Config)
}

func (f *proxyFlags) isSet() bool {
	return f.pricesFile != "" || f.AllowedPaths != nil || f.ApprovalWait != 0
}

// startFor starts the servers for a command that is about to be recorded, and returns their guard.
func (f *proxyFlags) startFor(argv []string, options *command.Options, rec *recording) (*guard.Guard, error) {
	rec.Run = options.Session
	front, err := f.open(rec)
	if err != nil {
		return nil, err
	}
	argv, env, err := front.ListenForCommand(argv)
	options.Proxy = &command.Proxy{Argv: argv, Env: env, Stop: func() (map[string]int, error) {
		err := front.Close()
		return front.Calls(), err
	}}
	if err != nil {
		return nil, errors.Join(cli.UsageError{Cause: err}, front.Close())
	}
	return front.Guard(), nil
}

func newProxy() *cobra.Command {
	var rec recording
	var flags proxyFlags
	var rewriting rewriteFlags
	var address, authFile string
	provider := "github-copilot"
	cmd := &cobra.Command{
		Use:     "proxy UPSTREAM [flags]",
		GroupID: cli.GroupRecord,
		Short:   "Stand between an agent and its model's API: record or enforce",
		Long: `Proxy prints its address. Give that to the agent as its base URL. It reads OpenAI's
Chat Completions and Responses, Anthropic's Messages and Gemini, and records
each prompt, tool call and result once.

  observe   forwards bytes unchanged
  dry-run   passes reads on, and ends the answer at any other call
  enforce   keeps what the rules refuse from the model, and from the agent

Each request's path is added to UPSTREAM.`,
		Example: `  gate proxy https://api.anthropic.com --mode enforce
  gate proxy http://127.0.0.1:11434 --listen 127.0.0.1:0 --rules pack:balanced`,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return cli.Usage("name one upstream, as in: gate proxy https://api.openai.com")
			}
			if authFile != "" {
				if flags.Auth, err = llm.ReadAuth(authFile, provider, keys.In(project.Root("."))); err != nil {
					return err
				}
			}
			if err := rewriting.apply(&flags.Config); err != nil {
				return err
			}
			front, err := flags.open(&rec)
			if err != nil {
				return err
			}
			stopped := cli.UntilSignal()
			url, err := front.Listen(address, args[0])
			if err != nil {
				return errors.Join(cli.UsageError{Cause: err}, front.Close())
			}
			cli.Stderr().Line("gate proxy: listening on %s", url)
			<-stopped.Done()
			return front.Close()
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8080", "loopback `ADDRESS` to listen on; port 0 takes a free one")
	cli.AddSettings(cmd,
		setting.Text("auth-file", "FILE", "the upstream's key, for clients that hold one from gate key", &authFile),
		setting.Text("auth-provider", "NAME", "whose key to take from that file (default github-copilot)", &provider))
	flags.addFlags(cmd, &rec)
	rewriting.addFlags(cmd)
	rec.addNames(cmd)
	rec.addFlags(cmd)
	return cmd
}
