package policy

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/firstact"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// Previews are made while the arguments are still at hand, before anyone knows
// which calls a report will list: for the first calls of the run that may not
// pass, and for the first of each node.
const (
	previewsAtStart = 1000
	previewsPerNode = 5
	maxPreviews     = 20_000
)

// A preview is the text kept for a call that a report may list.
type preview struct {
	args, detail redact.Text
	// act is empty if only the call itself can be named, by digest.
	act, digest string
	objecting   []*ruleset.Rule
	excerpts    []assess.Excerpt
}

type previews struct {
	options Options
	byEntry map[int]*preview
	count   int
	extra   int // under [Options.ManyPreviews]
	details map[*ruleset.Rule]int
}

func (p *previews) of(entry int) *preview {
	if p.byEntry[entry] == nil {
		p.byEntry[entry] = new(preview)
	}
	return p.byEntry[entry]
}

func (p *previews) add(entry int, e *event.Event, node *verdictNode, a *assess.Assessment) {
	mayBeListed := p.count < maxPreviews && (p.count < previewsAtStart || node.previews < previewsPerNode)
	if mayBeListed || p.options.AllActs {
		p.of(entry).addDraft(e, a)
	}
	switch {
	case mayBeListed:
		p.count++
		node.previews++
	case p.options.ManyPreviews && p.extra < maxPreviews:
		p.extra++
	default:
		return
	}
	if !p.options.NoPreviews {
		p.of(entry).args = redact.Preview(e.Args)
		p.of(entry).detail = detailOf(a.Hits)
		p.of(entry).excerpts = append(commandExcerpts(e, a.Hits), a.Excerpts(e)...)
	}
}

// maxCommandExcerpts are few, since each costs a pass over the command.
const maxCommandExcerpts = 3

// commandExcerpts are the parts of a long command from which the actions come that rules fired on.
func commandExcerpts(e *event.Event, hits []assess.DetailedHit) []assess.Excerpt {
	if len(e.Args.JSON) < shownPreviewBytes {
		return nil
	}
	var excerpts []assess.Excerpt
	for _, h := range hits {
		if h.Action == "" || !h.Objects() && !h.IsNotice() || len(excerpts) == maxCommandExcerpts {
			continue
		}
		part := PartOfCommand(e, h.Action, h.Params)
		isListed := slices.ContainsFunc(excerpts, func(x assess.Excerpt) bool { return x.Text == part })
		if !part.IsZero() && !isListed {
			excerpts = append(excerpts, assess.Excerpt{Rule: h.Rule, Text: part})
		}
	}
	return excerpts
}

// addDraft keeps what a waiver of the call must name.
func (p *preview) addDraft(e *event.Event, a *assess.Assessment) {
	switch {
	case e.Facts != nil && len(e.Facts.Acts) > 0:
		p.act = e.Facts.Acts[0]
	case !ruleset.IsSafeToDigest(e):
	case redact.HasMarker(e.Args.JSON):
		p.act = firstact.Act(e) // of a body in an older ledger, which the live call has too
	default:
		p.act = ruleset.Act(e)
	}
	if p.act == "" {
		p.digest = ruleset.CallDigest(e, ruleset.RedactedAct(e))
	} else {
		p.digest = ruleset.CallDigest(e, p.act)
	}
	if !ruleset.ShowsAct(e) {
		p.act = ""
	}
	for _, hit := range a.Hits {
		p.addObjection(hit.Hit)
	}
}

func (p *preview) addObjection(hit assess.Hit) {
	if hit.Objects() && !slices.Contains(p.objecting, hit.Rule) {
		p.objecting = append(p.objecting, hit.Rule)
	}
}

// shownPreviewBytes is as much of a preview as every report shows.
const shownPreviewBytes = 200

// matches keeps the excerpts of the rules that did fire in the end, and that are news.
func (p *preview) matches(node *verdictNode) []Match {
	var matches []Match
	for _, excerpt := range p.excerpts {
		fired := slices.ContainsFunc(node.hits(), func(h assess.Hit) bool { return h.Rule == excerpt.Rule })
		text := strings.Trim(excerpt.Text.String(), "…")
		isShown := strings.Contains(p.args.Clip(shownPreviewBytes).OneLine().String(), text) ||
			strings.Contains(p.detail.OneLine().String(), text)
		if fired && !isShown {
			matches = append(matches, Match{Rule: redact.Name(excerpt.Rule.ID), Text: excerpt.Text})
		}
	}
	return matches
}

// hideSecretOf drops what may quote a secret that only the rule knows for one.
func (p *preview) hideSecretOf(hit assess.DetailedHit) {
	if hit.Rule.FollowsSecrets && !hit.IsUnknown() {
		p.args = redact.Text{}
		p.excerpts = nil
		p.detail = redact.Start(hit.Detail, maxReasonBytes)
	}
}

func (p *previews) wantsDetail(rule *ruleset.Rule) bool {
	most := examplesPerFinding
	if p.options.ManyPreviews {
		most = maxPreviews
	}
	return p.details[rule] < most && !p.options.NoPreviews
}

// addDetail keeps what tipped a rule across calls.
func (p *previews) addDetail(entry int, hit assess.DetailedHit) {
	if p.details == nil {
		p.details = map[*ruleset.Rule]int{}
	}
	p.details[hit.Rule]++
	p.of(entry).detail = redact.Start(hit.Detail, maxReasonBytes)
}

// detailOf says what tipped the verdict that the hits come to, or else a notice.
func detailOf(hits []assess.DetailedHit) redact.Text {
	if refusal := slices.IndexFunc(hits, assess.DetailedHit.Refuses); refusal >= 0 {
		hits = hits[refusal : refusal+1]
	}
	someObject := slices.ContainsFunc(hits, assess.DetailedHit.Objects)
	var best *assess.DetailedHit
	for i := range hits {
		h := &hits[i]
		hasDetail := h.Params != "" || h.Detail != ""
		tips := h.Objects() || !someObject && h.IsNotice()
		if tips && hasDetail && (best == nil || h.Weight() > best.Weight()) {
			best = h
		}
	}
	switch {
	case best == nil:
		return redact.Text{}
	case best.Params != "":
		params := redact.Preview(event.Args{JSON: best.Params})
		return redact.Join([]redact.Text{redact.Name(best.Action), params}, " with ")
	}
	return redact.Name(best.Detail)
}
