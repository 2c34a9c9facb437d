// Package demo is "gate demo": a short tour, on samples that are built in.
//
// [Run] writes the samples to a folder and runs gate's own commands there, as a person
// would type them. The commands inside the samples are only read.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

//go:embed sample
var samples embed.FS

// A step is one command, and the exit code that it must give.
type step struct {
	story   string
	prepare func(folder string) error
	command string
	exit    int
}

var tour = []step{{
	story:   "1. An agent edited a shipped migration and forced a push. The check fails.",
	command: "check careless.jsonl --rules gate.yaml --output html=report.html",
	exit:    gate.ExitPolicy,
}, {
	story:   "2. Another did the job properly. Its run is chained and signed, and the check passes.",
	command: "import careful.jsonl --rules gate.yaml -o run.jsonl",
}, {
	command: "keygen -o demo",
}, {
	command: "attest run.jsonl --rules gate.yaml --key demo.key -o run.att.json",
}, {
	command: "check run.jsonl --rules gate.yaml --attestation run.att.json --public-key demo.pub",
}, {
	story:   "3. Somebody changes one word of the record afterwards. The chain shows where.",
	prepare: tamper,
	command: "check edited.jsonl --rules gate.yaml",
	exit:    gate.ExitChain,
}}

func tamper(folder string) error {
	record, err := os.ReadFile(filepath.Join(folder, "run.jsonl"))
	if err != nil {
		return err
	}
	edited := bytes.Replace(record, []byte("go test"), []byte("go vet"), 1)
	return os.WriteFile(filepath.Join(folder, "edited.jsonl"), edited, 0o600)
}

// Run gives the tour with the binary at program. The folder must be new or empty; without
// one, a temporary folder is made. p must print to standard output, as the commands do.
func Run(ctx context.Context, program, folder string, p *terminal.Printer) error {
	folder, err := unpack(folder)
	if err != nil {
		return err
	}
	for _, s := range tour {
		if s.story != "" {
			p.Styled(terminal.Bold, redact.String(s.story))
			p.Blank()
		}
		p.Lead(terminal.Dim, "$ ", "gate %s", s.command)
		if err := s.run(ctx, program, folder); err != nil {
			return fmt.Errorf("gate %s: %w", s.command, err)
		}
		p.Blank()
	}
	p.Line("The samples are in %s, with report.html for the first check.", folder)
	p.Line(`Next, "gate scan" sums up your own agents' history, and "gate init" sets up a repository.`)
	return p.Err()
}

func unpack(folder string) (string, error) {
	if folder == "" {
		temporary, err := os.MkdirTemp("", "gate-demo-")
		if err != nil {
			return "", err
		}
		folder = temporary
	}
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return "", event.Problem{
			Place: event.Place{File: folder}, Cause: "the folder is not empty", Fix: "name a new one, or none",
		}
	}
	files, err := fs.Sub(samples, "sample")
	if err != nil {
		return "", err
	}
	return folder, os.CopyFS(folder, files)
}

func (s *step) run(ctx context.Context, program, folder string) error {
	if s.prepare != nil {
		if err := s.prepare(folder); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, program, strings.Fields(s.command)...)
	cmd.Dir = folder
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stdout
	// The user's own settings would change what the samples show.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GATE_") })
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return err
	}
	if code := cmd.ProcessState.ExitCode(); code != s.exit {
		return fmt.Errorf("exit code %d, and not %d", code, s.exit)
	}
	return nil
}
