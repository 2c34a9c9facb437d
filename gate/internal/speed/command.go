//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A command is a process to time. exit and prints make sure that the work was done, not refused.
type command struct {
	args, env []string
	stdin     string
	exit      int
	prints    string
}

// anyExit is for an input whose verdict is not known.
const anyExit = -1

type cost struct {
	time      time.Duration
	megabytes int64
}

func (c cost) milliseconds() string {
	if c.time < 100*time.Millisecond {
		return fmt.Sprintf("%.1f", c.time.Seconds()*1000)
	}
	return fmt.Sprint(c.time.Milliseconds())
}

// over is how many times as long it took as the other.
func (c cost) over(other cost) float64 { return float64(c.time) / float64(other.time) }

// runInTurns returns each command's median time and highest memory.
func (b *bench) runInTurns(commands []command, runs int) ([]cost, error) {
	costs := make([]cost, len(commands))
	times := make([][]time.Duration, len(commands))
	for range runs {
		for i, c := range commands {
			one, err := b.run(c)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], one.time)
			costs[i].megabytes = max(costs[i].megabytes, one.megabytes)
		}
	}
	for i := range costs {
		slices.Sort(times[i])
		costs[i].time = times[i][runs/2]
	}
	return costs, nil
}

func (b *bench) run(c command) (cost, error) {
	// A file, not a pipe: reading it meanwhile would take a core.
	out, err := os.Create(b.path("printed.txt"))
	if err != nil {
		return cost{}, err
	}
	defer func() { _ = out.Close() }() // only the child wrote to it
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Dir = b.dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir}, c.env...)
	cmd.Stdout = out
	cmd.Stderr = out
	if c.stdin != "" {
		cmd.Stdin = strings.NewReader(c.stdin)
	}
	start := time.Now()
	err = cmd.Run()
	elapsed := time.Since(start)
	if cmd.ProcessState == nil {
		return cost{}, err
	}
	printed := make([]byte, 256<<10)
	n, _ := out.ReadAt(printed, 0) // a shorter file is fine
	printed = printed[:n]
	code := cmd.ProcessState.ExitCode()
	if code != c.exit && c.exit != anyExit || !bytes.Contains(printed, []byte(c.prints)) {
		return cost{}, fmt.Errorf("%.200v: exit %d, want %d and %q:\n%.2000s", c.args, code, c.exit, c.prints, printed)
	}
	return cost{time: elapsed, megabytes: peakBytes(cmd.ProcessState) / 1e6}, nil
}

func peakBytes(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // narrower on 32-bit systems
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}
