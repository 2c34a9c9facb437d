package scan

import (
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"
)

const manifestName = "package.json"

// installScripts are those that npm runs for whoever installs the package. It runs prepare
// too, for a package that comes from git.
var installScripts = setOf("preinstall install postinstall")

// readManifest judges the scripts that run on installing, and notes which files are programs.
// It reports whether there is such a script.
func (s *scanner) readManifest(file *source) bool {
	if !gjson.Valid(file.text) {
		s.fail(file.name, "it is not valid JSON, so its install scripts are not known", "mend it, or review it by hand")
		return false
	}
	dir := filepath.Dir(file.name)
	top := gjson.Parse(file.text)
	top.Index = len(file.text) - len(top.Raw)
	s.bundling[dir] = top.Get("bundleDependencies").Exists() || top.Get("bundledDependencies").Exists()
	if main := top.Get("main").Str; main != "" && !otherPrograms[filepath.Ext(main)] && filepath.Ext(main) != ".json" {
		s.entries[filepath.Join(dir, main)] = javaScript
	}
	scripts := memberOf(top, "scripts")
	seen := map[string]bool{}
	var read func(name string)
	read = func(name string) {
		script := memberOf(scripts, name)
		if script.Str == "" || seen[name] {
			return
		}
		seen[name] = true
		if installScripts[name] {
			file.add(runsOnSetup, script.Index)
		}
		for _, next := range s.readInstallScript(file, script) {
			read("pre" + next)
			read(next)
			read("post" + next)
		}
	}
	for _, name := range []string{"preinstall", "install", "postinstall", "prepare"} {
		read(name)
	}
	return len(seen) > 1 || len(seen) == 1 && !seen["prepare"]
}

// readInstallScript returns the names of the package's other scripts that this one may run.
func (s *scanner) readInstallScript(file *source, script gjson.Result) (runs []string) {
	readInner := func(text string, lang language) {
		inner := &source{text: text}
		s.read(inner, lang)
		for _, f := range inner.findings {
			file.add(&f.Rule, script.Index)
		}
	}
	readInner(script.Str, shell)
	parsed, isScript := parseScript(script.Str)
	if !isScript {
		return nil
	}
	for node := range syntax.Preorder(parsed) {
		command, isCommand := node.(*syntax.CallExpr)
		if !isCommand || len(command.Args) < 2 {
			continue
		}
		lang := languageOfProgram(command.Args[0].Lit())
		for i, arg := range command.Args[1:] {
			word := unquoted(arg)
			switch flag := command.Args[i].Lit(); {
			case lang == 0:
				runs = append(runs, word)
			case flag == "-e" || flag == "-c" || flag == "-p" || flag == "--eval":
				readInner(word, lang)
			case !strings.HasPrefix(word, "-"):
				s.entries[filepath.Join(filepath.Dir(file.name), word)] = lang
			}
		}
	}
	return runs
}

// unquoted is a word without its outer quotes. Nothing in it is expanded.
func unquoted(word *syntax.Word) string {
	text := printed(word, nil)
	if strings.HasPrefix(text, `"`) {
		return unescape(strings.TrimSuffix(text[1:], `"`))
	}
	return strings.Trim(text, "'")
}
