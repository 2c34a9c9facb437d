package guard

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/redact"
)

// A KillSwitch refuses every call, in any mode. It is on while one of its files
// exists or one of its variables is set. The zero value is never on.
type KillSwitch struct {
	Files, Variables []string
}

// NewKillSwitch returns the switch of the project in root: .gate/KILL and GATE_KILL.
func NewKillSwitch(root string) KillSwitch {
	return KillSwitch{Files: []string{filepath.Join(root, ".gate", "KILL")}, Variables: []string{"GATE_KILL"}}
}

// Reason says why the switch is on. It is empty if it is off.
func (k KillSwitch) Reason() string {
	for _, name := range k.Variables {
		value := strings.ToLower(strings.TrimSpace(os.Getenv(name)))
		if value != "" && value != "0" && value != "false" {
			return name + " is set"
		}
	}
	for _, name := range k.Files {
		// A file that cannot be looked at may be there.
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			text, _ := os.ReadFile(name)
			first, _, _ := strings.Cut(string(text), "\n")
			return cmp.Or(redact.Name(strings.TrimSpace(first)).String(), name+" exists")
		}
	}
	return ""
}

// Kill switches on that of the project in root.
func Kill(root, reason string) error {
	_, _ = project.MakeRunsDir(filepath.Join(root, project.RunsDir)) // only so that git ignores a new .gate
	return durable.Write(NewKillSwitch(root).Files[0], 0o644, durable.Bytes([]byte(reason+"\n")))
}

// Reset removes its files, and returns those that were there.
func (k KillSwitch) Reset() (removed []string, err error) {
	for _, name := range k.Files {
		switch err := os.Remove(name); {
		case err == nil:
			removed = append(removed, name)
		case !errors.Is(err, fs.ErrNotExist):
			return removed, err
		}
	}
	return removed, nil
}

// With returns a switch that is on when either is.
func (k KillSwitch) With(other KillSwitch) KillSwitch {
	return KillSwitch{
		Files:     slices.Compact(slices.Concat(k.Files, other.Files)), // they are mostly the same
		Variables: slices.Concat(k.Variables, other.Variables),
	}
}
