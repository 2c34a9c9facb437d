package dashboard

import (
	"net/http"
	"slices"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/view"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	stepsPerPage  = 200
	writesPerPage = 50
	// receiptRows to a table fill a page, which is drawn again whenever the run grows.
	receiptRows = 1000
)

// A runHead stands above each of a run's pages.
type runHead struct {
	runRow
	Receipt  *history.Receipt
	Findings []*policy.Finding
	Input    *gate.Stage
	Chain    *gate.Stage
	Damage   *gate.Stage
	// Tone is the class that colours the head.
	Tone string

	run *history.Run
}

var adviceTones = map[history.Level]string{
	history.Hold: "refused", history.Careful: "approval", history.Routine: "pass",
}

type runContent struct {
	*runHead
	Tab      string
	Sections []document.Section
	// Words and Verdict filter a timeline.
	Words   string
	Verdict menu
	Pager   pager
}

func (v *visit) findRun(name string) (*history.IndexedRun, error) {
	if err := v.awaitIndex(); err != nil {
		return nil, err
	}
	if run := v.index.Find(name); run != nil {
		return run, nil
	}
	text := redact.Sprintf("There is no run %q, or several start so. Retention may have removed it.", name)
	return nil, &failure{status: http.StatusNotFound, text: text}
}

// openRun reads the run that a wildcard of the path names.
func (v *visit) openRun(wildcard string) (*runHead, error) {
	indexed, err := v.findRun(v.request.PathValue(wildcard))
	if err != nil {
		return nil, err
	}
	run, err := v.records.load(v.request.Context(), v.index, indexed)
	if err != nil {
		return nil, err
	}
	receipt := run.Receipt()
	stages := &run.Checked().Stages
	return &runHead{
		runRow: newRunRow(indexed), Receipt: receipt, Findings: run.Findings(),
		Input: &stages.Input, Chain: &stages.Chain, Damage: run.Damage(),
		Tone: adviceTones[receipt.Recommendation.Level], run: run,
	}, nil
}

func drawRun(v *visit, content runContent) error {
	return draw(v, "run.html", v.frame("runs", redact.Sprintf("%s: %s", content.Tab, content.Title.Clip(60))), content)
}

func showReceipt(v *visit) error {
	head, err := v.openRun("run")
	if err != nil {
		return err
	}
	// What needs a look comes first, under the advice.
	sections := slices.Concat(view.ReviewSections(head.Receipt, receiptRows), view.DoneSections(head.Receipt, receiptRows))
	return drawRun(v, runContent{runHead: head, Tab: "Receipt", Sections: sections})
}

func showWrites(v *visit) error {
	head, err := v.openRun("run")
	if err != nil {
		return err
	}
	content := runContent{runHead: head, Tab: "Writes"}
	if writes := head.run.Writes(); len(writes) > 0 {
		summary, diffs := view.Writes(writes)
		diffs, content.Pager = paginate(diffs, writesPerPage, v.request.URL.Query())
		content.Sections = slices.Concat(summary, diffs)
	}
	return drawRun(v, content)
}

func showFindings(v *visit) error {
	head, err := v.openRun("run")
	if err != nil {
		return err
	}
	return drawRun(v, runContent{runHead: head, Tab: "Findings"})
}

func showTimeline(v *visit) error {
	query := v.request.URL.Query()
	filter, err := filterOf(query, "verdict")
	if err != nil {
		return err
	}
	head, err := v.openRun("run")
	if err != nil {
		return err
	}
	steps, pager := paginate(head.run.Narrow(filter).StepsWith(query.Get("q")), stepsPerPage, query)
	timeline := view.Timeline(steps)
	timeline.Title = redact.Text{} // the tab says it
	return drawRun(v, runContent{
		runHead: head, Tab: "Timeline", Sections: []document.Section{timeline}, Pager: pager,
		Words: query.Get("q"), Verdict: verdictMenu(query, choice{Value: "pass", Label: "pass"}),
	})
}

func showRecord(v *visit) error {
	head, err := v.openRun("run")
	if err != nil {
		return err
	}
	return drawRun(v, runContent{runHead: head, Tab: "Record", Sections: view.Record(head.run)})
}

type comparisonContent struct {
	A, B     *runHead
	Sections []document.Section
}

func showComparison(v *visit) error {
	a, err := v.openRun("run")
	if err != nil {
		return err
	}
	b, err := v.openRun("other")
	if err != nil {
		return err
	}
	content := comparisonContent{A: a, B: b, Sections: view.Comparison(history.Compare(a.run, b.run)).Sections}
	return draw(v, "comparison.html", v.frame("runs", redact.Const("Two runs compared")), content)
}
