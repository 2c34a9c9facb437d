package report

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// These keep the file under GitLab's 30 MB.
const (
	junitFindings     = 1000
	junitLines        = 10
	maxJUnitTextBytes = 1000
)

type junitCounts struct {
	Name     redact.Text `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Properties *junitProperties `xml:"properties"`
	Cases      []junitCase      `xml:"testcase"`

	namesakes map[junitName]int
}

type junitProperties struct {
	Rules struct {
		Name  redact.Text `xml:"name,attr"`
		Value redact.Text `xml:"value,attr"`
	} `xml:"property"`
}

type junitName struct {
	Class redact.Text `xml:"classname,attr"`
	Name  redact.Text `xml:"name,attr"`
}

type junitCase struct {
	junitName
	File    *redact.Text `xml:"file,attr,omitempty"`
	Failure *junitDetail `xml:"failure"`
	Skipped *junitDetail `xml:"skipped"`
}

type junitDetail struct {
	Message redact.Text `xml:"message,attr"`
	Text    redact.Text `xml:",chardata"`
}

// writeJUnit has a test for each stage, note and finding. An absent stage, a note
// and a finding that does not fail the run are skipped tests: none is a pass.
func writeJUnit(w io.Writer, r *gate.Result, _ Options) error {
	suite := junitSuite{namesakes: map[junitName]int{}}
	suite.Name = junitText(redact.Sprintf("agentgate %s", r.Name).TrimSpace())
	if rules := rulesUsed(r); !rules.IsZero() {
		suite.Properties = new(junitProperties)
		suite.Properties.Rules.Name = redact.Const("rules")
		suite.Properties.Rules.Value = junitText(rules)
	}
	for _, stage := range shownStages(r) {
		suite.addStage(stage.Stage)
	}
	findings, more := words.First(r.AllFindings(), junitFindings)
	for _, f := range findings {
		suite.addFinding(r, f)
	}
	if more > 0 {
		c := suite.newCase(redact.Const("stages"), redact.Const("further findings"))
		suite.add(c, gate.Absent, redact.Sprintf("%s left out", words.Count(more, "finding is|findings are")))
	}
	data, err := xml.MarshalIndent(junitReport{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func (s *junitSuite) addStage(stage *gate.Stage) {
	name := redact.String(stage.Name)
	problems, _ := words.First(stage.Problems, junitLines)
	var lines []redact.Text
	for _, p := range problems {
		lines = append(lines, p.Summary(), redact.Sprintf("  fix: %s", p.Fix))
	}
	s.add(s.newCase(redact.Const("stages"), name), stage.Status, stage.Summary, lines...)
	notes, _ := words.First(stage.Notes, junitFindings)
	for _, note := range notes { // waivers among them
		s.add(s.newCase(redact.Const("notes"), name), gate.Absent, note)
	}
}

func (s *junitSuite) addFinding(r *gate.Result, f *policy.Finding) {
	reason := phrase.MainReason(f.Ruling)
	lines := []redact.Text{redact.Sprintf("rule: %s", phrase.Rules(f.Ruling))}
	if !f.Approved {
		lines = append(lines, redact.Sprintf("fix: %s", reason.Fix))
	}
	for _, remark := range phrase.OfFinding(f) {
		lines = append(lines, remark.Line())
	}
	calls, _ := words.First(f.Examples, junitLines)
	for _, call := range calls {
		lines = append(lines, redact.Concat(redact.Place(call.Place), redact.Const(": "), callInMessage(call)))
		if !call.Detail.IsZero() {
			lines = append(lines, redact.Sprintf("  why: %s", call.Detail))
		}
		if session := phrase.Session(r.Judgement, call); !session.IsZero() {
			lines = append(lines, redact.Concat(redact.Const("  session: "), session))
		}
	}
	c := s.newCase(f.Name(), reason.Rule)
	if file := calls[0].File; file != "" {
		c.File = new(junitText(redact.String(file)))
	}
	status := gate.Absent
	if r.Fails(f) {
		status = gate.Failed
	}
	count := words.Count(f.Count, "call")
	s.add(c, status, redact.Sprintf("%s (%s): %s", phrase.Standing(f), count, phrase.Reasons(f.Ruling)), lines...)
}

// newCase numbers namesakes, since GitLab drops a test whose class and name it has seen.
func (s *junitSuite) newCase(class, name redact.Text) junitCase {
	id := junitName{Class: redact.Concat(s.Name, redact.Const("."), junitText(class)), Name: junitText(name)}
	s.namesakes[id]++
	if n := s.namesakes[id]; n > 1 {
		id.Name = redact.Concat(id.Name, redact.Sprintf(" (%d)", n))
	}
	return junitCase{junitName: id}
}

func (s *junitSuite) add(c junitCase, status gate.Status, message redact.Text, lines ...redact.Text) {
	for i, line := range lines {
		lines[i] = junitText(line)
	}
	detail := &junitDetail{Message: junitText(message), Text: redact.Join(lines, "\n")}
	switch status {
	case gate.Failed:
		c.Failure = detail
		s.Failures++
	case gate.Absent:
		c.Skipped = detail
		s.Skipped++
	}
	s.Tests++
	s.Cases = append(s.Cases, c)
}

func junitText(text redact.Text) redact.Text { return text.Clip(maxJUnitTextBytes).Inert() }
