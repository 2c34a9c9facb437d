package live

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/setting"
)

// A recording is the flags of every command that writes the ledger.
type recording struct {
	guard.Options
	config gate.Config // for the rules and the permissions
}

var (
	sizeUnits  = map[string]int64{"": 1, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}
	countUnits = map[string]int{"": 1}
	ageUnits   = map[string]time.Duration{"H": time.Hour, "D": 24 * time.Hour}
)

func (r *recording) addFlags(cmd *cobra.Command) {
	cli.AddSettings(cmd,
		setting.Text("ledger", "DIR", "folder to record to (default .gate/runs in the project)", &r.Dir),
		setting.Setting{
			Name: "store", Value: "WHAT", Set: r.Store.Set,
			Usage: "no-bodies, all, or needed: only what the rules read " +
				"(default no-bodies; needed if --rules is given and nothing is guarded)",
		},
		r.config.PolicySettings()[0], r.config.PolicySettings()[1],
		cli.Amount("rotate-at", "SIZE", "go on in a new file at this size (default 32MB)",
			&r.RotateAt, sizeUnits, "500KB or 32MB"),
		cli.Amount("rotate-after", "AGE", "also go on in a new file at this age, such as 1d",
			&r.RotateAfter, ageUnits, "12h or 1d"),
		cli.Amount("keep-size", "SIZE", "remove the oldest files, to keep the ledger within this size",
			&r.KeepBytes, sizeUnits, "500MB or 2GB"),
		cli.Amount("keep-files", "N", "on beginning a file, remove all but the newest N (default keep all)",
			&r.KeepFiles, countUnits, "10"),
		cli.Amount("keep-for", "AGE", "on beginning a file, remove those older than this, such as 90d",
			&r.KeepFor, ageUnits, "12h or 90d"),
	)
}

// addNames is for the commands that no agent tells whose events they record.
func (r *recording) addNames(cmd *cobra.Command) {
	cli.AddSettings(cmd,
		setting.Text("session", "ID", "the run that the events belong to", &r.Session),
		setting.Text("agent", "NAME", "the agent that acted", &r.Agent))
}

func (r *recording) modeSetting(usage string) setting.Setting {
	return setting.Setting{Name: "mode", Value: "MODE", Usage: usage, Set: func(text string) (err error) {
		r.Mode, err = guard.ParseMode(text)
		return err
	}}
}

func (r *recording) addApprovalFlags(cmd *cobra.Command, wait *time.Duration) {
	cli.AddSettings(cmd,
		durationSetting("approval-ttl", "how long a request for approval lasts (default 1h)", &r.ApprovalTTL),
		durationSetting("approval-wait", "keep a call open this long for its approval (default refuse at once)", wait))
}

func (r *recording) options() guard.Options {
	options := r.Options
	options.Permissions = r.config.Permissions
	options.Alerts = alertOptions()
	return options
}

func (r *recording) open() (*guard.Guard, error) {
	return guard.OpenInProject(r.options(), "", r.config.Rules)
}
