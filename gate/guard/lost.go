package guard

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentgate/agentgate/attestation/durable"
	chained "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// appendAside stores lines that could not go into the current chain, mostly
// because another process holds the lock.
func (g *Guard) appendAside(lines []*line) error {
	for _, l := range lines {
		l.stamp(g.writer.Chain())
	}
	if err := g.writer.AppendAside(g.encodeAll(lines)...); err != nil {
		return err
	}
	g.written(lines)
	return nil
}

// NoteLost says that an event of the session happened and is in no ledger. Every
// check of the folder then fails, until somebody removes the note.
func (g *Guard) NoteLost(session string, cause error) {
	NoteLost(g.options.Project, g.Dir(), session, cause)
}

// NoteLost is [Guard.NoteLost] for a project's folder on which no guard could be opened.
func NoteLost(root, dir, session string, cause error) {
	if box := outboxOf(root); box != nil {
		box.NoteLost(session)
	}
	name := fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(session)), ledger.LostSuffix)
	text := fmt.Sprintf("%s: %s\n", time.Now().UTC().Format(time.RFC3339), redact.Start(cause.Error(), 300).OneLine())
	for _, folder := range []string{dir, project.LostElsewhere(dir)} {
		if folder == "" || os.MkdirAll(folder, 0o755) != nil {
			continue
		}
		// The name alone says enough, and a full disk mostly has room for that.
		file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		if err == nil {
			_, _ = file.WriteString(text)
			_ = file.Close()
			return
		}
	}
}

// UnfinishedMarker is the path of the file that [Guard.MarkUnfinished] writes.
func (g *Guard) UnfinishedMarker(recording string) string {
	return filepath.Join(g.Dir(), recording+ledger.UnfinishedSuffix)
}

// MarkUnfinished fails every check of the folder until the marker is removed. A
// recorder that is killed then leaves no run that passes without its calls.
func (g *Guard) MarkUnfinished(recording, session string) error {
	var head chained.Head
	line := ledger.Encode(&event.Event{Kind: event.Unfinished, Session: session, Time: now()})
	return durable.Write(g.UnfinishedMarker(recording), 0o644, durable.Bytes(head.Append(nil, line)))
}
