package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

const (
	manyRuns = 10_000
	listed   = "10,000 runs"
	firstRow = `class="row"`
)

// runOf is a prompt and ten calls.
func runOf(run int) string {
	steps := []string{prompt(fmt.Sprintf("Fix ticket %d: the export drops rows when a name has a comma", run))}
	for i := range 3 {
		steps = append(steps,
			bash(fmt.Sprintf("grep -rn Export%d internal/part%d", run, i)),
			strings.Replace(edit, "date.go", fmt.Sprintf("export/file%d.go", run%500+i), 1),
			bash(fmt.Sprintf("go test ./part%d/...", i)))
	}
	steps = append(steps, bash(fmt.Sprintf("git push origin ticket-%d", run)))
	var events strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&events, `{"session":"run-%d",%s`+"\n", run, step[1:])
	}
	return events.String()
}

func BenchmarkOneLedger(b *testing.B) {
	p := newProject(b)
	var events strings.Builder
	for run := range manyRuns {
		events.WriteString(runOf(run))
	}
	p.gate(0, events.String(), "add")
	timeDashboard(b, p)
}

func BenchmarkAFileForEachRun(b *testing.B) {
	p := newProject(b)
	folder := b.TempDir()
	for run := range manyRuns {
		testkit.WriteFile(b, filepath.Join(folder, fmt.Sprintf("%d.jsonl", run)), []byte(runOf(run)))
	}
	timeDashboard(b, p, "--events", folder)
}

func timeDashboard(b *testing.B, p *project, args ...string) {
	b.Run("cold", func(b *testing.B) { timeOpening(b, p, args, true) })
	b.Run("warm", func(b *testing.B) { timeOpening(b, p, args, false) })

	u := p.ui(args...)
	search := func() { u.await("?q=Export9876", "1 of "+listed) }
	search()
	b.Run("search", func(b *testing.B) {
		for b.Loop() {
			search()
		}
	})
	b.Run("receipt", func(b *testing.B) {
		for run := 0; b.Loop(); run++ {
			u.await(fmt.Sprintf("runs/run-%d", run), "Review checklist")
		}
	})
}

// timeOpening times the binary from its start until a page lists the runs. The CPU time is that of its whole life.
func timeOpening(b *testing.B, p *project, args []string, isCold bool) {
	var firstPage, firstRows, cpu time.Duration
	for b.Loop() {
		if isCold {
			forgetList(b, p)
		}
		start := time.Now()
		u := p.ui(args...)
		page := u.get("")
		firstPage += time.Since(start)
		if !strings.Contains(page.body, firstRow) {
			u.await("", firstRow)
		}
		firstRows += time.Since(start)
		if !strings.Contains(page.body, listed) {
			u.await("", listed)
		}
		b.StopTimer()
		u.stop()
		cpu += u.cmd.ProcessState.UserTime() + u.cmd.ProcessState.SystemTime()
		b.StartTimer()
	}
	b.ReportMetric(float64(firstPage.Milliseconds())/float64(b.N), "ms/first-page")
	b.ReportMetric(float64(firstRows.Milliseconds())/float64(b.N), "ms/first-rows")
	b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms")
}

func forgetList(b *testing.B, p *project) {
	if err := os.RemoveAll(filepath.Join(p.home, ".cache")); err != nil {
		b.Fatal(err)
	}
}
