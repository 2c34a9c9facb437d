package history

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A savedIndex is a cache of the list alone. Receipts are always drawn from the records.
type savedIndex struct {
	Runs []savedRun
}

type savedRun struct {
	ID, Name, Agent, Goal string
	Folder                string
	IsDamaged             bool
	Span                  Span
	Counts                policy.Counts
	Risk                  event.Severity
}

var anyText = jsontext.AllowInvalidUTF8(true)

// indexFile is in the user's cache folder, so that looking at a project writes nothing into it.
func (s Source) indexFile() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	key := fmt.Appendf(nil, "%q %q %q %#v", here, s.Config.Events, s.Config.Rules, s.Config.Permissions)
	if s.Machine != nil {
		key = fmt.Appendf(key, " machine %q", s.Machine.Roots)
	}
	return filepath.Join(cache, "agentgate", "index", fmt.Sprintf("%.12x.json", sha256.Sum256(key))), nil
}

// Save keeps the list of runs for [Source.SavedIndex].
func (x *Index) Save() error {
	name, err := x.source.indexFile()
	if err != nil {
		return err
	}
	var saved savedIndex
	for _, run := range x.Runs {
		saved.Runs = append(saved.Runs, savedRun{
			ID: run.ID, Name: run.Name.String(), Agent: run.Agent.String(), Goal: run.Goal.String(),
			Folder: run.Folder.String(), IsDamaged: run.IsDamaged, Span: run.Span, Counts: run.Counts, Risk: run.Risk,
		})
	}
	return durable.Write(name, 0o600, func(w io.Writer) error { return json.MarshalWrite(w, saved, anyText) })
}

// readSaved returns nil if there is no such file, or it cannot be used.
func (s Source) readSaved() *savedIndex {
	name, err := s.indexFile()
	if err != nil {
		return nil
	}
	data, err := os.ReadFile(name)
	var saved savedIndex
	if err != nil || json.Unmarshal(data, &saved, anyText) != nil {
		return nil
	}
	return &saved
}

// SavedIndex returns the index that was last saved, however old it is, or nil.
func (s Source) SavedIndex() *Index {
	saved := s.readSaved()
	if saved == nil {
		return nil
	}
	index := &Index{IsProvisional: true, source: s}
	for _, run := range saved.Runs {
		index.Runs = append(index.Runs, run.restore())
	}
	return index
}

// restore redacts again, since anything may have been written to the file.
func (r *savedRun) restore() *IndexedRun {
	entry := &Entry{
		Name: redact.String(r.Name), Span: r.Span, Agent: redact.String(r.Agent), Goal: redact.String(r.Goal),
		Counts: r.Counts, actor: r.Agent,
	}
	return &IndexedRun{Entry: entry, ID: r.ID, Risk: r.Risk, Folder: redact.String(r.Folder), IsDamaged: r.IsDamaged}
}
