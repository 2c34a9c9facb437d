package ledger

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Prunes reports whether the writer ever removes files.
func (w *Writer) Prunes() bool { return w.KeepFiles > 0 || w.KeepFor > 0 || w.KeepBytes > 0 }

// prune applies retention. The record is written before any file goes.
func (t *Tail) prune() error {
	w := t.writer
	if !w.Prunes() {
		return nil
	}
	expired, err := t.expired()
	if err != nil {
		return err
	}
	files, records := w.describe(expired)
	if len(files) == 0 {
		return nil
	}
	summary, ok := w.summarise(files)
	if !ok {
		return nil // what cannot be read stays for every check to find
	}
	members := `"files":[` + strings.Join(records, ",") + `]`
	if len(summary.Members) > len("{}") {
		members += "," + summary.Members[1:len(summary.Members)-1]
	}
	lines := append([][]byte{note(kindPruned, "{"+members+"}")}, summary.Carried...)
	if err := t.write(lines...); err != nil {
		return err
	}
	if err := t.file.Sync(); err != nil {
		return err
	}
	for _, name := range files {
		if err := os.Remove(name); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) summarise(files []string) (Summary, bool) {
	if w.Summarise == nil {
		return Summary{}, true
	}
	summary, err := w.Summarise(files)
	return summary, err == nil
}

// describe returns the path of each part, and its name, length and last hash as
// JSON. It leaves out a damaged chain, which stays for every check to find.
func (w *Writer) describe(parts []part) (files, records []string) {
	heads := map[part]Head{}
	damaged := map[string]bool{}
	for _, p := range parts {
		head, err := w.headOf(p)
		heads[p] = head
		damaged[p.chain] = damaged[p.chain] || err != nil
	}
	for _, p := range parts {
		if head := heads[p]; !damaged[p.chain] {
			files = append(files, w.path(p))
			records = append(records, fmt.Sprintf(`{"file":%q,"length":%d,"head":"%x"}`, p.name(), head.Length, head.Hash))
		}
	}
	return files, records
}

// expired lists the files to remove, in an order that leaves no gap if it is
// cut short. The current chain loses its oldest files. Another chain goes whole
// or not at all, since it could not record its own pruning. A closed one stays.
func (t *Tail) expired() ([]part, error) {
	w := t.writer
	entries, err := os.ReadDir(w.Dir)
	if err != nil {
		return nil, err
	}
	var own, others []part
	size := w.fullSize() // of the current file, by the time that this runs again
	kept, count := map[string]bool{}, 1
	for _, entry := range slices.Backward(entries) {
		p, ok := parsePart(entry.Name())
		info, err := entry.Info()
		if !ok || err != nil || p == t.part {
			continue
		}
		count++
		size += info.Size()
		old := w.KeepFiles > 0 && count > w.KeepFiles ||
			w.KeepFor > 0 && time.Since(info.ModTime()) > w.KeepFor ||
			w.KeepBytes > 0 && size > w.KeepBytes
		switch {
		case p.chain == t.part.chain && (old || len(own) > 0):
			own = append(own, p)
		case old:
			others = append(others, p)
		default:
			kept[p.chain] = true
		}
	}
	slices.Reverse(own)
	slices.Reverse(others)
	stays := func(p part) bool { return kept[p.chain] || w.Closed != nil && w.Closed(p.pattern()) }
	return append(own, slices.DeleteFunc(others, stays)...), nil
}
