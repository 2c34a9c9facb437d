// Package trace reads what agents leave behind and turns it into events.
//
// Start with [Read]. It finds files, recognises each by its content, and reads
// it once, as a stream: the same bytes are hashed, chain-checked and decoded.
// [Import] writes the events as a ledger.
//
// The formats are listed in formats.go, and internal/format says how to add one.
//
// Nothing is passed over in silence. What cannot be understood is a problem in
// the [Reading], and arguments that a file lacks are unknown, never empty.
package trace

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// Options adjust a reading. The zero value reads every tool call.
type Options struct {
	// Stdin is what the name "-" reads.
	Stdin io.Reader
	// Held are files that are in memory. They are read after those that patterns name.
	Held []Held
	// Wants says which kinds of event to deliver besides tool calls.
	Wants func(event.Kind) bool
	// WantsResult, if not nil, lets a reader pass over the results whose text it declines.
	// It is called on many cores.
	WantsResult func(text string) bool
	// WantsSession, if not nil, lets the reader of a ledger pass over the events of the sessions that
	// it declines. Their lines are still verified, and shown to LedgerLine with only their kind,
	// session and time. It is called on many cores.
	WantsSession func(name string) bool
	// ChainsOnly checks chains and takes digests, and delivers no events. A
	// file without a chain may then be anything.
	ChainsOnly bool
	// Own maps the caller's own files, such as its rules, to what they are. In
	// a folder they are passed over.
	Own map[string]string
	// PassOver gives a reason to leave out a file that a pattern matched, or none.
	PassOver func(name string) string
	// LedgerLine is shown each line of a gate ledger as it stands, whatever
	// its kind and also if it is a repeat. It must not keep the event.
	LedgerLine func(chain.Link, *event.Event)
	// Progress is told how many bytes have been read so far.
	Progress func(bytes int64)
	// Reuse, if not nil, supplies the slices that are delivered.
	Reuse *Pool
}

// A Held file need not be on the disk.
type Held struct {
	Name string
	Data []byte
}

// A Pool lets a reading fill the same slices again, which saves about a tenth of
// the time on plain events. The zero value is ready to use.
type Pool struct{ spare sync.Pool }

// Put takes back a delivered slice that nothing uses any more.
func (p *Pool) Put(events []event.Event) {
	clear(events)
	p.spare.Put(new(events[:0]))
}

// get returns nil if there is nothing to reuse.
func (p *Pool) get() []event.Event {
	if p != nil {
		if spare, ok := p.spare.Get().(*[]event.Event); ok {
			return *spare
		}
	}
	return nil
}

// Opening is a kind for [Options.Wants] that asks for prompts, of which the first of
// each session is enough. In spans, that saves going through each request to a model.
const Opening event.Kind = "opening"

// A Reading is the account of what was read.
type Reading struct {
	Inputs  []Input
	Skipped []Skipped
	// Problems mean that calls may have been missed.
	Problems []event.Problem
	Chains   []chain.Chain
	Breaks   []chain.Break
	// NoFiles means that no pattern matched anything.
	NoFiles bool

	// leftOut are the kinds of event that were, or may have been, there and not wanted.
	leftOut []event.Kind
}

// An Input is one file that was read.
type Input struct {
	File    string `json:"file"`
	Format  string `json:"format"` // empty if it was not recognised
	SHA256  string `json:"sha256"` // of the bytes as stored
	Bytes   int64  `json:"bytes"`
	Chained bool   `json:"chained"`
	Records int    `json:"records"`
	Calls   int    `json:"calls"`
	// Repeats are calls already seen, here or in an earlier file.
	Repeats int      `json:"repeats,omitzero"`
	Notes   []string `json:"notes,omitempty"`
}

// Skipped is a file in a folder that is known not to hold events.
type Skipped struct {
	File string `json:"file"`
	What string `json:"what"`
}

// Read reads the files, folders and ** globs in patterns, and "-". It passes
// each distinct event to deliver, in recorded order, from one goroutine at a
// time. deliver may keep the slice.
func Read(patterns []string, options Options, deliver func([]event.Event)) *Reading {
	return read(func(r *reader) { r.find(patterns) }, options, deliver)
}

// ReadPart is [Read] for a folder that is taken to hold only the entries with these names.
func ReadPart(folder string, names []string, options Options, deliver func([]event.Event)) *Reading {
	return read(func(r *reader) { r.findPart(folder, names) }, options, deliver)
}

func read(find func(*reader), options Options, deliver func([]event.Event)) *Reading {
	r := &reader{
		options:    options,
		reading:    &Reading{},
		opener:     stream.Opener{Stdin: options.Stdin, Progress: options.Progress},
		queued:     map[string]bool{},
		recordings: map[chainEnd]string{},
		parts:      map[uint64]bool{},
	}
	r.joiner = join.New(options.wants, deliver, options.Reuse.get)
	find(r)
	r.opener.Held = map[string]*bytes.Reader{}
	for _, held := range options.Held {
		// If a pattern has found it in a checkout too, it is read once, as it is held.
		r.opener.Held[held.Name] = bytes.NewReader(held.Data)
		if !slices.ContainsFunc(r.queue, func(c candidate) bool { return c.name == held.Name }) {
			r.queue = append(r.queue, candidate{name: held.Name, named: !ledger.IsBeside(held.Name)})
		}
	}
	for i := 0; i < len(r.queue); i++ { // a file may add those it points to
		r.readFile(r.queue[i])
		if i == len(r.queue)-1 {
			r.seekNeeded()
		}
	}
	r.joiner.Close()
	r.reportNeeds()
	r.reading.Inputs = slices.Grow(r.reading.Inputs, len(r.files))
	for _, f := range r.files {
		r.reading.Inputs = append(r.reading.Inputs, f.account())
	}
	r.reading.Chains, r.reading.Breaks = chain.Join(r.segments)
	r.reading.leftOut = append(r.reading.leftOut, r.joiner.LeftOut()...)
	return r.reading
}

// A reader is the state that all files of one reading share.
type reader struct {
	options Options
	reading *Reading
	opener  stream.Opener
	joiner  *join.Joiner

	queue  []candidate
	queued map[string]bool // by real path
	files  []*file

	segments   []*chain.Segment
	recordings map[chainEnd]string

	// parts are those of runs, by their hashes: true if provided, false if only needed.
	parts  map[uint64]bool
	needs  []need
	sought int // how many of the needs have been looked into
}

func (o *Options) wants(kind event.Kind) bool {
	switch {
	case o.ChainsOnly:
		return false
	case kind == event.ToolCall:
		return true
	}
	return o.asksFor(kind) || kind == event.Prompt && o.asksFor(Opening)
}

func (o *Options) asksFor(kind event.Kind) bool { return o.Wants != nil && o.Wants(kind) }

func (o *Options) wanted() format.Wanted {
	return format.Wanted{
		Calls:       o.wants(event.ToolCall),
		Prompts:     o.wants(event.Prompt),
		Responses:   o.wants(event.Response),
		Results:     o.wants(event.Result),
		Result:      o.WantsResult,
		Session:     o.WantsSession,
		OnlyOpening: !o.asksFor(event.Prompt),
	}
}
