package command

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

// A spool holds exports until the command has ended. They cannot go to the
// ledger one by one: a model's request and its tool's span may come apart, and
// would count as two calls.
//
// Meanwhile a marker among the ledgers fails every check of them, so that a
// recorder that was killed does not leave a run that passes without its calls.
type spool struct {
	guard       *guard.Guard
	id, session string
	// isNamed means that the user has chosen the session's name.
	isNamed bool
	lock    *flock.Flock // held as long as the recorder lives

	mutex sync.Mutex
	file  *os.File
	size  int64
	// exports read each line as it came, since the rules must see a call with its secrets.
	// The file has them redacted, so those that held any are kept in memory.
	exports []io.Reader
	lost    error
}

const (
	spoolSuffix = ".spool"
	// What could not be read is kept under this name, and is not tried again.
	unreadSuffix = ".unread"
)

func (s *spool) path(suffix string) string { return filepath.Join(s.guard.StateDir(), s.id+suffix) }
func (s *spool) marker() string            { return s.guard.UnfinishedMarker(s.id) }

func newSpool(g *guard.Guard, options Options) (*spool, error) {
	// Any write makes the folder of the state, and proves that there is room.
	if err := g.Repair(); err != nil {
		return nil, err
	}
	s := &spool{guard: g, id: guard.NewID(), session: options.Session, isNamed: options.IsNamed}
	s.lock = flock.New(s.path(".lock"))
	if err := s.lock.Lock(); err != nil {
		return nil, err
	}
	return s, g.MarkUnfinished(s.id, s.session)
}

func (s *spool) release() {
	_ = s.lock.Close()
	_ = os.Remove(s.lock.Path()) // a stray lock harms nothing
}

func (s *spool) add(line []byte) error {
	switch string(bytes.TrimSpace(line)) {
	case "{}", `{"resourceSpans":[]}`, `{"resourceLogs":[]}`:
		return nil // an empty export
	}
	redacted, err := rewriteStrings(line, redactString)
	if err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file == nil {
		if s.file, err = os.OpenFile(s.path(spoolSuffix), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
	}
	if _, err := s.file.WriteAt(redacted, s.size); err != nil {
		return err
	}
	if bytes.Equal(redacted, line) {
		s.exports = append(s.exports, io.NewSectionReader(s.file, s.size, int64(len(line))))
	} else {
		s.exports = append(s.exports, bytes.NewReader(line))
	}
	s.size += int64(len(redacted))
	return nil
}

// lose notes an export that was turned away.
func (s *spool) lose(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.lost == nil {
		s.lost = fmt.Errorf("an export of spans was lost: %w", err)
	}
}

// finish removes the marker.
func (s *spool) finish() error { return removeIfThere(s.marker()) }

// drain moves the calls to the ledger. It fails if some may be missing.
func (s *spool) drain(requireCalls bool) (stored Spans, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	unread := s.lost
	if s.file != nil {
		var problems event.Problems
		stored, problems, err = s.transfer()
		if err = cmp.Or(err, s.file.Close()); err != nil {
			return stored, err
		}
		if len(problems) > 0 {
			unread = fmt.Errorf("the spans in %s were not all understood: %s", s.path(unreadSuffix), problems[0].Cause)
			err = os.Rename(s.path(spoolSuffix), s.path(unreadSuffix))
		}
	}
	if unread == nil && stored.Calls == 0 && requireCalls {
		unread = errors.New("no tool span arrived")
	}
	if unread != nil {
		unread = fmt.Errorf("%w; calls may be missing, so checks fail until you remove %s", unread, s.marker())
	}
	return stored, errors.Join(unread, cmp.Or(err, removeIfThere(s.path(spoolSuffix))))
}

func removeIfThere(name string) error {
	if err := os.Remove(name); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func (s *spool) transfer() (stored Spans, problems event.Problems, err error) {
	if s.size == 0 {
		return stored, nil, nil
	}
	// Two recorders that end at once must not choose the same name for a session.
	naming := flock.New(filepath.Join(s.guard.StateDir(), "sessions.lock"))
	if err := naming.Lock(); err != nil {
		return stored, nil, err
	}
	defer func() { _ = naming.Close() }() // it ends with the process at the latest

	// The model's own text is long, and of no use unless a rule reads it.
	keepsResponses := s.guard.Wants(event.Response)
	options := trace.Options{
		Stdin: io.MultiReader(s.exports...),
		Wants: func(kind event.Kind) bool {
			return kind == event.Prompt || kind == event.Result || kind == event.Response && keepsResponses
		},
	}
	writer := newSessionWriter(s.guard, s.session, s.isNamed)
	reading := trace.Read([]string{"-"}, options, writer.add)
	stored.Sessions, err = writer.close()
	stored.Calls = writer.calls
	for _, session := range stored.Sessions {
		if !keepsResponses {
			err = cmp.Or(err, s.guard.LeaveOut(session, event.Response))
		}
	}
	// Spans that are about no agent, such as a web server's, are like none at all.
	aboutNoAgent := func(p event.Problem) bool { return strings.HasPrefix(p.Cause, "no span follows a known convention") }
	return stored, slices.DeleteFunc(reading.Problems, aboutNoAgent), err
}

// Recover stores what the recorders that were killed had received, and counts
// them. Their markers stay, since nobody knows what they missed.
func Recover(g *guard.Guard) (finished int, err error) {
	entries, _ := os.ReadDir(g.StateDir()) // there may be none yet
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), spoolSuffix)
		if !ok {
			continue
		}
		s := &spool{guard: g, id: id}
		s.lock = flock.New(s.path(".lock"))
		if orphaned, _ := s.lock.TryLock(); orphaned {
			err = errors.Join(err, s.resume())
			s.release()
			finished++
		}
	}
	return finished, err
}

func (s *spool) resume() error {
	marker, _ := os.ReadFile(s.marker()) // without it, the session is unknown
	s.session = cmp.Or(gjson.GetBytes(marker, "session").Str, s.id)
	exports, err := os.ReadFile(s.path(spoolSuffix))
	if errors.Is(err, os.ErrNotExist) {
		return nil // its recorder has just finished
	} else if err != nil {
		return err
	}
	// An unfinished line was never acknowledged.
	s.size = int64(bytes.LastIndexByte(exports, '\n') + 1)
	s.exports = []io.Reader{bytes.NewReader(exports[:s.size])}
	s.file, err = os.Open(s.path(spoolSuffix))
	if err == nil {
		_, err = s.drain(false)
	}
	return err
}
