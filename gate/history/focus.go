package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// An outline is what a glance at every line shows of the runs in some ledgers. With it, one
// run among thousands is judged as a check of all would judge it, without judging the others.
type outline struct {
	sessions map[string]*sessionOutline
	// commonFiles have lines without a session, or about the ledger itself. Those are always read.
	commonFiles []string
	lastCall    time.Time
	// isUnclear means that some event has no time, or may belong elsewhere than it says.
	isUnclear bool

	chains []chain.Chain
	// reach is how far back the calls of other sessions count against a call.
	reach time.Duration
}

type sessionOutline struct {
	Span
	files []string
	// linked are the sessions that show some of the same calls.
	linked []string
}

// loadListed returns the one of c's runs that name stands for.
func loadListed(ctx context.Context, c gate.Config, name string) (*Run, error) {
	if o, entry := findInOutline(ctx, c, name); entry != nil {
		// An error, or a run that no rule covers, may look otherwise beside the others.
		if run, err := entry.load(ctx, o.narrowTo(entry, c)); err == nil && !run.isAllUnmapped() {
			return run, nil
		}
	}
	return List(ctx, c).load(ctx, c, name)
}

// SessionNamed returns the key of the one of c's runs that name stands for, as for [Load].
func SessionNamed(ctx context.Context, c gate.Config, name string) (event.SessionKey, error) {
	if _, entry := findInOutline(ctx, c, name); entry != nil {
		return entry.key, nil
	}
	entry, err := List(ctx, c).entryNamed(name)
	if err != nil {
		return "", err
	}
	return entry.key, nil
}

func (r *Run) isAllUnmapped() bool {
	return r.checked.Judgement != nil && r.checked.Judgement.CoversNoCall()
}

// outlineOf returns nil unless c's events are sound ledgers, in which a run can be judged apart.
func outlineOf(c gate.Config) *outline {
	rules, _ := c.LoadRules() // a check says what is wrong with them
	if rules == nil || c.CommitRange != "" || slices.Contains(c.Events, "-") || countsAllRuns(&c, rules) {
		return nil
	}
	o := &outline{sessions: map[string]*sessionOutline{}, reach: rules.Reach()}
	reading := gate.Glance(c, o.add)
	isOther := func(input trace.Input) bool { return input.Format != "ledger" }
	if o.isUnclear || len(reading.Problems)+len(reading.Breaks) > 0 || slices.ContainsFunc(reading.Inputs, isOther) {
		return nil
	}
	o.chains = reading.Chains
	return o
}

// countsAllRuns reports whether the other runs' findings decide if one run's would fail a check.
func countsAllRuns(c *gate.Config, rules *policy.Rules) bool {
	allowsSome := func(t policy.Tally) bool { return t.Max == nil || *t.Max > 0 }
	return slices.ContainsFunc(policy.Limited(c.LimitsUnder(rules)), allowsSome)
}

func (o *outline) add(e *event.Event) {
	if e.Kind.IsReserved() {
		o.commonFiles = appendNew(o.commonFiles, e.File)
		return
	}
	o.isUnclear = o.isUnclear || e.Time.IsZero() || e.Hints != nil
	if first := e.SameAs(); first != nil {
		o.link(e.Session, first.Session)
		o.link(first.Session, e.Session)
	} else if e.Kind == event.ToolCall && e.Time.After(o.lastCall) {
		o.lastCall = e.Time
	}
	s := o.session(e.Session)
	s.cover(e.Time)
	s.files = appendNew(s.files, e.File)
}

// appendNew is for files, whose lines come together.
func appendNew(files []string, file string) []string {
	if len(files) > 0 && files[len(files)-1] == file {
		return files
	}
	return append(files, file)
}

// session takes all events without one for a session with an empty name.
func (o *outline) session(name string) *sessionOutline {
	s := o.sessions[name]
	if s == nil {
		s = new(sessionOutline)
		o.sessions[strings.Clone(name)] = s
	}
	return s
}

func (o *outline) link(from, to string) {
	if s := o.session(from); !slices.Contains(s.linked, to) {
		s.linked = append(s.linked, strings.Clone(to))
	}
}

// findInOutline returns no entry if only a listing of all runs can tell what name stands for.
func findInOutline(ctx context.Context, c gate.Config, name string) (*outline, *Entry) {
	o := outlineOf(c)
	if o == nil || o.lastCall.IsZero() {
		return nil, nil
	}
	var candidates []string
	for session, s := range o.sessions {
		if strings.HasPrefix(session, name) || name == Latest && !s.End.Before(o.lastCall) {
			candidates = append(candidates, session)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	only := candidates[0]
	if name == Latest && len(candidates) == 1 && only != "" && len(o.sessions[only].linked) == 0 {
		return o, &Entry{Name: redact.Name(only), key: event.SessionKey(only)}
	}
	entry, _ := List(ctx, o.narrow(c, candidates)).entryNamed(name) // the whole listing will say why not
	return o, entry
}

// narrowTo leaves c all that bears on the verdicts of one run.
func (o *outline) narrowTo(entry *Entry, c gate.Config) gate.Config {
	name := string(entry.key)
	return o.narrow(c, append(o.within(cmp.Or(o.sessions[name], o.sessions[""])), name))
}

// within lists the sessions whose calls may count against those of s.
func (o *outline) within(s *sessionOutline) []string {
	if o.reach == 0 {
		return nil
	}
	span := s.Span
	for _, name := range s.linked { // their verdicts on its calls count too
		span.cover(o.sessions[name].Start)
		span.cover(o.sessions[name].End)
	}
	var near []string
	for name, other := range o.sessions {
		if !other.End.Before(span.Start.Add(-o.reach)) && !other.Start.After(span.End) {
			near = append(near, name)
		}
	}
	return near
}

// narrow leaves c the events of these sessions, of those linked to them, and those without a session.
func (o *outline) narrow(c gate.Config, sessions []string) gate.Config {
	wanted := map[string]bool{}
	files := slices.Clone(o.commonFiles)
	for sessions = append(sessions, ""); len(sessions) > 0; sessions = sessions[1:] {
		if s := o.sessions[sessions[0]]; s != nil && !wanted[sessions[0]] {
			wanted[sessions[0]] = true
			files = append(files, s.files...)
			sessions = append(sessions, s.linked...)
		}
	}
	c.WantsSession = func(name string) bool { return wanted[name] }
	return withChainsOf(c, files, o.chains)
}

const ofOtherRuns = "a file of other runs"

// withChainsOf leaves c these files, and the rest of their chains.
func withChainsOf(c gate.Config, files []string, chains []chain.Chain) gate.Config {
	own := map[string]bool{}
	for _, file := range files {
		own[file] = true
	}
	needed := maps.Clone(own)
	for _, chain := range chains {
		if slices.ContainsFunc(chain.Files, func(file string) bool { return own[file] }) {
			for _, file := range chain.Files {
				needed[file] = true
			}
		}
	}
	c.PassOver = func(name string) string {
		if needed[name] {
			return ""
		}
		return ofOtherRuns
	}
	return c
}
