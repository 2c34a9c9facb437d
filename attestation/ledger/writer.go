package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentgate/agentgate/attestation/durable"
)

// defaultRotateAt is the size at which a chain goes on in a new file.
const defaultRotateAt = 32 << 20

// maxWait bounds the wait for other writers, one of which may be stopped.
const maxWait = 10 * time.Second

// A Writer appends to the current chain of a folder. Any number of goroutines
// and processes may write to one folder. Set its fields before the first use.
//
// A line that was acknowledged has reached the operating system, so it outlives
// the process. [Writer.Sync] flushes it to the disk.
type Writer struct {
	Dir string
	// RotateAt is in bytes; 0 means [defaultRotateAt]. It is at most a quarter of KeepBytes.
	RotateAt int64
	// RotateAfter, if set, also begins a new file once the current one is that old.
	RotateAfter time.Duration
	// KeepFiles, KeepFor and KeepBytes, if set, remove the oldest files whenever a
	// new one is begun. The chain records what was removed. KeepBytes is for all
	// files, and leaves room for the new one to fill.
	KeepFiles int
	KeepFor   time.Duration
	KeepBytes int64
	// Closed, if set, is asked whether the chain whose files match a pattern
	// must stay as it is. A new chain is then begun.
	Closed func(pattern string) bool
	// Summarise, if set, is given the files that are about to be removed. After
	// an error the files stay.
	Summarise func(files []string) (Summary, error)

	mutex     sync.Mutex
	syncIsDue atomic.Bool
}

// A Summary is what a chain keeps of the files that it loses.
type Summary struct {
	// Members is a JSON object, whose members go into the line that records the removal.
	Members string
	// Carried are events that follow that line.
	Carried [][]byte
}

// StateDir is beside the folder, so that the folder holds only ledgers. It has
// the lock, the name of the current file and the torn tails that were set aside.
func (w *Writer) StateDir() string { return filepath.Clean(w.Dir) + ".state" }

// Append adds events, each a compact JSON object, with no other line between.
func (w *Writer) Append(events ...[]byte) error {
	return w.Update(func(t *Tail) error { return t.Append(events...) })
}

// Update calls change while no other writer can append. What a killed writer
// left unfinished has been repaired by then.
func (w *Writer) Update(change func(*Tail) error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	lock, err := w.lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }() // the system releases it in any case
	t := &Tail{writer: w}
	err = t.resume()
	if err == nil {
		err = change(t)
	}
	return cmp.Or(err, t.close())
}

// MakeStateDir keeps the folder out of git: a copy in another checkout would fork the chain.
func (w *Writer) MakeStateDir() error {
	ignore := filepath.Join(w.StateDir(), ".gitignore")
	if _, err := os.Stat(ignore); err == nil {
		return nil
	}
	return cmp.Or(os.MkdirAll(w.StateDir(), 0o755), os.WriteFile(ignore, []byte("*\n"), 0o644))
}

// Chain names the current chain, if there is one. Another writer may end it at any time.
func (w *Writer) Chain() string {
	p, _ := w.current()
	return p.chain
}

// CurrentFile is the path of the file that was last appended to, if there is one. Another
// writer may begin a new one at any time.
func (w *Writer) CurrentFile() string {
	p, ok := w.current()
	if !ok {
		return ""
	}
	return w.path(p)
}

// AppendAside stores events as a chain of their own, which needs no lock.
func (w *Writer) AppendAside(events ...[]byte) error {
	var head Head
	var lines []byte
	for _, event := range events {
		lines = head.Append(lines, event)
	}
	return durable.Write(w.path(newChain()), 0o644, durable.Bytes(lines))
}

func (w *Writer) lock() (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), maxWait)
	defer cancel()
	if err := w.MakeStateDir(); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(w.StateDir(), "writer.lock"), flock.SetPermissions(0o644))
	_, err := lock.TryLockContext(ctx, time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another process has held %s for %v: resume or end it", lock.Path(), maxWait)
	}
	return lock, err
}

// A Tail is the end of the current chain, during [Writer.Update].
type Tail struct {
	writer *Writer
	part   part
	file   *os.File // nil until the chain has begun
	size   int64
	head   Head
	named  bool // part is that of a chain which has yet to begin
}

// A Position is the place after a line.
type Position struct {
	File   string // empty before the first line of a chain
	Offset int64
	Head   Head
}

// Position is where the chain ends now.
func (t *Tail) Position() Position {
	if t.file == nil {
		return Position{}
	}
	return Position{File: t.part.name(), Offset: t.size, Head: t.head}
}

// Chain names the chain that the next line will be part of, as [ChainOf] does.
func (t *Tail) Chain() string {
	if t.file == nil && !t.named {
		t.part = newChain()
		t.named = true
	}
	return t.part.chain
}

// Append adds events, each a compact JSON object.
func (t *Tail) Append(events ...[]byte) error {
	var err error
	switch {
	case t.file == nil:
		err = t.begin()
	case t.size >= t.writer.fullSize(), t.isOld():
		err = t.rotate()
	}
	if err != nil {
		return err
	}
	first := t.size == 0
	if err := t.write(events...); err != nil || !first {
		return err
	}
	return t.prune()
}

// fullSize is small enough for retention by size to keep most of what it may.
func (w *Writer) fullSize() int64 {
	size := cmp.Or(w.RotateAt, defaultRotateAt)
	if w.KeepBytes > 0 {
		return min(size, max(1, w.KeepBytes/4))
	}
	return size
}

// isOld goes by when the file was named as the current one, which is when it was begun.
func (t *Tail) isOld() bool {
	if t.writer.RotateAfter == 0 || t.size == 0 {
		return false
	}
	named, err := os.Stat(t.writer.pointer())
	return err == nil && time.Since(named.ModTime()) >= t.writer.RotateAfter
}

func (t *Tail) write(events ...[]byte) error {
	var lines []byte
	head := t.head
	for _, event := range events {
		lines = head.Append(lines, event)
	}
	if _, err := t.file.WriteAt(lines, t.size); err != nil {
		_ = t.file.Truncate(t.size) // if this fails too, the next writer finds a torn tail
		return err
	}
	t.head = head
	t.size += int64(len(lines))
	return nil
}

// resume opens the current file. Without one that can be continued, the tail
// stays empty, and the next line begins a chain.
func (t *Tail) resume() error {
	p, ok := t.writer.current()
	if !ok {
		return nil
	}
	file, err := os.OpenFile(t.writer.path(p), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	t.part = p
	t.file = file
	err = t.findEnd()
	if errors.Is(err, errDamaged) || err == nil && t.writer.Closed != nil && t.writer.Closed(p.pattern()) {
		// The damage stays for every check to find, and recording goes on.
		return cmp.Or(t.close(), os.Remove(t.writer.pointer()))
	}
	return err
}

// begin names the file before making it, so that a kill leaves none unnamed.
func (t *Tail) begin() error {
	t.Chain()
	t.head = Head{}
	if err := cmp.Or(os.MkdirAll(t.writer.Dir, 0o755), t.writer.setCurrent(t.part)); err != nil {
		return err
	}
	return t.create()
}

// rotate makes the file before naming it; [Writer.current] looks ahead.
func (t *Tail) rotate() error {
	if err := cmp.Or(t.file.Sync(), t.close()); err != nil {
		return err
	}
	t.part.number++
	if err := t.create(); err != nil {
		return err
	}
	return t.writer.setCurrent(t.part)
}

func (t *Tail) create() (err error) {
	t.size = 0
	t.file, err = os.OpenFile(t.writer.path(t.part), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
	t.writer.syncFolder()
	return err
}

// close removes a file that got no line, as an empty one fails every check.
func (t *Tail) close() error {
	file := t.file
	t.file = nil
	if file == nil {
		return nil
	}
	info, statErr := file.Stat()
	if err := cmp.Or(statErr, file.Close()); err != nil || info.Size() > 0 {
		return err
	}
	if t.part.number > 1 {
		if err := t.writer.setCurrent(part{chain: t.part.chain, number: t.part.number - 1}); err != nil {
			return err
		}
	}
	return os.Remove(file.Name())
}
