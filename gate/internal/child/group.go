package child

import (
	"context"
	"os/exec"
	"time"
)

// Group is [exec.CommandContext] for a program that is apart from the caller's terminal,
// and whose own children end with the context too. Its output is not waited for
// longer than a second after it has ended.
func Group(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	setApart(cmd)
	return cmd
}

// An Output keeps the first Max bytes that are written to it, and counts all.
type Output struct {
	Max   int
	Size  int64
	start []byte
}

func (o *Output) Write(data []byte) (int, error) {
	o.start = append(o.start, data[:min(o.Max-len(o.start), len(data))]...)
	o.Size += int64(len(data))
	return len(data), nil
}

func (o *Output) String() string { return string(o.start) }
