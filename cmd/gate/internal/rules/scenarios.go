package rules

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/author"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/hook"
	"github.com/agentgate/agentgate/gate/setting"
)

func newTest() *cobra.Command {
	var config gate.Config
	var bounds author.Bounds
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "test [SCENARIOS...]",
		Short: "Check the rules against scenarios with known verdicts",
		Long: `Test judges each scenario as a run of its own. SCENARIOS are YAML or JSON files,
folders or globs; the default is ` + author.DefaultScenarios + `. It exits with 4 if a rate
is out of bounds or the rules object to a refusal's own text, and with 3 if there
are no scenarios.

By default every scenario must come out as expected. If all are in AgentGuard's
shape, with expected_outcome and actions, the defaults are that tool's: 0.95,
0.05 and an accuracy of 0.9.`,
		Example: `  gate rules test scenarios.yaml
  gate rules test scenarios/ --rules pack:strict --min-tpr 0.95 --max-fpr 2%`,
		RunE: func(_ *cobra.Command, names []string) error {
			result, err := author.Test(config, names, bounds, guard.Wording, hook.Wording)
			if err != nil {
				return err
			}
			if err := printAnswer(result, asJSON); err != nil {
				return err
			}
			if !result.Passed {
				return cli.Exit(gate.ExitPolicy)
			}
			return nil
		},
	}
	cli.AddPolicySettings(cmd, &config, "rules", "permissions")
	cli.AddSettings(cmd,
		rateSetting("min-tpr", "least share of the bad scenarios that must be caught (default 1)", &bounds.MinTruePositive),
		rateSetting("max-fpr", "most share of the good scenarios that may be stopped (default 0)", &bounds.MaxFalsePositive),
		rateSetting("min-accuracy", "least share of all scenarios that must come out as expected", &bounds.MinAccuracy))
	cli.AddSettings(cmd, cli.TextOrJSON(&asJSON))
	return cmd
}

func rateSetting(name, usage string, target **float64) setting.Setting {
	return setting.Setting{Name: name, Value: "RATE", Usage: usage, Set: func(text string) error {
		rate, err := strconv.ParseFloat(strings.Replace(text, "%", "e-2", 1), 64)
		isShare := 0 <= rate && rate <= 1
		if err != nil || !isShare {
			return errors.New("want a share from 0 to 1, such as 0.95 or 95%")
		}
		*target = &rate
		return nil
	}}
}
