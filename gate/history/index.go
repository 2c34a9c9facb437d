package history

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash/fnv"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Index is a listing that can be searched and saved, and that knows where each
// run lies. It does not change once it is made.
type Index struct {
	// Runs are newest first.
	Runs []*IndexedRun
	// Stamp is the source's, from before it was read.
	Stamp string
	// Damage is the stage that shows the files to be unreadable or altered, or nil.
	Damage *gate.Stage
	// IsProvisional marks what [Source.SavedIndex] and [Source.Newest] return. It is not to be searched,
	// and vouches for no run. IsPartial means that it has only the newest runs.
	IsProvisional, IsPartial bool

	source Source
	chains []chain.Chain
}

// An IndexedRun is one run of an index.
type IndexedRun struct {
	*Entry
	// ID names the run in a link, and gives nothing away of its session.
	ID string
	// Risk is the gravest severity among the receipt's risks, or empty.
	Risk event.Severity
	// Folder is the last part of the first working folder, or empty.
	Folder redact.Text
	// IsDamaged means that one of the run's own files is unreadable, incomplete or altered.
	IsDamaged bool
	// IsSound means that the records were read, and no damage to them can bear on this run.
	IsSound bool

	files []string
	// sessions are its own, and those of the other fronts that saw some of its calls.
	sessions []string
	// rulings is the sum of [rulingHash] over the run's calls.
	rulings uint64
	text    searchText
}

// RunID is the [IndexedRun.ID] of a session.
func RunID(key event.SessionKey) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:8])
}

// Index reads and judges all of the source.
func (s Source) Index(ctx context.Context) *Index {
	index := &Index{Stamp: s.Stamp(), source: s}
	c, isEmpty, _ := s.config() // a folder that is gone has no runs
	if !isEmpty {
		index.read(ctx, c)
	}
	return index
}

func (x *Index) read(ctx context.Context, c gate.Config) {
	watcher := &indexer{lister: newLister(), drafts: map[*Entry]*draft{}, printed: printedSecrets{}}
	c.Watch = watcher
	checked := gate.Check(ctx, c)
	watcher.takeVerdicts(checked.Judgement)
	listing := watcher.listing(&c, checked)
	for _, entry := range listing.Runs {
		x.Runs = append(x.Runs, watcher.drafts[entry].finish())
	}
	x.Damage = listing.Damage()
	x.chains = checked.Chains
	x.nameAgents(checked.Inputs)
	x.placeDamage(checked)
}

// nameAgents lets the format of its file stand for the agent of a run that names none, as a transcript does not.
func (x *Index) nameAgents(inputs []trace.Input) {
	names := agents.Names()
	byFile := map[string]string{}
	for _, input := range inputs {
		if maker, _, _ := strings.Cut(input.Format, "-"); slices.Contains(names, agents.Name(maker)) {
			byFile[input.File] = maker
		}
	}
	for _, run := range x.Runs {
		if run.actor == "" {
			run.actor = byFile[run.files[0]]
			run.Agent = redact.Name(run.actor)
		}
	}
}

// placeDamage tells the damaged runs and the sound ones. The files of a machine's history have nothing to do
// with each other, but damage to a project's records, or to a file without a run, may have cost any run a call.
func (x *Index) placeDamage(checked *gate.Result) {
	damaged := map[string]bool{}
	if x.Damage != nil {
		for _, problem := range slices.Concat(checked.Stages.Input.Problems, checked.Stages.Chain.Problems) {
			damaged[problem.File] = true
		}
	}
	unplaced := maps.Clone(damaged)
	for _, run := range x.Runs {
		for _, file := range run.files {
			run.IsDamaged = run.IsDamaged || damaged[file]
			delete(unplaced, file)
		}
	}
	isContained := x.Damage == nil || x.source.Machine != nil && len(unplaced) == 0
	for _, run := range x.Runs {
		run.IsSound = isContained && !run.IsDamaged
	}
}

// IsClean reports whether calls were judged, the rules objected to none, and no file of the run is damaged.
func (r *IndexedRun) IsClean() bool {
	c := r.Counts
	return c.Total > 0 && c.Pass == c.Total && c.Unmapped+c.Unchecked == 0 && !r.IsDamaged
}

// Find returns the run with this id, or the only one whose name starts so, or the [Latest]. Else it is nil.
func (x *Index) Find(name string) *IndexedRun {
	var matches []*IndexedRun
	for _, run := range x.Runs {
		if name == Latest || name == run.ID || name == run.Name.String() {
			return run
		}
		if strings.HasPrefix(run.Name.String(), name) {
			matches = append(matches, run)
		}
	}
	if len(matches) != 1 {
		return nil
	}
	return matches[0]
}

// Load reads a run from its records, which are verified and judged again. It reads the
// other runs only if they bear on its verdicts, as under a limit across sessions.
func (x *Index) Load(ctx context.Context, indexed *IndexedRun) (*Run, error) {
	c, isEmpty, err := x.source.config()
	if isEmpty {
		return nil, errors.Join(err, errNoRun)
	}
	if indexed.IsSound || !x.IsProvisional && x.source.Machine != nil {
		narrowed := withChainsOf(c, indexed.files, x.chains)
		narrowed.WantsSession = func(name string) bool { return name == "" || slices.Contains(indexed.sessions, name) }
		run, err := loadNamed(ctx, narrowed, indexed.Name, indexed.holds)
		if err == nil && run.rulings() == indexed.rulings && !run.failsWithOthers() {
			return run, nil
		}
	}
	return loadNamed(ctx, c, indexed.Name, indexed.holds)
}

// Receipts draws up those of several runs, in one reading of the records.
func (x *Index) Receipts(ctx context.Context, indexed []*IndexedRun) []*Receipt {
	c, isEmpty, _ := x.source.config() // as when the index was made
	if isEmpty || len(indexed) == 0 {
		return nil
	}
	runs := map[string]*Run{}
	for _, run := range indexed {
		runs[run.ID] = &Run{Name: run.Name}
	}
	runOf := func(e *event.Event) *Run { return runs[RunID(e.SessionKey())] }
	all := load(ctx, c, func(e *event.Event) bool { return runOf(e) != nil })
	for _, rec := range all.records {
		run := runOf(&rec.Event)
		run.records = append(run.records, rec)
	}
	for _, rec := range all.texts {
		if run := runOf(&rec.Event); run != nil {
			run.texts = append(run.texts, rec)
		}
	}
	receipts := make([]*Receipt, len(indexed))
	for i, entry := range indexed {
		run := runs[entry.ID]
		run.checked = all.checked
		receipts[i] = run.Receipt()
	}
	return receipts
}

func (r *IndexedRun) holds(e *event.Event) bool { return RunID(e.SessionKey()) == r.ID }

// failsWithOthers reports whether it takes the other runs to tell if this one fails a check.
func (r *Run) failsWithOthers() bool {
	allowsSome := func(t policy.Tally) bool { return t.Count > 0 && (t.Share != nil || t.Max != nil && *t.Max > 0) }
	return r.isAllUnmapped() || slices.ContainsFunc(r.checked.Limits, allowsSome)
}

func (r *Run) rulings() (sum uint64) {
	for _, calls := range r.byFinding() {
		sum += rulingHash(calls.Ruling) * uint64(calls.Count)
	}
	return sum
}

// rulingHash is equal for the same verdict on the same grounds, whichever check reached it.
func rulingHash(r *policy.Ruling) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(phrase.Verdict(r)))
	for _, reason := range slices.Concat(r.Reasons, r.Also, r.Notices) {
		hash.Write([]byte("\n" + reason.Rule.String()))
	}
	return hash.Sum64()
}

// An indexer is a lister that also notes each run's files, risks and text.
type indexer struct {
	*lister
	drafts  map[*Entry]*draft
	printed printedSecrets
}

// A draft is an [IndexedRun] whose events are still being read.
type draft struct {
	IndexedRun
	risks riskList
	text  searchTextBuilder
}

func (x *indexer) Wants(kind event.Kind) bool {
	return x.lister.Wants(kind) || kind == event.Prompt || kind == event.FileChange || kind.IsReply()
}

func (x *indexer) See(e policy.Assessed) {
	x.lister.See(e)
	entry := x.bySeq[e.Seq]
	if entry == nil {
		return
	}
	d := x.drafts[entry]
	if d == nil {
		d = &draft{IndexedRun: IndexedRun{Entry: entry}, risks: riskList{withoutExamples: true}}
		x.drafts[entry] = d
	}
	if !slices.Contains(d.files, e.File) {
		d.files = append(d.files, e.File)
	}
	if !slices.Contains(d.sessions, e.Session) {
		d.sessions = append(d.sessions, strings.Clone(e.Session))
	}
	if d.Folder.IsZero() && e.Cwd != "" {
		d.Folder = redact.Name(path.Base(strings.ReplaceAll(e.Cwd, `\`, "/")))
	}
	rec := x.printed.record(e)
	if rec.Kind == event.Command {
		rec = asShellCall(rec)
	}
	if rec.Kind == event.ToolCall {
		d.risks.addCall(rec)
	}
	if rec.Kind.IsReply() {
		rec.secrets = x.printed.reply(e.Event).secrets
		d.risks.addSecrets(rec)
		return
	}
	d.text.add(rec.searchLine())
}

// takeVerdicts is given nil if nothing was judged.
func (x *indexer) takeVerdicts(j *policy.Judgement) {
	for _, d := range x.drafts {
		d.risks.settle(j)
	}
	if j == nil {
		return
	}
	hashes := map[*policy.Finding]uint64{}
	for seq, finding := range j.BySeq() {
		d := x.drafts[x.bySeq[seq]]
		if d == nil {
			continue
		}
		if _, isKnown := hashes[finding]; !isKnown {
			hashes[finding] = rulingHash(finding.Ruling)
		}
		d.rulings += hashes[finding]
		if finding.Verdict != policy.Pass {
			d.risks.addVerdict(&record{Event: event.Event{Seq: seq}, finding: finding})
		}
	}
}

func (d *draft) finish() *IndexedRun {
	run := d.IndexedRun
	run.ID = RunID(run.key)
	run.text = d.text.finish(run.Name, run.Folder)
	for _, risk := range d.risks.finish() {
		if risk.Severity.Rank() > run.Risk.Rank() {
			run.Risk = risk.Severity
		}
	}
	return &run
}
