package dashboard

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/agentgate/agentgate/gate/history"
)

const (
	// restFactor is how many times as long as a reading took the next one waits, so
	// that a large and busy store does not keep a core busy. A pause under minRest is not worth making.
	restFactor = 2
	minRest    = 100 * time.Millisecond
	// maxLoadedRuns are kept, so that going between a run's pages reads nothing.
	maxLoadedRuns = 4
	// keepLoaded bounds that, since a file can be altered without a change of its size or time.
	keepLoaded = time.Minute
)

// records keeps the index of a source up to date, for as long as somebody is asking.
type records struct {
	source  history.Source
	readers sync.WaitGroup

	mu        sync.Mutex
	index     *history.Index // nil until there is one
	reading   chan struct{}  // closed when the reading under way ends; nil if there is none
	restUntil time.Time

	loading sync.Mutex
	loaded  []loadedRun // newest last
}

type loadedRun struct {
	id, stamp string
	run       *history.Run
	at        time.Time
}

func newRecords(source history.Source) *records {
	return &records{source: source, index: source.SavedIndex()}
}

// refresh starts a reading unless the last was too recent. It returns nil if none is under way.
func (r *records) refresh() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading == nil && !time.Now().Before(r.restUntil) {
		r.reading = make(chan struct{})
		r.readers.Go(r.read)
	}
	return r.reading
}

func (r *records) read() {
	start := time.Now()
	index := r.newest()
	if index == nil {
		r.showNewestFirst()
	}
	isStale := index == nil || index.IsProvisional || index.Stamp != r.source.Stamp()
	if isStale {
		index = r.source.Index(context.Background())
	}

	r.mu.Lock()
	r.index = index
	if rest := restFactor * time.Since(start); rest >= minRest {
		r.restUntil = time.Now().Add(rest)
	}
	close(r.reading)
	r.reading = nil
	r.mu.Unlock()

	if isStale {
		_ = index.Save() // or the next start waits for the records
	}
}

// showNewestFirst is for the first start, when no list has been saved.
func (r *records) showNewestFirst() {
	index := r.source.Newest(context.Background(), runsPerPage)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.index = index
}

func (r *records) newest() *history.Index {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.index
}

// current waits for a reading until ctx ends, and returns the newest index then. That may be nil.
func (r *records) current(ctx context.Context) *history.Index {
	if done := r.refresh(); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return r.newest()
}

// patience is how long a page waits for a reading, before it makes do with what there is.
const patience = 150 * time.Millisecond

// soon is [records.current] for a page that had better show something at once.
func (r *records) soon(ctx context.Context) *history.Index {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return r.current(ctx)
}

// load reads one run at a time, since each reading uses every core.
func (r *records) load(ctx context.Context, index *history.Index, indexed *history.IndexedRun) (*history.Run, error) {
	r.loading.Lock()
	defer r.loading.Unlock()
	r.loaded = slices.DeleteFunc(r.loaded, func(known loadedRun) bool {
		return known.stamp != index.Stamp || time.Since(known.at) > keepLoaded
	})
	for _, known := range r.loaded {
		if known.id == indexed.ID {
			return known.run, nil
		}
	}
	run, err := index.Load(context.WithoutCancel(ctx), indexed) // others will be shown it too
	if err != nil {
		return nil, err
	}
	if len(r.loaded) == maxLoadedRuns {
		r.loaded = slices.Delete(r.loaded, 0, 1)
	}
	r.loaded = append(r.loaded, loadedRun{id: indexed.ID, stamp: index.Stamp, run: run, at: time.Now()})
	return run, nil
}
