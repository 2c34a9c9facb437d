package live

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/policy/event"
)

func newAdd() *cobra.Command {
	var rec recording
	var given event.Event
	var params, text string
	cmd := &cobra.Command{
		Use:     "add [TOOL | EVENT]",
		GroupID: cli.GroupRecord,
		Short:   "Append an event to the ledger, from any language",
		Long: `Add records a call of TOOL, or an EVENT given as JSON. With neither, it reads
events from standard input. Once it has exited with 0, they are in the ledger.

It prints each call's id. Add a call before it runs, and its result after.`,
		Example: `  id=$(gate add payments.send --params '{"amount": 120}')
  gate add --kind result --id "$id" --outcome ran
  gate add --kind checkpoint reviewed
  echo '{"tool": "mail.send", "params": {"to": "a@example.com"}}' | gate add`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			events, err := eventsToAdd(strings.TrimSpace(strings.Join(args, "")), given, params, text)
			if err != nil {
				return err
			}
			if err := fillIn(events, given); err != nil {
				return err
			}
			g, err := rec.open()
			if err != nil {
				return err
			}
			if err := g.Add(events...); err != nil {
				return err
			}
			for _, e := range events {
				if e.Kind == event.ToolCall {
					_ = cli.PrintWithNumbers(e.ID) // it is in the ledger, whoever reads this
				}
			}
			return nil
		},
	}
	cli.AddSettings(cmd,
		setting.Text("params", "JSON", "the call's arguments, as an object (default unknown)", &params),
		setting.Text("id", "ID", "the call's id (default a new one)", &given.ID),
		cli.OneOf("outcome", "WORD", "ran, failed, denied or faked",
			func(o event.Outcome) { given.Outcome = o }, event.Outcomes()...),
		cli.OneOf("kind", "KIND",
			"if not a call: result, prompt, response, checkpoint, intent, decision, retry, error or recovery",
			func(k event.Kind) { given.Kind = k }, ledger.AddedKinds()...),
		setting.Text("text", "TEXT", "the text of what is no call", &text),
		approvedBy(&given))
	rec.addNames(cmd)
	rec.addFlags(cmd)
	return cmd
}

// approvedBy has no variable, which would approve every call of a script.
func approvedBy(e *event.Event) setting.Setting {
	return setting.Setting{
		Name: "approved-by", Value: "NAME", Many: true, FlagOnly: true,
		Usage: "a person who approved the call before it ran; repeat it for several",
		Set: func(name string) error {
			if strings.TrimSpace(name) == "" {
				return errors.New("give the person's name")
			}
			e.ApprovedBy = append(e.ApprovedBy, strings.TrimSpace(name))
			return nil
		},
	}
}

func eventsToAdd(arg string, e event.Event, params, text string) ([]event.Event, error) {
	byFlags := e.Kind != event.ToolCall || params != "" || text != ""
	switch isJSON := strings.HasPrefix(arg, "{"); {
	case isJSON && !byFlags:
		return ledger.ParseEvents("the argument", strings.NewReader(arg))
	case (arg == "" || arg == "-") && !byFlags && !cli.IsTerminal(os.Stdin):
		return ledger.ParseEvents("standard input", os.Stdin)
	case isJSON || arg == "-" || arg == "" && e.Kind == event.ToolCall:
		return nil, cli.Usage("give the tool's name with --params, or a whole event as JSON")
	case text != "" && (params != "" || e.Kind == event.ToolCall):
		return nil, cli.Usage("--text goes with --kind, and --params with a call")
	case text != "":
		e.Args = event.TextArgs(text)
	case params != "":
		e.Args = event.ParseArgs(params)
		if e.Args.JSON == "" || e.Args.Partial {
			return nil, cli.Usage(`--params must be a JSON object with distinct keys, such as '{"amount": 120}'`)
		}
	}
	e.Tool = arg
	return []event.Event{e}, nil
}

// fillIn gives the events what the flags say, and each call an id and a folder.
func fillIn(events []event.Event, given event.Event) error {
	cwd, _ := os.Getwd() // optional
	for i := range events {
		e := &events[i]
		e.ID = cmp.Or(e.ID, given.ID)
		e.Outcome = cmp.Or(e.Outcome, given.Outcome)
		if e.ApprovedBy == nil {
			e.ApprovedBy = given.ApprovedBy
		}
		switch {
		case e.ApprovedBy != nil && e.Kind != event.ToolCall && e.Kind != event.Result:
			return cli.Usage("only a call or its result can be approved, and this is a %s", e.Kind)
		case e.Kind == "error" && e.ID != "":
			e.Outcome = cmp.Or(e.Outcome, event.Failed)
		case e.Kind == event.Result && e.ID == "":
			return cli.Usage(`a result needs the id of its call: give --id, or "external_id"`)
		case e.Kind == event.ToolCall:
			e.ID = cmp.Or(e.ID, guard.NewID())
			e.Cwd = cmp.Or(e.Cwd, cwd)
		}
	}
	return nil
}
