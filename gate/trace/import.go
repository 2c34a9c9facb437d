package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	hashed "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/internal/pipe"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/policy/event"
)

// Import reads like [Read] and writes a new ledger to w, one line an event.
// encode returns what is stored of an event, and may change it.
//
// The ledger ends with a line that names the kinds of event that were not
// stored, if any. If the reading has problems or breaks, the events found are
// still written, and then a line that makes every check of the ledger fail. The
// error is w's.
func Import(
	w io.Writer, patterns []string, options Options, encode func(*event.Event) []byte,
) (*Reading, hashed.Head, error) {
	return ImportSome(w, patterns, options, encode, nil)
}

// ImportSome is [Import] for the events that keep accepts, or all if it is nil. The others
// count as pruned, so a rule that would have gone by them is unchecked.
func ImportSome(
	w io.Writer, patterns []string, options Options, encode func(*event.Event) []byte, keep func(*event.Event) bool,
) (*Reading, hashed.Head, error) {
	im := &importer{
		w: w, encodeOne: encode, keep: keep,
		leftOut: map[event.Kind]bool{}, recordings: map[event.SessionKey]string{}, digest: sha256.New(),
	}
	im.encoded = pipe.New(im.write)
	wants := options.Wants
	options.Wants = func(kind event.Kind) bool {
		return kind == event.LeftOut || kind == event.Pruned || wants != nil && wants(kind)
	}
	options.Reuse = &im.batches
	reading := Read(patterns, options, im.take)
	if im.found {
		im.store(im.closingLines(reading))
	}
	im.encoded.Wait()
	return reading, im.head, im.err
}

type importer struct {
	w         io.Writer
	encodeOne func(*event.Event) []byte
	encoded   *pipe.Pipe[[][]byte]
	batches   Pool
	found     bool
	keep      func(*event.Event) bool
	dropped   *event.Pruning // nil until an event is not kept
	leftOut   map[event.Kind]bool
	// recordings has the new name of each source of events without a session.
	recordings map[event.SessionKey]string
	sources    []event.SessionKey // scratch
	digest     hash.Hash          // of what is stored of each batch in which such a source starts

	// These belong to write.
	head  hashed.Head
	lines []byte
	err   error
}

func (im *importer) take(events []event.Event) {
	events = slices.DeleteFunc(events, func(e event.Event) bool {
		if im.drops(&e) {
			return true
		}
		if e.Kind == event.LeftOut {
			for kind := range gjson.Get(e.Args.JSON, "kinds").Values() {
				im.leftOut[event.Kind(kind.Str)] = true
			}
		}
		return e.Kind == event.LeftOut
	})
	im.found = im.found || len(events) > 0
	im.renameRecordings(events)
	im.store(events)
}

func (im *importer) drops(e *event.Event) bool {
	isAboutAll := e.Kind.IsReserved() && e.Session == ""
	if im.keep == nil || isAboutAll || im.keep(e) {
		return false
	}
	if im.dropped == nil {
		im.dropped = new(event.Pruning)
	}
	im.dropped.Add(e)
	return true
}

// renameRecordings keeps apart the sources that stand for sessions. The first
// needs no name, since the new ledger stands for it. The others are named by a
// digest of what is stored, so that two imports differ and no path or secret shows.
func (im *importer) renameRecordings(events []event.Event) {
	sources := slices.Grow(im.sources[:0], len(events))[:len(events)] // empty for an event that needs none
	clear(sources)
	im.sources = sources
	for i := range events {
		e := &events[i]
		if e.Session == "" && !e.Kind.IsReserved() {
			sources[i] = e.SessionKey()
		}
		e.Recording = ""
	}
	if slices.ContainsFunc(sources, im.isNew) {
		for _, object := range im.encode(events) {
			im.digest.Write(object)
		}
	}
	for i, source := range sources {
		if im.isNew(source) {
			im.recordings[source] = im.nextName()
		}
		events[i].Recording = im.recordings[source]
	}
}

func (im *importer) isNew(source event.SessionKey) bool {
	_, known := im.recordings[source]
	return source != "" && !known
}

func (im *importer) nextName() string {
	if len(im.recordings) == 0 {
		return ""
	}
	im.digest.Write([]byte{0}) // each name differs from the one before
	return hex.EncodeToString(im.digest.Sum(nil)[:8])
}

func (im *importer) closingLines(reading *Reading) (lines []event.Event) {
	if im.dropped != nil {
		lines = append(lines, event.Event{Kind: event.Pruned, Args: im.dropped.Args()})
	}
	for _, kind := range reading.leftOut {
		im.leftOut[kind] = true
	}
	if len(im.leftOut) > 0 {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(im.leftOut)) {
			kinds = append(kinds, event.Quote(string(kind)))
		}
		var args event.Object
		args.Raw("kinds", "["+strings.Join(kinds, ",")+"]")
		lines = append(lines, event.Event{Kind: event.LeftOut, Args: event.Args{JSON: args.String()}})
	}
	if len(reading.Problems)+len(reading.Breaks) > 0 {
		lines = append(lines, event.Event{Kind: event.Incomplete})
	}
	return lines
}

func (im *importer) store(events []event.Event) {
	im.encoded.Go(func() [][]byte {
		defer im.batches.Put(events)
		return im.encode(events)
	})
}

func (im *importer) encode(events []event.Event) [][]byte {
	objects := make([][]byte, len(events))
	var e event.Event
	for i := range events {
		e = events[i]
		if im.encodeOne == nil || e.Kind.IsReserved() {
			objects[i] = ledger.Encode(&e)
		} else {
			objects[i] = im.encodeOne(&e)
		}
	}
	return objects
}

func (im *importer) write(objects [][]byte) {
	im.lines = im.lines[:0]
	for _, object := range objects {
		im.lines = im.head.Append(im.lines, object)
	}
	if im.err == nil {
		_, im.err = im.w.Write(im.lines)
	}
}
