package report

import (
	"slices"
	"time"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/redact"
)

// A page is all that the HTML template can reach: a result, cut down to what the
// report has room for. It has no plain string, so nothing unredacted can be shown.
type page struct {
	Assets                           Assets
	Name, Headline, Command, Version redact.Text
	Look                             gate.Status
	// Doubt is the warning beside the counts, if their evidence failed.
	Doubt  redact.Text
	Stages []pageStage
	// Verdicts is nil if nothing was judged.
	Verdicts   *pageVerdicts
	Commits    *pageDocument
	Bundle     *pageDocument
	Evidence   pageEvidence
	Compliance *pageDocument
}

type pageDocument struct {
	*document.Document
	// InJSON means that --format json has the rows which are left out.
	InJSON bool
}

type pageStage struct {
	Name, Mark, Summary redact.Text
	Status, Look        gate.Status
	Problems            list[pageProblem]
	Notes               list[redact.Text]
}

type pageProblem struct{ Place, Cause, Fix redact.Text }

// briefRows of a long list are in view at first. The others are folded away.
const briefRows = 20

// newPage has at most so many rows in each list.
func newPage(r *gate.Result, receipt *history.Receipt, rows int) *page {
	p := &page{
		Assets:     NewAssets("", pageScript, "form-action 'none'"),
		Name:       r.Name,
		Headline:   headline(r),
		Command:    r.Reproduce,
		Version:    redact.String(r.Version),
		Look:       lookOf(r),
		Doubt:      doubt(r),
		Evidence:   newPageEvidence(r, rows),
		Compliance: &pageDocument{Document: complianceDocument(r)},
	}
	for _, stage := range shownStages(r) {
		p.Stages = append(p.Stages, newPageStage(stage, rows/10))
	}
	if files := changedFiles(r, rows); len(files.Rows) > 0 {
		files.Brief = briefRows
		commits := &document.Document{Title: redact.Const("Commits"), Sections: []document.Section{files}}
		p.Commits = &pageDocument{Document: commits, InJSON: true}
	}
	if r.Bundle != nil {
		p.Bundle = &pageDocument{Document: bundleDocument(r, rows)}
	}
	if r.Judgement != nil {
		p.Verdicts = newPageVerdicts(r, receipt, rows)
	}
	return p
}

// The least markup around a call of a finding, and around a cell of a table.
const (
	bytesOfCall = 150
	bytesOfCell = 40
)

// measure returns the rows in the page's longest list, and the least size of its calls and its receipt.
func (p *page) measure() (longest, bytes int) {
	e := p.Evidence
	longest = max(briefRows, len(e.Inputs.Items), len(e.Skipped.Items), len(e.Chains.Items))
	documents := []*pageDocument{p.Commits, p.Bundle}
	if v := p.Verdicts; v != nil {
		longest = max(longest, v.Listed, len(v.Tools.Items), len(v.Rules.Items))
		documents = append(documents, v.Baseline, v.Receipt)
		for _, f := range v.Findings.Items {
			for _, call := range f.Calls.Items {
				bytes += bytesOfCall + len(call.Place.String()) + len(call.Preview.String()) + len(call.Detail.String())
			}
		}
	}
	for _, d := range documents {
		if d == nil {
			continue
		}
		for _, section := range d.Sections {
			longest = max(longest, len(section.Rows))
			for _, cell := range slices.Concat(section.Rows...) {
				bytes += bytesOfCell + len(cell.Text.String())
			}
		}
	}
	return longest, bytes
}

func newPageStage(stage shownStage, rows int) pageStage {
	problem := func(p redact.Problem) pageProblem {
		shown := pageProblem{Cause: p.Cause, Fix: p.Fix}
		if p.File != "" {
			shown.Place = redact.Place(p.Place)
		}
		return shown
	}
	return pageStage{
		Name:     redact.String(stage.Name),
		Mark:     statusMarks[stage.look],
		Summary:  stage.summary,
		Look:     stage.look,
		Status:   stage.Status,
		Problems: listOf(stage.Problems, rows+1, problem),
		Notes:    listOf(stage.Notes, rows, unchanged),
	}
}

// pageEvidence is what was read and verified.
type pageEvidence struct {
	Inputs  list[pageInput]
	Skipped list[pageSkipped]
	Rules   []pageRulesFile
	// Permissions are those held, unless AllPermissions is set.
	Permissions    []redact.Text
	AllPermissions bool
	Chains         list[pageChain]
	Attested       *pageAttestation
}

// Folded counts the rows that are out of view at first.
func (e pageEvidence) Folded() int {
	return max(0, len(e.Inputs.Items)-briefRows) + max(0, len(e.Skipped.Items)-briefRows) +
		max(0, len(e.Chains.Items)-briefRows)
}

type pageInput struct {
	File, Format, SHA256 redact.Text
	Records, Calls       int
	Notes                []redact.Text
}

type pageSkipped struct{ File, What redact.Text }

type pageRulesFile struct{ Name, SHA256 redact.Text }

type pageChain struct {
	FirstFile, Head redact.Text
	Records, Files  int
}

type pageAttestation struct {
	File, Verdict, Repository, Commit, Signer redact.Text
	JudgedAt                                  time.Time
}

func newPageEvidence(r *gate.Result, rows int) pageEvidence {
	e := pageEvidence{
		Inputs:         listOf(r.Inputs, rows, newPageInput),
		Skipped:        listOf(r.Skipped, rows, newPageSkipped),
		Chains:         listOf(r.Chains, rows, newPageChain),
		AllPermissions: r.Permissions == nil,
	}
	for _, source := range r.Rules {
		e.Rules = append(e.Rules, pageRulesFile{Name: redact.String(source.Name), SHA256: redact.String(source.SHA256)})
	}
	if r.Permissions != nil {
		e.Permissions = redact.Strings(*r.Permissions)
	}
	if a := r.Attested; a != nil {
		e.Attested = &pageAttestation{
			File:       redact.String(a.File),
			Verdict:    redact.Sprintf("%s", a.Verdict),
			Repository: redact.String(a.Source.Repository),
			Commit:     redact.String(a.Source.Commit),
			Signer:     redact.String(a.Signer),
			JudgedAt:   a.JudgedAt,
		}
	}
	return e
}

func newPageInput(input trace.Input) pageInput {
	return pageInput{
		File:    redact.String(input.File),
		Format:  redact.String(input.Format),
		SHA256:  redact.String(input.SHA256),
		Records: input.Records,
		Calls:   input.Calls,
		Notes:   redact.Strings(input.Notes),
	}
}

func newPageSkipped(s trace.Skipped) pageSkipped {
	return pageSkipped{File: redact.String(s.File), What: redact.String(s.What)}
}

func newPageChain(c chain.Chain) pageChain {
	return pageChain{
		FirstFile: redact.String(c.Files[0]),
		Head:      redact.String(c.Head),
		Records:   c.Length,
		Files:     len(c.Files),
	}
}
