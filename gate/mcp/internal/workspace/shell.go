package workspace

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/internal/child"
)

// A Shell says how commands are run.
type Shell struct {
	// Env is the whole environment.
	Env     []string
	Timeout time.Duration
}

// Run gives a command to a new bash at the top of the project, with no input. It
// returns the standard output and then the standard error, also with an error.
func (w *Workspace) Run(ctx context.Context, shell Shell, command string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, shell.Timeout, fmt.Errorf("stopped after %v", shell.Timeout))
	defer cancel()
	stdout := child.Output{Max: MaxOutputBytes + 1}
	stderr := child.Output{Max: MaxOutputBytes + 1}
	cmd := child.Group(ctx, "bash", "-c", "--", command)
	cmd.Dir = w.Dir()
	cmd.Env = append([]string{}, shell.Env...) // nil would inherit
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()

	output := stdout.String()
	if stderr.Size > 0 && output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	output = strings.ToValidUTF8(Cut(output+stderr.String(), stdout.Size+stderr.Size), "\uFFFD")
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // it left something running
		return output, nil
	case ctx.Err() != nil:
		return output, context.Cause(ctx)
	}
	return output, err
}
