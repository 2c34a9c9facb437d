package report

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/redact"
)

const disclaimer = "This is no certification, conformity assessment or legal advice. " +
	"It maps the evidence of one run to four Articles that apply to high-risk AI systems. " +
	"A pass means only that the evidence cited was checked and showed no fault."

// An articleStatus is how an Article came out.
type articleStatus string

const (
	articlePass        articleStatus = "pass"
	articleNotAssessed articleStatus = "not_assessed"
	articleWarn        articleStatus = "warn"
	articleFail        articleStatus = "fail"
)

func worse(a, b articleStatus) articleStatus {
	bestFirst := []articleStatus{articlePass, articleNotAssessed, articleWarn, articleFail}
	if slices.Index(bestFirst, b) > slices.Index(bestFirst, a) {
		return b
	}
	return a
}

// A severity is that of a finding about an Article.
type severity string

const (
	info      severity = "info"
	warning   severity = "warning"
	violation severity = "violation"
)

// An article is what a run shows about one Article of the AI Act.
type article struct {
	Article  redact.Text      `json:"article"`
	Title    redact.Text      `json:"title"`
	Status   articleStatus    `json:"status"`
	Findings []articleFinding `json:"findings"`
	// NotAssessed is what the Article asks for that no run can show.
	NotAssessed []redact.Text `json:"not_assessed"`
}

type articleFinding struct {
	Severity    severity    `json:"severity"`
	Article     redact.Text `json:"article"`
	Description redact.Text `json:"description"`
	Evidence    redact.Text `json:"evidence,omitzero"`
}

func newArticle(number int, title string, notAssessed ...string) *article {
	return &article{
		Article:     redact.Sprintf("Art. %d", number),
		Title:       redact.String(title),
		Status:      articleNotAssessed,
		NotAssessed: redact.Strings(notAssessed),
	}
}

// note adds a finding about a paragraph, such as "(2)(a)". It can only make
// the status worse.
func (a *article) note(s severity, paragraph, format string, args ...any) *articleFinding {
	switch s {
	case warning:
		a.Status = worse(a.Status, articleWarn)
	case violation:
		a.Status = articleFail
	}
	a.Findings = append(a.Findings, articleFinding{
		Severity:    s,
		Article:     redact.Sprintf("%s%s", a.Article, paragraph),
		Description: redact.Sprintf(format, args...),
	})
	return &a.Findings[len(a.Findings)-1]
}

// support notes the kind of evidence without which an Article cannot pass.
func (a *article) support(paragraph, format string, args ...any) *articleFinding {
	if a.Status == articleNotAssessed {
		a.Status = articlePass
	}
	return a.note(info, paragraph, format, args...)
}

// maxCited is how many places or files a finding cites at a time.
const maxCited = 5

// cite adds to the finding's evidence. Call it before the next finding is noted.
func (f *articleFinding) cite(evidence ...redact.Text) *articleFinding {
	return f.citeList(listOf(evidence, maxCited, unchanged))
}

func (f *articleFinding) citeList(evidence list[redact.Text]) *articleFinding {
	all := append([]redact.Text{f.Evidence}, evidence.Items...)
	if evidence.More > 0 {
		all = append(all, redact.Sprintf("and %s more", words.Number(evidence.More)))
	}
	f.Evidence = redact.Join(slices.DeleteFunc(all, redact.Text.IsZero), "; ")
	return f
}

// An assessment has the members of AgentGuard's report, and a few more.
type assessment struct {
	Schema      string            `json:"schema"`
	Framework   string            `json:"framework"`
	Regulation  string            `json:"regulation"`
	Disclaimer  string            `json:"disclaimer"`
	GeneratedAt time.Time         `json:"generated_at"`
	Session     redact.Text       `json:"session_id"`
	Overall     articleStatus     `json:"overall_status"`
	Summary     assessmentSummary `json:"summary"`
	Sections    []*article        `json:"sections"`
	Reproduce   redact.Text       `json:"reproduce"`
}

type assessmentSummary struct {
	Sections    int `json:"total_sections"`
	Pass        int `json:"pass"`
	Warn        int `json:"warn"`
	Fail        int `json:"fail"`
	NotAssessed int `json:"not_assessed"`
	Findings    int `json:"total_findings"`
	Violations  int `json:"violations"`
	Warnings    int `json:"warnings"`
	Infos       int `json:"infos"`
}

func assess(r *gate.Result) *assessment {
	articles := []*article{riskManagement(r), recordKeeping(r), transparency(r), humanOversight(r)}
	overall := articlePass
	for _, a := range articles {
		overall = worse(overall, a.Status)
	}
	return &assessment{
		Schema:      "agentgate.eu-ai-act/v1",
		Framework:   "EU AI Act",
		Regulation:  "Regulation (EU) 2024/1689",
		Disclaimer:  disclaimer,
		GeneratedAt: time.Now().UTC().Truncate(time.Second),
		Session:     r.Name,
		Overall:     overall,
		Summary:     summaryOf(articles),
		Sections:    articles,
		Reproduce:   r.Reproduce,
	}
}

func summaryOf(articles []*article) assessmentSummary {
	byStatus := map[articleStatus]int{}
	bySeverity := map[severity]int{}
	findings := 0
	for _, a := range articles {
		byStatus[a.Status]++
		findings += len(a.Findings)
		for _, f := range a.Findings {
			bySeverity[f.Severity]++
		}
	}
	return assessmentSummary{
		Sections:    len(articles),
		Pass:        byStatus[articlePass],
		Warn:        byStatus[articleWarn],
		Fail:        byStatus[articleFail],
		NotAssessed: byStatus[articleNotAssessed],
		Findings:    findings,
		Violations:  bySeverity[violation],
		Warnings:    bySeverity[warning],
		Infos:       bySeverity[info],
	}
}

var (
	articleStyles = map[articleStatus]terminal.Style{
		articlePass: terminal.Green,
		articleWarn: terminal.Yellow,
		articleFail: terminal.Red,
	}
	severityStyles = map[severity]terminal.Style{warning: terminal.Yellow, violation: terminal.Red}
)

func statusLine(subject redact.Text, status articleStatus) document.Cell {
	return document.Textf("%s: %s", subject, strings.ReplaceAll(string(status), "_", " ")).In(articleStyles[status])
}

func complianceDocument(r *gate.Result) *document.Document {
	assessed := assess(r)
	d := &document.Document{Title: redact.Const("EU AI Act: evidence for Articles 9, 12, 13 and 14")}
	d.Add(document.Section{Title: redact.Const("Overall"), Lines: []document.Cell{
		statusLine(redact.Const("The worst of the four"), assessed.Overall),
		document.Text(redact.Const(disclaimer)),
	}})
	for _, a := range assessed.Sections {
		d.Add(a.section())
	}
	return d
}

func (a *article) section() document.Section {
	lines := []document.Cell{statusLine(a.Title, a.Status)}
	for _, f := range a.Findings {
		finding := document.Textf("%s, %s: %s", f.Article, f.Severity, f.Description)
		lines = append(lines, finding.In(severityStyles[f.Severity]))
		if !f.Evidence.IsZero() {
			evidence := document.Code(redact.Concat(redact.Const("  evidence: "), f.Evidence))
			lines = append(lines, evidence.In(terminal.Dim))
		}
	}
	lines = append(lines, document.Textf("Not assessed: %s.", redact.Join(a.NotAssessed, "; ")))
	return document.Section{Title: a.Article, Lines: lines}
}

func writeCompliance(w io.Writer, r *gate.Result, options Options) error {
	return complianceDocument(r).Write(w, "text", options.Colour)
}

func writeComplianceJSON(w io.Writer, r *gate.Result, _ Options) error {
	return terminal.WriteJSON(w, assess(r))
}
