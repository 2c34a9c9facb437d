package hook

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
)

const (
	// rolloutTailBytes has room for a command's whole output, and for what parallel calls add.
	rolloutTailBytes = 4 << 20
	// Codex writes its rollout beside running its hooks, so the line may come a moment later.
	maxRolloutWait  = 5 * time.Second
	rolloutInterval = 10 * time.Millisecond
)

// outcomeInRollout looks up how a command ended, which Codex does not tell its hooks.
// Under --ephemeral there is no rollout, and the outcome stays unknown.
func outcomeInRollout(name, id string) event.Outcome {
	for start := time.Now(); id != ""; time.Sleep(rolloutInterval) {
		tail, err := readTail(name, rolloutTailBytes)
		if outcome := outcomeOfCommand(tail, id); outcome != "" {
			return outcome
		}
		if err != nil || time.Since(start) > maxRolloutWait || !hasItems(tail) {
			break
		}
	}
	return ""
}

// hasItems is false for a Codex that will not write the command's either.
func hasItems(rollout []byte) bool {
	return bytes.Contains(rollout, []byte(`"item":{"type":"UserMessage"`)) ||
		bytes.Contains(rollout, []byte(`"item":{"type":"CommandExecution"`))
}

func outcomeOfCommand(rollout []byte, id string) event.Outcome {
	quotedID := []byte(event.Quote(id))
	for line := range bytes.Lines(rollout) {
		if !bytes.Contains(line, quotedID) || !gjson.ValidBytes(line) {
			continue
		}
		end := gjson.GetBytes(line, "[payload.item,payload].0")
		if code := end.Get("exit_code"); code.Type == gjson.Number && end.Get("[id,call_id].0").Str == id {
			if code.Int() != 0 {
				return event.Failed
			}
			return event.Ran
		}
	}
	return ""
}

func readTail(name string, maxBytes int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-maxBytes), maxBytes))
}
