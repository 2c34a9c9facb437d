package report

import (
	"io"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A qualityIssue is one entry of GitLab's Code Quality report.
type qualityIssue struct {
	Description redact.Text `json:"description"`
	CheckName   redact.Text `json:"check_name"`
	Fingerprint redact.Text `json:"fingerprint"`
	Severity    string      `json:"severity"`
	Location    struct {
		Path  redact.Text `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

func writeCodeQuality(w io.Writer, r *gate.Result, _ Options) error {
	alerts, _ := listAlerts(r) // the format has no place to say how many are left out
	var issues []qualityIssue
	for _, a := range alerts {
		issue := qualityIssue{
			Description: a.text.Inert(),
			CheckName:   a.rule.id,
			Fingerprint: a.fingerprint,
			Severity:    qualitySeverity(a),
		}
		issue.Location.Path = a.file
		issue.Location.Lines.Begin = a.line
		issues = append(issues, issue)
	}
	return terminal.WriteJSON(w, issues)
}

func qualitySeverity(a alert) string {
	switch {
	case a.finding == nil && a.fails:
		return "blocker"
	case a.finding == nil || a.finding.IsNoted():
		return "info"
	case !a.fails:
		return "minor"
	case a.finding.Verdict == policy.Refused:
		return "critical"
	}
	return "major"
}
