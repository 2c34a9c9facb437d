package policy

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/journal"
)

// ErrOutOfOrder means that a replayed event belongs before one that its session
// has had. Replay everything into a new [Live].
var ErrOutOfOrder = errors.New("an event is earlier than those of its session that were taken in before")

// Replay takes in recorded events, to catch up with a ledger. It orders them as
// a [Judge] does and, unless until is zero, leaves out those after it. read
// delivers them in recorded order. After an error, l is of no more use.
func (l *Live) Replay(until time.Time, read func(deliver func([]event.Event)) error) error {
	return l.replay(until, false, read)
}

// Merge is [Live.Replay] for files from elsewhere, which may repeat events that l has had. So
// an event at the very instant of its session's latest is out of order too.
func (l *Live) Merge(read func(deliver func([]event.Event)) error) error {
	return l.replay(time.Time{}, true, read)
}

func (l *Live) replay(until time.Time, mayRepeat bool, read func(deliver func([]event.Event)) error) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	options := l.options
	options.NoPreviews = true
	judge := newJudge(l.rules, options, l.assessor.Tally, l.state)
	judge.previews.count = maxPreviews // nobody will list these calls
	if err := read(func(events []event.Event) { judge.Add(events...) }); err != nil {
		return err
	}
	for _, key := range judge.sessions() {
		if err := l.recall(key); err != nil {
			return err
		}
	}

	p := judge.newPass()
	p.goesOn = true
	order := judge.journal.Order()
	sessionAt := func(m journal.Moment) event.SessionKey {
		return judge.journal.Origin(judge.journal.Entry(m.Entry())).Key
	}
	isReached := func(m journal.Moment) bool { return l.state.HasReached(sessionAt(m), m.At) }
	if mayRepeat && slices.ContainsFunc(order, isReached) {
		return ErrOutOfOrder
	}
	for _, m := range order {
		switch {
		case !until.IsZero() && m.At > until.UnixMicro():
			return nil
		case l.state.IsLate(sessionAt(m), m.At):
			return ErrOutOfOrder
		}
		p.apply(m, 0)
	}
	return nil
}

// sessions lists those that the judge has anything about, some more than once.
func (j *Judge) sessions() []event.SessionKey {
	var keys []event.SessionKey
	for _, origin := range j.journal.Origins() {
		keys = append(keys, origin.Key)
	}
	for _, left := range j.leftOut {
		keys = append(keys, event.SessionKey(left.session))
	}
	for _, first := range j.sameAs {
		keys = append(keys, event.SessionKey(first.Session))
	}
	return keys
}

// A SessionStore keeps the sessions that [Live.Save] gave it, so that a Live
// holds in memory only those that it is asked about, and forgets none.
type SessionStore interface {
	// Load returns nil for a session that was never stored. If it cannot be
	// sure of that, it must fail.
	Load(event.SessionKey) ([]byte, error)
	// Store adds or replaces sessions. Each is one line of JSON.
	Store(map[event.SessionKey][]byte) error
}

// Save moves the sessions that l has in memory to the store, and returns the
// rest of what it remembers. After an error, l is of no more use.
func (l *Live) Save(store SessionStore) ([]byte, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	common, sessions := l.state.Save()
	l.sessions = store
	return common, store.Store(sessions)
}

// RestoreLive goes on from what [Live.Save] returned and stored, under the same rules.
func RestoreLive(rules *Rules, options Options, saved []byte, store SessionStore) (*Live, error) {
	l := NewLive(rules, options)
	l.sessions = store
	if err := l.state.Restore(saved); err != nil {
		return nil, fmt.Errorf("the saved state is damaged: %w", err)
	}
	return l, nil
}

// recall brings a session into memory.
func (l *Live) recall(key event.SessionKey) error {
	if l.sessions == nil || l.state.Holds(key) {
		return nil
	}
	saved, err := l.sessions.Load(key)
	if err != nil || saved == nil {
		return err
	}
	if err := l.state.RestoreSession(key, saved); err != nil {
		return fmt.Errorf("a saved session is damaged: %w", err)
	}
	return nil
}
