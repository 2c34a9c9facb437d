package dashboard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A menu is a select element of a form.
type menu struct {
	Name, Label, Chosen string
	Choices             []choice
}

type choice struct{ Value, Label string }

// newMenu adds a value that a link gave, so that the form shows every filter in force.
func newMenu(query url.Values, name, label string, choices ...choice) menu {
	m := menu{Name: name, Label: label, Chosen: query.Get(name)}
	m.Choices = append([]choice{{Label: "any"}}, choices...)
	if !slices.ContainsFunc(m.Choices, func(c choice) bool { return c.Value == m.Chosen }) {
		m.Choices = append(m.Choices, choice{Value: m.Chosen, Label: m.Chosen})
	}
	return m
}

// cleanVerdict asks for runs with no objection. The other verdicts ask for runs with one such call.
const cleanVerdict = "clean"

func verdictMenu(query url.Values, last choice) menu {
	return newMenu(query, "verdict", "Verdict",
		choice{Value: "refused", Label: "refused"},
		choice{Value: "approval", Label: "needs approval"},
		choice{Value: "unchecked", Label: "unchecked"},
		choice{Value: "unmapped", Label: "unmapped"},
		last)
}

func runMenus(query url.Values, agentNames []redact.Text) []menu {
	var agents []choice
	for _, name := range agentNames {
		agents = append(agents, choice{Value: name.String(), Label: name.String()})
	}
	return []menu{
		verdictMenu(query, choice{Value: cleanVerdict, Label: "all calls pass"}),
		newMenu(query, "risk", "Risk",
			choice{Value: "critical", Label: "critical"},
			choice{Value: "high", Label: "high or more"},
			choice{Value: "medium", Label: "medium or more"}),
		newMenu(query, "agent", "Agent", agents...),
	}
}

// filterOf reads those of the flags of "gate show" that are named, from parameters of the same names.
func filterOf(query url.Values, names ...string) (history.Filter, error) {
	var filter history.Filter
	for _, s := range setting.Named(filter.Settings(), names...) {
		value := strings.TrimSpace(query.Get(s.Name))
		if value == "" {
			continue
		}
		if err := s.Set(value); err != nil {
			return filter, badFilter(s.Name, value, err.Error())
		}
	}
	return filter, nil
}

func badFilter(name, value, fix string) error {
	text := redact.Sprintf("%q is no filter for “%s”: %s.", value, name, fix)
	return &failure{status: http.StatusBadRequest, text: text}
}

func searchOf(query url.Values) (history.Search, error) {
	search := history.Search{
		Words:     strings.TrimSpace(query.Get("q")),
		OnlyClean: query.Get("verdict") == cleanVerdict,
		MinRisk:   event.Severity(query.Get("risk")),
	}
	if search.MinRisk != "" && search.MinRisk.Rank() < 0 {
		return search, badFilter("risk", query.Get("risk"), "use medium, high or critical")
	}
	names := []string{"since", "until"}
	if !search.OnlyClean {
		names = append(names, "verdict")
	}
	var err error
	search.Filter, err = filterOf(query, names...)
	if agent := query.Get("agent"); agent != "" {
		search.Filter.Agents = []string{agent} // whole, though it may hold a comma
	}
	return search, err
}
