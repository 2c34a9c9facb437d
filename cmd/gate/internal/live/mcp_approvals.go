package live

import (
	"cmp"
	"os/user"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/redact"
)

// approvalsOf adds --ledger, and returns a function that opens its approvals.
func approvalsOf(cmd *cobra.Command) func() (guard.Approvals, error) {
	dir := cmd.Flags().String("ledger", "", "the proxy's ledger `DIR` (default .gate/runs in the project)")
	return func() (guard.Approvals, error) {
		g, err := guard.Open(guard.Options{Dir: *dir})
		if err != nil {
			return guard.Approvals{}, err
		}
		return g.Approvals(), nil
	}
}

func newMCPApprovals() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List the calls that wait for approval",
		Long: `An approval is for one call: one session, server and tool, with exactly these
arguments in any key order. It is used up when the call is let through, and not
by a cap, a loop or the kill switch.

Arguments are stored redacted. Of a card or an account you see the last four
characters, so pin the accounts that may be paid in the rules.

A session is one run of the proxy, unless --session names it. Without a name,
requests and decisions pass to the first proxy that gets the same call and was
started in the same folder, with the same --agent and the same command, or URL
and headers. Variables that a server inherits are not compared, so give servers
that differ only in those different names.`,
		Example: "  gate mcp approvals",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object a line")
	open := approvalsOf(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		approvals, err := open()
		if err != nil {
			return err
		}
		list, err := approvals.List()
		if err != nil {
			return err
		}
		p := cli.Stdout()
		if len(list) == 0 && !*asJSON {
			p.Line("No call waits for approval.")
		}
		for _, a := range list {
			if !*asJSON {
				printApproval(p, a)
				continue
			}
			line, err := json.Marshal(a, jsontext.AllowInvalidUTF8(true))
			if err == nil {
				_, err = cmd.OutOrStdout().Write(append(redact.InertJSON(nil, line), '\n'))
			}
			if err != nil {
				return err
			}
		}
		return p.Err()
	}
	return cmd
}

// printApproval shows the arguments whole: a person must see all that they approve.
func printApproval(p *terminal.Printer, a *guard.Approval) {
	if a.Server == "" {
		p.Line("%s  %s  %s", a.ID, a.Status, a.Tool)
	} else {
		p.Line("%s  %s  %s on %s", a.ID, a.Status, a.Tool, a.Server)
	}
	p.Line("  arguments: %s", a.Args)
	for _, number := range a.Numbers {
		p.Line("  redacted: %s", number)
	}
	for _, reason := range a.Reasons {
		p.Line("  why: %s", reason)
	}
	if a.Status == guard.Denied {
		p.Line("  denied by: %s", strings.Join(a.By, ", "))
	} else if len(a.By) > 0 || a.Needs > 1 {
		p.Line("  approved by %d of %d: %s", len(a.By), a.Needs, cmp.Or(strings.Join(a.By, ", "), "nobody yet"))
	}
	p.Line("  session %s, expires in %v", a.Session, time.Until(a.Expires).Round(time.Second))
}

func newMCPApprove() *cobra.Command {
	return newMCPDecision("approve", "Let one waiting call through, once", guard.Approvals.Approve)
}

func newMCPDeny() *cobra.Command {
	return newMCPDecision("deny", "Refuse a waiting call until its request expires", guard.Approvals.Deny)
}

type approvalDecision func(_ guard.Approvals, id, by, note string) (*guard.Approval, error)

func newMCPDecision(verb, short string, decide approvalDecision) *cobra.Command {
	cmd := &cobra.Command{
		Use:     verb + " ID",
		Short:   short,
		Example: "  gate mcp " + verb + " apr_3f9c2a71d0be --note 'checked with the customer'",
		Args:    cobra.ExactArgs(1),
	}
	by := cmd.Flags().String("by", "", "`NAME` of who decides (default your user name)")
	note := cmd.Flags().String("note", "", "`TEXT` to keep with the decision; the agent reads that of a denial")
	open := approvalsOf(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		*by = strings.TrimSpace(*by)
		if *by == "" {
			me, err := user.Current()
			if err != nil {
				return cli.Usage("cannot tell who you are; give --by NAME")
			}
			*by = me.Username
		}
		approvals, err := open()
		if err != nil {
			return err
		}
		a, err := decide(approvals, args[0], *by, *note)
		if err != nil {
			return err
		}
		p := cli.Stdout()
		printApproval(p, a)
		return p.Err()
	}
	return cmd
}
