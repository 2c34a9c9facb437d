// Gate checks what an AI agent did against rules, a hash chain and a signed
// attestation, and fails the build with an exit code for each stage.
//
// Run "gate --help" for the commands.
package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	_ "github.com/agentgate/agentgate/cmd/gate/internal/garbage" // sets the collector
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/author"
	"github.com/agentgate/agentgate/gate/report"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) (code int) {
	defer func() {
		// Left alone, a panic exits with 2, which means wrong usage.
		if cause := recover(); cause != nil {
			cli.Stderr().Line("gate: internal error: %v", cause)
			_, _ = os.Stderr.Write(debug.Stack())
			code = gate.ExitInternal
		}
	}()
	root := newRoot()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.Background())
	if err == nil {
		return gate.ExitPassed
	}
	if _, ran := errors.AsType[runError](err); !ran {
		err = cli.UsageError{Cause: err}
	}
	return explain(err, cmd.CommandPath())
}

// A runError came from a command itself. All others are about its arguments.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// explain prints an error and returns its exit code.
func explain(err error, command string) int {
	p := cli.Stderr()
	if code, ok := errors.AsType[cli.Exit](err); ok {
		return int(code)
	}
	if _, ok := errors.AsType[cli.UsageError](err); ok {
		// Redacted before it is cut into lines, since it may quote a whole key.
		for _, line := range setting.Lines(redact.Sprintf("gate: %v", err).String()) {
			p.Line("%s", line)
		}
		p.Line("Run %q for usage.", command+" --help")
		return gate.ExitUsage
	}
	// Events that cannot be relied on end a rules tool as they would end a check.
	if failed, ok := errors.AsType[*author.InputError](err); ok {
		report.PrintOutcome(p, failed.Result)
		return failed.Result.ExitCode
	}
	if problems := problemsIn(err); problems != nil {
		p.Problems(redact.Problems(problems...)...)
		return gate.ExitInput
	}
	p.Line("gate: %v", err)
	return gate.ExitInternal
}

// problemsIn is nil for an error that is not about an input.
func problemsIn(err error) event.Problems {
	if problems, ok := errors.AsType[event.Problems](err); ok {
		return problems
	}
	if problem, ok := errors.AsType[event.Problem](err); ok {
		return event.Problems{problem}
	}
	if p, ok := errors.AsType[*attestation.Problem](err); ok {
		return event.Problems{{Place: event.Place{File: p.File, Line: p.Line}, Cause: p.Cause, Fix: p.Fix}}
	}
	return nil
}
