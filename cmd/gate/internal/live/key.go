package live

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/author"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/mcp/team"
	"github.com/agentgate/agentgate/gate/setting"
)

func newKey() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "key",
		GroupID: cli.GroupRecord,
		Short:   `Give each agent a key for "gate mcp --listen"`,
		Long: `An agent sends its key as a bearer token. Only the digest is stored, in .gate/keys;
the proxy does not start if git tracks that. A key_hash in an okgate.yaml works
until its agent gets a key or is revoked here.

Revoking ends the agent's sessions. A call that waits for approval does not run,
and one that a server already has is not recalled.`,
		Example: "  gate key create support --allow 'get_*' --tool-calls 200",
	}
	cmd.AddCommand(newKeyCreate(), newKeyRotate(), newKeyRevoke(), newKeyList())
	return cmd
}

// projectFlags adds the flags that say which proxy's project is meant.
func projectFlags(cmd *cobra.Command) *proxy.Config {
	var c proxy.Config
	cli.AddSettings(cmd,
		setting.Text("rules", "FILE", "the rules that the proxy is given (default the project's)", &c.RulesFile),
		setting.Text("config", "FILE", "the okgate.yaml that the proxy is given (default the project's)", &c.OkgateFile))
	return &c
}

func newKeyCreate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create AGENT [flags]",
		Short: "Print a new key, once, and write the agent's limits into the rules",
		Long: `Create prints the key on standard output, and keeps only its digest. An earlier
key of the agent stops working. With any of the limits, it replaces the agent's
item under "agents" in the rules; commit that, so that a check goes by it too.
Such a key opens no session under rules that do not list its agent.

In the patterns, all resources are the tool resources/read, and all prompts
prompts/get. The proxy's own --mode dry-run holds for every agent. In an
okgate.yaml, each cap takes the place of the file's own.`,
		Example: "  gate key create support --allow 'get_*' --allow send_reply --emails 20 --per day",
		Args:    cobra.ExactArgs(1),
	}
	var scope author.Scope
	limits := []setting.Setting{
		setting.List("allow", "PATTERN", "the only tools that it may call (repeatable)", &scope.Allow),
		setting.List("deny", "PATTERN", "tools that it may not call (repeatable)", &scope.Deny),
		setting.List("upstream", "NAME", "the only servers that it gets (repeatable)", &scope.Upstreams),
		cli.OneOf("mode", "MODE", "dry-run or enforce (default the proxy's, or enforce if that observes)",
			func(mode string) { scope.Mode = mode }, "dry-run", "enforce"),
		capSetting(&scope, "tool-calls", "tool_calls", "the most calls"),
		capSetting(&scope, "writes", "writes", "the most calls that are not reads"),
		capSetting(&scope, "deletes", "deletes", "the most deletions"),
		capSetting(&scope, "emails", "emails", "the most messages"),
		capSetting(&scope, "spend", "spend_usd", "the most to spend, by the prices in the rules"),
		setting.Either("per", "run", "day", "what the caps hold for (default run)", &scope.PerDay),
	}
	for _, limit := range limits {
		limit.FlagOnly = true // GATE_MODE is meant for the proxy
		cli.AddSettings(cmd, limit)
	}
	c := projectFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		issued, err := team.CreateKey(*c, args[0], scope)
		if err != nil {
			return err
		}
		return printKey(cmd, args[0], issued)
	}
	return cmd
}

func capSetting(scope *author.Scope, flag, counter, usage string) setting.Setting {
	return setting.Setting{Name: flag, Value: "N", Usage: usage, Set: func(text string) error {
		if !regexp.MustCompile(`^(0|[1-9]\d{0,8})(\.\d{1,6})?$`).MatchString(text) {
			return fmt.Errorf("write it as a number, such as --%s 25", flag)
		}
		if scope.Caps == nil {
			scope.Caps = map[string]string{}
		}
		scope.Caps[counter] = text
		return nil
	}}
}

// printKey leaves standard output to the key, which is the one secret that is not redacted.
func printKey(cmd *cobra.Command, agent string, issued team.Issued) error {
	p := cli.Stderr()
	if issued.RulesFile != "" {
		p.Line("Wrote the limits of %s into %s.", agent, issued.RulesFile)
	}
	if issued.Replaces {
		p.Line("The earlier key of %s no longer works.", agent)
	}
	p.Line("This key is not shown again. Have %s send it as a bearer token.", agent)
	_, err := fmt.Fprintln(cmd.OutOrStdout(), issued.Secret)
	return err
}

func newKeyRotate() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rotate AGENT",
		Short:   "Print a new key in the place of the agent's; its limits stay",
		Example: "  gate key rotate support",
		Args:    cobra.ExactArgs(1),
	}
	c := projectFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		issued, err := team.RotateKey(*c, args[0])
		if err != nil {
			return err
		}
		return printKey(cmd, args[0], issued)
	}
	return cmd
}

func newKeyRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke AGENT",
		Short:   "End the agent's key at once, in its open sessions too",
		Example: "  gate key revoke support",
		Args:    cobra.ExactArgs(1),
	}
	c := projectFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := c.Keys().Revoke(args[0]); err != nil {
			return err
		}
		p := cli.Stdout()
		p.Line("The key of %s no longer works.", args[0])
		return p.Err()
	}
	return cmd
}

func newKeyList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the agents that have a key",
		Example: "  gate key list",
		Args:    cobra.NoArgs,
	}
	var format string
	cli.AddSettings(cmd, cli.DocumentFormat(&format))
	c := projectFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		d, err := team.Keys(*c)
		if err != nil {
			return err
		}
		return cli.PrintDocument(d, format)
	}
	return cmd
}
