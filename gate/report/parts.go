package report

import (
	"html/template"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/policy"
)

// Parts are the pieces of the HTML report, as functions for the templates of another
// page. That page needs the style of [NewAssets].
//
//	verdicts COUNTS      a bar, and its legend
//	stages STAGE...      the items of a list
//	findings FINDINGS    each with its rules and calls, and open if it is refused
//	document SECTIONS    a card
func Parts() template.FuncMap {
	return template.FuncMap{
		"verdicts": func(counts policy.Counts) (template.HTML, error) { return drawPart("verdicts", counts) },
		"stages":   drawStages,
		"findings": drawFindings,
		"document": drawSections,
	}
}

func drawPart[Model any](name string, model Model) (template.HTML, error) {
	return DrawHTML(pageTemplate().Lookup(name), model)
}

func drawStages(stages ...*gate.Stage) (template.HTML, error) {
	var shown []pageStage
	for _, stage := range stages {
		shown = append(shown, newPageStage(showStage(stage), htmlRows))
	}
	return drawPart("stages", shown)
}

// drawFindings takes the findings of one session, so no call needs its session named.
func drawFindings(findings []*policy.Finding) (template.HTML, error) {
	var shown []pageFinding
	for _, f := range findings {
		finding := newPageFinding(new(policy.Judgement), f, f.Examples)
		finding.Open = f.Verdict == policy.Refused
		shown = append(shown, finding)
	}
	return drawPart("findings", shown)
}

func drawSections(sections []document.Section) (template.HTML, error) {
	var d document.Document
	d.Add(sections...)
	return drawPart("document", &pageDocument{Document: &d})
}
