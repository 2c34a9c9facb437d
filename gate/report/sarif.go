package report

import (
	"cmp"
	"io"
	"net/url"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	// GitHub takes 1,024 characters for a description.
	maxSARIFTextBytes  = 1000
	maxSARIFTitleBytes = 200
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	Automation struct {
		ID redact.Text `json:"id"`
	} `json:"automationDetails,omitzero"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Rules   []sarifRule `json:"rules"`
}

type sarifInvocation struct {
	Successful    bool        `json:"executionSuccessful"`
	ExitCode      int         `json:"exitCode"`
	Outcome       redact.Text `json:"exitCodeDescription"`
	Notifications []sarifNote `json:"toolExecutionNotifications,omitempty"`
}

type sarifText struct {
	Text redact.Text `json:"text"`
}

type sarifNote struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifRule struct {
	ID    redact.Text `json:"id"`
	Short sarifText   `json:"shortDescription"`
	Full  sarifText   `json:"fullDescription"`
	Help  sarifText   `json:"help"`
}

type sarifResult struct {
	RuleID       redact.Text     `json:"ruleId"`
	RuleIndex    int             `json:"ruleIndex"`
	Level        string          `json:"level"`
	Message      sarifText       `json:"message"`
	Locations    []sarifLocation `json:"locations"`
	Fingerprints struct {
		// GitHub's own key, primaryLocationLineHash, is left to upload-sarif, which warns of any other value.
		Alert redact.Text `json:"agentgate/v1"`
	} `json:"partialFingerprints"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI redact.Text `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

func writeSARIF(w io.Writer, r *gate.Result, _ Options) error {
	alerts, more := listAlerts(r)
	run := sarifRun{Invocations: []sarifInvocation{newSARIFInvocation(r, more)}}
	if !r.Name.IsZero() { // a category, so that one run's results do not replace another's
		run.Automation.ID = redact.Sprintf("agentgate/%s/", r.Name)
	}
	return writeSARIFRun(w, run, alerts, r.Version)
}

// A Remark is a finding of something other than a check, such as a scan.
type Remark struct {
	event.Place
	Rule, Description, Fix, Text redact.Text
	// Fails makes it an error, and IsNote a note. Otherwise it is a warning.
	Fails, IsNote bool
}

// WriteRemarks writes them as SARIF. The category keeps them from replacing a check's results.
func WriteRemarks(w io.Writer, category string, remarks []Remark, exitCode int, outcome redact.Text) error {
	l := newAlertList(&gate.Result{})
	for _, r := range remarks {
		rule := alertRule{id: r.Rule, description: r.Description, fix: r.Fix}
		l.add(alert{rule: rule, text: r.Text, fails: r.Fails, warns: !r.IsNote}, r.Place, r.Text)
	}
	invocation := sarifInvocation{Successful: exitCode != gate.ExitInput, ExitCode: exitCode, Outcome: outcome}
	if l.more > 0 {
		text := redact.Sprintf("%s left out", words.Count(l.more, "more result is|more results are"))
		invocation.Notifications = []sarifNote{{Level: "warning", Message: sarifMessage(text)}}
	}
	run := sarifRun{Invocations: []sarifInvocation{invocation}}
	run.Automation.ID = redact.Sprintf("agentgate/%s/", category)
	return writeSARIFRun(w, run, l.alerts, gate.Version())
}

func writeSARIFRun(w io.Writer, run sarifRun, alerts []alert, version string) error {
	var rules []sarifRule
	ruleIndex := map[redact.Text]int{}
	for _, a := range alerts {
		if _, listed := ruleIndex[a.rule.id]; !listed {
			ruleIndex[a.rule.id] = len(rules)
			rules = append(rules, newSARIFRule(a.rule))
		}
		run.Results = append(run.Results, newSARIFResult(a, ruleIndex[a.rule.id]))
	}
	run.Tool.Driver = sarifDriver{Name: "agentgate", Version: version, Rules: rules}
	return terminal.WriteJSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

func newSARIFInvocation(r *gate.Result, leftOut int) sarifInvocation {
	var notes []sarifNote
	if rules := rulesUsed(r); !rules.IsZero() {
		notes = append(notes, sarifNote{Level: "note", Message: sarifMessage(redact.Sprintf("rules: %s", rules))})
	}
	for stage := range r.Stages.All() {
		for _, note := range stage.Notes {
			notes = append(notes, sarifNote{Level: "note", Message: sarifMessage(note)})
		}
	}
	if leftOut > 0 {
		text := redact.Sprintf("%s left out; --format verdicts has every call",
			words.Count(leftOut, "more result is|more results are"))
		notes = append(notes, sarifNote{Level: "warning", Message: sarifMessage(text)})
	}
	return sarifInvocation{
		Successful:    r.Stages.Input.Status != gate.Failed,
		ExitCode:      r.ExitCode,
		Outcome:       headline(r),
		Notifications: notes,
	}
}

func newSARIFRule(rule alertRule) sarifRule {
	description := cmp.Or(rule.description, rule.id)
	return sarifRule{
		ID:    rule.id,
		Short: sarifMessage(description.Clip(maxSARIFTitleBytes)),
		Full:  sarifMessage(description),
		Help:  sarifMessage(redact.Sprintf("Fix: %s.", rule.fix)),
	}
}

func newSARIFResult(a alert, ruleIndex int) sarifResult {
	var at sarifLocation
	at.Physical.Artifact.URI = redact.String((&url.URL{Path: a.file.String()}).String())
	at.Physical.Region = sarifRegion{StartLine: a.line, StartColumn: 1, EndLine: a.line, EndColumn: 2}
	result := sarifResult{
		RuleID:    a.rule.id,
		RuleIndex: ruleIndex,
		Level:     sarifLevel(a),
		Message:   sarifMessage(a.text),
		Locations: []sarifLocation{at},
	}
	result.Fingerprints.Alert = a.fingerprint
	return result
}

func sarifLevel(a alert) string {
	switch {
	case a.fails:
		return "error"
	case a.warns:
		return "warning"
	case a.finding == nil || a.finding.IsNoted():
		return "note"
	}
	return "warning"
}

// sarifMessage keeps text plain: in SARIF, [text](target) is a link.
func sarifMessage(text redact.Text) sarifText {
	return sarifText{Text: text.Inert().ReplaceAll("](", `\](`).Clip(maxSARIFTextBytes)}
}
