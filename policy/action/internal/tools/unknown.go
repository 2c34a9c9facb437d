package tools

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/programs"
	"github.com/agentgate/agentgate/policy/action/internal/verb"
)

// This file looks into the tools that the table does not have. What it finds is a
// guess: it can be objected to, and does not make the tool a known one.

const (
	// Arguments with these keys are taken for a command or for SQL, whatever the tool.
	heldCommandKeys = `command commands cmd cmdline command_line commandLine commandline shell_command shellCommand
		bash_command shell_script bash_script argv run`
	heldSQLKeys = "sql sql_query sqlQuery sql_statement sqlStatement statement statements stmt"
	// What these hold depends on the tool's name, or on how the text starts.
	vagueKeys = "query queries input script code text args __arg1"

	shellWords    = "shell bash sh zsh terminal powershell pwsh ssh"
	runnerWords   = "run exec execute command cmd system subprocess script"
	storeWords    = "sql db database postgres postgresql mysql sqlite bigquery snowflake duckdb"
	databaseWords = storeWords + " query execute"
	pythonWords   = "python ipython"
	// A tool with one of these words takes a question or a text, unless it asks a database: ask_database.
	askingWords = "search ask find lookup retrieve retriever"
	proseWords  = "explain docs translate summarize"

	// stepPrefix starts the name that GitHub Actions gives to a step without one. Its command's first line follows.
	stepPrefix = "Run "
)

// A role is what an argument's key says that it holds.
type role uint8

const (
	holdsOther role = iota
	holdsCommand
	holdsSQL
	isVague
)

var roles = sync.OnceValue(func() map[string]role {
	index := map[string]role{}
	for r, keys := range map[role]string{holdsCommand: heldCommandKeys, holdsSQL: heldSQLKeys, isVague: vagueKeys} {
		for key := range strings.FieldsSeq(keys) {
			index[key] = r
		}
	}
	return index
})

// MayHoldCode is a quick "no" for most calls of tools that are not known.
func MayHoldCode(args string, nameSuggestsCode func() bool) bool {
	found := args == "" && nameSuggestsCode()
	gjson.Parse(args).ForEach(func(key, value gjson.Result) bool {
		if value.Type == gjson.String || value.IsArray() {
			r := roles()[key.Str]
			found = r != holdsOther && (r != isVague || value.IsArray() || isSQL(value.Str) || nameSuggestsCode())
		}
		return !found
	})
	return found
}

// NameSuggestsCode reports a tool that, by its name, may run what it is given.
func NameSuggestsCode(tool string) bool {
	return says(verb.Words(tool), shellWords+" "+runnerWords+" "+databaseWords+" "+pythonWords)
}

func says(name []string, words string) bool {
	return slices.ContainsFunc(name, func(word string) bool { return list.Has(words, word) })
}

// lookInto notes what the commands and the SQL among the arguments would do. program stands for the database.
func (c call) lookInto(program string) {
	if line, isStep := strings.CutPrefix(c.Tool, stepPrefix); isStep && c.Args == "" {
		c.guess(func(c call) { c.runText(c.open(), line) })
		return
	}
	for key, value := range gjson.Parse(c.Args).All() {
		r := roles()[key.Str]
		if r == holdsOther {
			continue
		}
		switch name, texts := verb.Words(c.Tool), textsIn(value); {
		case len(texts) == 0:
		case r == holdsSQL:
			c.noteSQL(program, texts)
		case r == isVague && says(name, proseWords) && !says(name, "sql"):
		case r == isVague && says(name, askingWords) && !says(name, "sql"):
			if isSQL(texts[0]) && (says(name, storeWords) || says(verb.Words(program), storeWords)) {
				c.noteSQL(program, texts)
			}
		case r == isVague && says(name, pythonWords):
			c.guess(func(c call) { c.open().RunPython(strings.Join(texts, "\n")) })
		case r == holdsCommand && says(name, shellWords):
			runCommand(c, value)
		case isSQL(texts[0]), says(name, databaseWords) && list.Has("query queries", key.Str):
			c.noteSQL(program, texts)
		case r == holdsCommand, says(name, shellWords), says(name, runnerWords) && key.Str != "query":
			c.guess(func(c call) { runCommand(c, value) })
		}
	}
}

func isSQL(text string) bool {
	const starts = "-- /* dr al cr tr de in up se be st us" // which spare most texts the expression
	start := strings.TrimSpace(text)
	return len(start) > 2 && list.Has(starts, strings.ToLower(start[:2])) && startsAsSQL().MatchString(text)
}

// startsAsSQL is stricter than a database, since the text may as well be a sentence.
var startsAsSQL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^\s*(?:(?:--[^\n]*\n|/\*.*?\*/)\s*)*(?:` +
		`(?:drop|alter|create|truncate)\s+(?:table|database|schema|view|index|keyspace)\s|` +
		`truncate\s+[\w."]+\s*(?:[;,]|cascade|restart|$)|` +
		`delete\s+from\s|insert\s+into\s|update\s+\S+\s+set\s|select\s.*;|(?:begin|start transaction|use\s+\S+)\s*;)`)
})

// guess keeps of what a reading notes only what could raise the verdict.
func (c call) guess(read func(call)) {
	log := c.log
	log.Guess(func(guessed *effect.Log) {
		c.log = guessed
		read(c)
	})
}

func (c call) noteSQL(program string, statements []string) {
	hint := programs.NamesProduction(program)
	for _, name := range c.texts("database db db_name dbname connection environment env") {
		hint = hint || programs.NamesProduction(name)
	}
	damage := code.DamageOf(strings.Join(statements, "\n;"))
	for _, target := range damage.Destroyed {
		c.log.Add(effect.DestructiveSQL).Text("program", program).Flag("production_hint", hint).Target("target", target)
	}
	for _, target := range damage.Updated {
		c.log.Add(effect.MassUpdate).Text("program", program).Flag("production_hint", hint).Target("target", target)
	}
}

// namesFileByID reports a tool that is called as an agent's file tool is, but
// works on some store of its own, such as a cloud drive.
func (c call) namesFileByID() bool {
	takesPath := strings.HasPrefix(c.tool.keys, pathKeys)
	if !takesPath || c.Partial || c.subject().Exists() {
		return false
	}
	for key := range gjson.Parse(c.Args).All() {
		if words := verb.Words(key.Str); len(words) > 0 && list.Has("id ids uuid", words[len(words)-1]) {
			return true
		}
	}
	return false
}
