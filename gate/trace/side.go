package trace

import (
	"crypto/sha256"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentgate/agentgate/gate/trace/internal/stream"
)

// sideNames are the files that live beside events. A name only counts once the
// content has matched no format, so events cannot hide behind one.
var sideNames = []struct{ pattern, what string }{
	{".gitignore", "git settings"}, {".gitattributes", "git settings"},
	{".gitkeep", "a placeholder"}, {".keep", "a placeholder"},
	{".ds_store", "folder settings"}, {"thumbs.db", "folder settings"}, {"desktop.ini", "folder settings"},
	{"readme", "notes"}, {"readme.*", "notes"},
	{"gate.yaml", "rules"}, {"gate.json", "rules"},
	{"._*", "macOS's metadata"}, {"*:zone.identifier", "Windows' metadata"},
	{".*.sw[a-p]", "an editor's swap file"}, {"~$*", "an editor's lock"}, {".~lock.*#", "an editor's lock"},
	{"*.db-wal", "a database's log"}, {"*.db-shm", "a database's log"},
	{"*.lock", "a lock"}, {".gate-*.tmp", "a file being written"},
	{"*.gate-state", "a recorder's state"}, {"*.gate-torn", "a torn line that was set aside"},
}

// sidePaths are the files that agents and their tools keep beside their records.
var sidePaths = []struct{ pattern, what string }{
	{"**/{agent-*.meta.json,sessions-index.json,subagents/workflows/*/journal.jsonl}", "Claude Code's metadata"},
	{"**/workflows/{scripts/*.js,wf_*.json}", "Claude Code's metadata"},
	{"**/{memory/**/*.md,session-memory/*.md}", "Claude Code's metadata"},
	{"**/{.project_root,logs.json,shell_history}", "Gemini CLI's metadata"},
	{"**/.gemini/tmp/*/{tool-outputs,tool_output,plans,bin}/**", "Gemini CLI's metadata"},
	{"**/session-state/*/{workspace.yaml,plan.md,session.db*,*.metadata.json}", "Copilot's metadata"},
	{"**/session-state/*/{checkpoints,files,research,rewind-*}/**", "Copilot's metadata"},
	{"**/{ui_messages,task_metadata,context_history,history_item}.json", "Cline's or Roo's metadata"},
	{"**/{tasks/*/{settings.json,focus_chain_*.md},tasks/*/checkpoints/**}", "Cline's or Roo's metadata"},
	{"**/*.settings.json{,.bak}", "Droid's settings"},
	{"**/chats/*.{runtime,worktree}.json", "Qwen Code's metadata"},
	{"**/sessions/sessions.json", "an index of sessions"},
	{"**/.agenttrace/{policy.json,config.json,diagnostic.log,runtime/**,receipts/**}", "AgentTrace's own files"},
	{"**/events/.tmp-*", "a file being written"},
	{"**/{base_state.json,agent_state.pkl,conversation_stats.pkl,TASKS.json}", "OpenHands' state"},
	{"**/{*.pred,preds.json,*.{info,debug,trace}.log,run_batch*.{yaml,log},*.config.yaml}", "SWE-agent's own files"},
	{
		"**/{.okgate,.agentguard}/**/{state.json,http.json,KILL,*.yaml,approvals/apr_*.json}",
		"okgate's or AgentGuard's own state",
	},
}

// isSavedOutput knows SESSION/tool-results/ beside SESSION.jsonl. What a tool
// printed may look like any format, so only its place can tell.
func isSavedOutput(name string) bool {
	session, _, found := strings.Cut(name, "/tool-results/")
	if !found {
		return false
	}
	_, err := os.Stat(session + ".jsonl")
	return err == nil
}

// leftovers are what editors and file systems put beside a file. They may quote it, so
// they are known before any format is, and by their first bytes as well as their names.
var leftovers = []struct{ pattern, magic, what string }{
	{"*.s[a-w][a-z]", "b0VIM ", "an editor's swap file"},
	{"*.swp", "b0nano", "an editor's lock"},
	{"*.kate-swp", "\x00\x00\x00\x13Kate Swap File", "an editor's swap file"},
	{"*.un~", "Vim\x9fUnDo", "an editor's undo file"},
	{"._*", "\x00\x05\x16\x07", "macOS's metadata"},
	{".DS_Store", "\x00\x00\x00\x01Bud1", "folder settings"},
}

// leftover says what such a file is.
func leftover(s *stream.Sample) string {
	for _, l := range leftovers {
		if !strings.HasPrefix(s.Text, l.magic) {
			continue
		}
		if ok, _ := path.Match(l.pattern, path.Base(s.Name)); ok {
			return l.what
		}
	}
	return ""
}

// originalOf returns the file that one with this name is a backup of, going by the name.
func originalOf(name string) (original string, isBackup bool) {
	folder, base := path.Split(name)
	if len(base) > 2 && base[0] == '#' && base[len(base)-1] == '#' { // Emacs
		return folder + base[1:len(base)-1], true
	}
	for _, ending := range [...]string{"~", ".bak", ".orig", ".save"} {
		if original, found := strings.CutSuffix(name, ending); found {
			return original, true
		}
	}
	return "", false
}

// isStartOf reports whether a backup has nothing but what its original starts with.
func isStartOf(backup, original string) bool {
	info, err := os.Stat(backup)
	if err != nil {
		return false
	}
	digest := digestOfStart(backup, info.Size())
	return digest != "" && digest == digestOfStart(original, info.Size())
}

// digestOfStart is empty if the file cannot be read, or is shorter.
func digestOfStart(name string, size int64) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // only read

	digest := sha256.New()
	if _, err := io.CopyN(digest, file, size); err != nil {
		return ""
	}
	return string(digest.Sum(nil))
}

// IsAttestation reports whether the start of a file looks like an attestation.
func IsAttestation(head string) bool {
	first := stream.NewSample("", head, false).First()
	return first.Get("payloadType").Exists() || first.Get("dsseEnvelope").Exists() ||
		first.Get("verificationMaterial").Exists() || first.Get("payload.schema").Str == "runledger.attestation/v1"
}

// sideFile says what an unrecognised file is, if it is known to hold no events.
func sideFile(s *stream.Sample) string {
	switch text := strings.TrimSpace(s.Text); {
	case leftover(s) != "":
		return leftover(s)
	case strings.HasPrefix(text, "-----BEGIN ") && !strings.Contains(text, "{"):
		return "a key"
	case IsAttestation(s.Text):
		return "an attestation"
	case s.First().Get("schema").Str == "agentgate.result/v1",
		strings.HasPrefix(text, "<!doctype html>") && strings.Contains(text, `content="agentgate`):
		return "a report"
	}
	for _, side := range sideNames {
		if ok, _ := path.Match(side.pattern, strings.ToLower(path.Base(s.Name))); ok {
			return side.what
		}
	}
	for _, side := range sidePaths {
		if doublestar.MatchUnvalidated(side.pattern, filepath.ToSlash(realPath(s.Name))) {
			return side.what
		}
	}
	return ""
}
