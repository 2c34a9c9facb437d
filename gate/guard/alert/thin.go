package alert

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// maxPerPeriod bounds one agent's alerts.
const maxPerPeriod = 10

// A period begins with an agent's first alert. Within it, each topic is reported once.
type period struct {
	Ends   time.Time `json:"ends"`
	Topics []string  `json:"topics"`
	// HasSummary means that a courier waits for the end, to report HeldBack.
	HasSummary bool           `json:"has_summary"`
	HeldBack   map[string]int `json:"held_back"` // by code
}

// periodName keeps requests for approval apart, so that refusals cannot crowd them out.
func periodName(a Alert, to policy.Receivers) string {
	isRequest := strconv.FormatBool(a.Approval != nil)
	return event.Digest("{}", a.Agent.String(), isRequest, to.Slack, to.Webhook)[:16]
}

// renew also ends a period that a clock set back would stretch. What no summary has taken is carried on.
func (p *period) renew(now time.Time, length time.Duration) {
	if left := p.Ends.Sub(now); left <= 0 || left > length {
		*p = period{Ends: now.Add(length), HeldBack: p.HeldBack}
	}
}

// admit reports whether the alert is to be sent.
func (p *period) admit(a Alert) bool {
	topic := a.Code + " " + a.Rule.String()
	if a.Approval != nil {
		topic = a.Approval.ID
	}
	isTold := slices.Contains(p.Topics, topic)
	switch {
	case isTold && a.Approval != nil: // an agent asks again and again while it waits
		return false
	case !isTold && len(p.Topics) < maxPerPeriod:
		p.Topics = append(p.Topics, topic)
		return true
	}
	if p.HeldBack == nil {
		p.HeldBack = map[string]int{}
	}
	p.HeldBack[a.Code]++
	return false
}

// claimSummary is true once in a period, when there is something to sum up.
func (p *period) claimSummary() bool {
	if p.HasSummary || len(p.HeldBack) == 0 {
		return false
	}
	p.HasSummary = true
	return true
}

// A folder holds the periods, and the last failure. Losing it costs at most some repeated alerts.
type folder string

func folderIn(stateDir string) folder { return folder(filepath.Join(stateDir, "alerts")) }

func (f folder) file(name string) string { return filepath.Join(string(f), name+".gate-state") }

// lockTimeout bounds what a stopped process can cost a refused call.
const lockTimeout = time.Second

func (f folder) update(name string, change func(*period)) error {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(f.file("lock"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }() // closing the file unlocks it too
	var p period
	if data, _ := os.ReadFile(f.file(name)); json.Unmarshal(data, &p) != nil {
		p = period{}
	}
	change(&p)
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return os.WriteFile(f.file(name), data, 0o644)
}

func (f folder) noteFailure(cause string) {
	text := time.Now().UTC().Format(time.RFC3339) + ": " + cause
	_ = os.WriteFile(f.file("failure"), []byte(text), 0o644) // there is nobody left to tell
}

func (f folder) forgetFailure() { _ = os.Remove(f.file("failure")) } // usually there is none

func (f folder) lastFailure() string {
	text, _ := os.ReadFile(f.file("failure")) // usually there is none
	return string(text)
}

// LastFailure says when and why the latest alert was lost. It is empty if that one arrived.
func LastFailure(stateDir string) string { return folderIn(stateDir).lastFailure() }
