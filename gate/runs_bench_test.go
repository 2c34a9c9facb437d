//go:build linux

package gate_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	chained "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/event"
)

// BenchmarkManyRuns gives the CPU time and peak memory of the built gate in a project with many
// runs, each a ledger of a prompt and eight calls with their results. Give it -benchtime 5x.
func BenchmarkManyRuns(b *testing.B) {
	for _, runs := range []int{1, 5000, 50_000} {
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			p := newBusyProject(b, runs)
			for _, args := range []string{"check", "show latest", "export latest", "doctor"} {
				b.Run(args, func(b *testing.B) {
					p.measure(b, func() { p.run(b, "", strings.Fields(args)...) })
				})
			}
			b.Run("hook/pack", func(b *testing.B) { p.measureHook(b, "pack:coding-agent") })
			b.Run("hook/caps", func(b *testing.B) { p.measureHook(b, "caps.yaml") })
		})
	}
}

const capsAcrossSessions = `version: 1
extends: [pack:coding-agent]
caps: [{calls: 10000000, per: day}, {calls: 100000, per: session}]
`

type busyProject struct {
	top, gate string
	random    *rand.Rand
	// These sum up the commands that have run.
	cpu    time.Duration
	peakKB int64
}

func newBusyProject(b *testing.B, runs int) *busyProject {
	p := &busyProject{top: b.TempDir(), gate: testkit.Binary(b), random: rand.New(rand.NewPCG(1, 1))}
	succeed(b, os.MkdirAll(filepath.Join(p.top, project.RunsDir), 0o700))
	succeed(b, os.WriteFile(filepath.Join(p.top, "caps.yaml"), []byte(capsAcrossSessions), 0o600))
	for n := range runs {
		p.addRun(b, time.Now().Add(time.Duration(n-runs-1)*time.Minute))
	}
	return p
}

func succeed(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// addRun returns the path of its ledger.
func (p *busyProject) addRun(b *testing.B, at time.Time) string {
	name := fmt.Sprintf("%s-%08x-000001.jsonl", at.UTC().Format("20060102T150405.000Z"), p.random.Uint32())
	session := fmt.Sprintf("%016x%016x", p.random.Uint64(), p.random.Uint64())
	var head chained.Head
	var lines []byte
	add := func(e event.Event) {
		at = at.Add(time.Second)
		e.Time, e.Session, e.Actor = at, session, "claude"
		lines = head.Append(lines, ledger.Encode(&e))
	}
	add(event.Event{Kind: event.Prompt, Args: event.TextArgs("Fix the failing test")})
	commands := []string{"go test ./pkg%d/...", "ls -la src/mod%d", "grep -rn TODO src/mod%d | head", "mkdir -p build/%d"}
	for n := range 8 {
		call := event.Event{Tool: "Bash", ID: fmt.Sprintf("toolu_%016x", p.random.Uint64()), Cwd: "/work/shop"}
		call.Args = event.Fields("command", fmt.Sprintf(commands[n/2], p.random.IntN(900)))
		if n%2 == 1 {
			call.Tool = "Read"
			call.Args = event.Fields("file_path", fmt.Sprintf("/work/shop/src/f%d.go", p.random.IntN(900)))
		}
		add(call)
		add(event.Event{Kind: event.Result, Tool: call.Tool, ID: call.ID, Outcome: event.Ran, Args: event.TextArgs("ok")})
	}
	path := filepath.Join(p.top, project.RunsDir, name)
	succeed(b, os.WriteFile(path, lines, 0o600))
	return path
}

// run returns what the command printed.
func (p *busyProject) run(b *testing.B, stdin string, args ...string) string {
	cmd := exec.CommandContext(b.Context(), p.gate, args...)
	cmd.Dir = p.top
	cmd.Env = []string{"HOME=" + p.top}
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	// The doctor also finds that nothing is set up.
	if err != nil && !strings.Contains(string(out), "the ledgers verify") {
		b.Fatalf("%v: %v\n%.2000s", args, err, out)
	}
	p.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	usage := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	p.peakKB = max(p.peakKB, int64(usage.Maxrss)) //nolint:unconvert // narrower on 32-bit systems
	return string(out)
}

func (p *busyProject) measure(b *testing.B, work func()) {
	p.cpu = 0
	p.peakKB = 0
	for b.Loop() {
		work()
	}
	b.ReportMetric(p.cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(p.peakKB)*1024/1e6, "peak-MB")
}

// hook asks about a call until it may run. On a slow machine, a first reading takes several tries.
func (p *busyProject) hook(b *testing.B, rules string) {
	message := fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","cwd":%q,"tool_use_id":"toolu_%x",`+
		`"tool_name":"Bash","tool_input":{"command":"go test ./%[2]x && git status"}}`, p.top, p.random.Uint64())
	objection := p.run(b, message, "hook", "--mode", "enforce", "--rules", rules)
	if strings.Contains(objection, "the reading goes on") || strings.Contains(objection, "not finished after") {
		p.hook(b, rules)
	} else if objection != "" {
		b.Fatal(objection)
	}
}

func (p *busyProject) measureHook(b *testing.B, rules string) {
	b.Run("first", func(b *testing.B) {
		p.measure(b, func() {
			caches, _ := filepath.Glob(filepath.Join(p.top, project.RunsDir+".state", "guard-*"))
			for _, cache := range caches {
				succeed(b, os.RemoveAll(cache))
			}
			p.hook(b, rules)
		})
	})
	p.hook(b, rules)
	p.hook(b, rules) // which finds the file that the one before has begun
	b.Run("unchanged", func(b *testing.B) { p.measure(b, func() { p.hook(b, rules) }) })
	var older []string
	b.Run("comes", func(b *testing.B) {
		p.measure(b, func() {
			older = append(older, p.addRun(b, time.Now().Add(-time.Hour)))
			p.hook(b, rules)
		})
	})
	b.Run("goes", func(b *testing.B) {
		p.measure(b, func() {
			if len(older) == 0 {
				b.Skip("give -benchtime a count, so that as many go as have come")
			}
			succeed(b, os.Remove(older[0]))
			older = older[1:]
			p.hook(b, rules)
		})
	})
}
