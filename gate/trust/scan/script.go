package scan

import (
	"os"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxNesting keeps the shell's parser, which recurses, within its stack.
const maxNesting = 20_000

func parseScript(text string) (_ *syntax.File, ok bool) {
	nesting := 0
	for _, opener := range []string{"(", "{", "|", "&", "then", "do"} {
		nesting += strings.Count(text, opener)
	}
	if nesting > maxNesting {
		return nil, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	return file, err == nil
}

// readScript judges each pipeline of a shell script.
func readScript(s *source) {
	s.text = strings.ReplaceAll(s.text, "\r\n", "\n")
	file, isScript := parseScript(s.text)
	if !isScript {
		readLines(s)
		return
	}
	values := map[string]string{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				values[node.Name.Value] = printed(node.Value, values)
			}
		case *syntax.Word:
			s.add(ruleOfSecret(strings.Trim(printed(node, nil), `"'`)), int(node.Pos().Offset()))
		case *syntax.Stmt:
			if doesSomething(node) {
				s.addAll(rulesOfCommand(printed(node, values)), int(node.Pos().Offset()))
			}
		}
	}
}

// doesSomething reports a command or pipeline that does more than show a text, which may be advice to run something.
func doesSomething(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		isPipeline := command.Op == syntax.Pipe || command.Op == syntax.PipeAll
		return isPipeline || doesSomething(command.X) && doesSomething(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 && (!showsText[command.Args[0].Lit()] || writesFile(statement))
	}
	return false
}

var showsText = setOf("echo printf log info warn error die")

func writesFile(statement *syntax.Stmt) bool {
	for _, redirect := range statement.Redirs {
		if redirect.Op == syntax.RdrOut || redirect.Op == syntax.AppOut {
			return true
		}
	}
	return false
}

// maxCommandBytes bounds what is looked at of one command, since its parts are judged too.
const maxCommandBytes = 1 << 14

// printed is a node on one line, without comments and here-documents, and with the variables that are known.
func printed(node syntax.Node, values map[string]string) string {
	var out strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&out, node) // a builder takes everything
	line := out.String()
	if strings.Contains(line, "<<") {
		line, _, _ = strings.Cut(line, "\n")
	}
	line = strings.ReplaceAll(line[:min(len(line), maxCommandBytes)], "\n", " ")
	if values == nil {
		return line
	}
	return os.Expand(line, func(name string) string {
		if value := values[name]; value != "" && len(value) < 1000 {
			return strings.Trim(value, `"'`)
		}
		return "$" + name
	})
}

// readLines is for what does not parse, such as another shell's script.
func readLines(s *source) {
	at := 0
	for line := range strings.Lines(s.text) {
		if command := strings.TrimSpace(line); !strings.HasPrefix(command, "#") {
			s.addAll(rulesOfCommand(command), at)
		}
		at += len(line)
	}
}
