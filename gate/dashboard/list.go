package dashboard

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	runsPerPage  = 50
	maxGoalBytes = 160
	// activeFor is how long after its last step a run is marked as active.
	activeFor = 2 * time.Minute
)

type listContent struct {
	Query url.Values
	Menus []menu
	// Mistake says what is wrong with the filters.
	Mistake redact.Text
	// Against is the run that another is being chosen for, or nil.
	Against *runRow

	// IsReading means that the records have not been read yet, and any rows are the saved ones.
	IsReading, IsFiltered bool
	// IsPartial means that they are only the newest.
	IsPartial bool
	Damage    *gate.Stage
	All       int
	Rows      []runRow
	Pager     pager
}

type runRow struct {
	*history.IndexedRun
	Title    redact.Text
	Match    history.Excerpt
	Duration time.Duration
	IsActive bool
}

func newRunRow(run *history.IndexedRun) runRow {
	return runRow{
		IndexedRun: run,
		Title:      cmp.Or(run.Goal, run.Name).OneLine().Clip(maxGoalBytes),
		Duration:   run.End.Sub(run.Start).Round(time.Second),
		IsActive:   time.Since(run.End).Abs() < activeFor,
	}
}

func showRuns(v *visit) error {
	query := v.request.URL.Query()
	search, mistake := searchOf(query)
	isSet := func(name string) bool { return query.Get(name) != "" }
	isFiltered := slices.ContainsFunc([]string{"q", "verdict", "risk", "agent", "since", "until"}, isSet)
	if search.Words != "" || (isFiltered || isSet("page")) && v.index != nil && v.index.IsPartial {
		if err := v.awaitIndex(); err != nil {
			return err
		}
	}
	index := cmp.Or(v.index, &history.Index{IsProvisional: true})
	content := listContent{
		Query: query, Menus: runMenus(query, index.Agents()),
		IsReading: index.IsProvisional, Damage: index.Damage, All: len(index.Runs),
		IsFiltered: isFiltered, IsPartial: index.IsPartial,
	}
	if isSet("against") {
		against, err := v.findRun(query.Get("against"))
		if err != nil {
			return err
		}
		content.Against = new(newRunRow(against))
	}

	frame := v.frame("runs", redact.Const("Runs"))
	if mistake != nil {
		content.Mistake = redact.String(mistake.Error())
		frame.status = http.StatusBadRequest
	} else {
		content.addRows(index.Search(search), search)
	}
	return draw(v, "list.html", frame, content)
}

func (c *listContent) addRows(found []*history.IndexedRun, search history.Search) {
	if c.Against != nil {
		found = slices.DeleteFunc(found, func(run *history.IndexedRun) bool { return run.ID == c.Against.ID })
	}
	found, c.Pager = paginate(found, runsPerPage, c.Query)
	for _, run := range found {
		row := newRunRow(run)
		if match := run.Excerpt(search); match.Text.OneLine() != row.Title {
			row.Match = match
		}
		c.Rows = append(c.Rows, row)
	}
}
