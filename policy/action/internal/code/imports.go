package code

import (
	"slices"
	"strings"
)

// An alias is what a program's own name for a module or a function stands for.
type alias struct {
	module   string
	function string // empty for the module itself
}

// moduleName makes fs of node:fs/promises, and request of urllib.request.
func moduleName(written string) string {
	written = strings.TrimSuffix(strings.TrimPrefix(written, "node:"), "/promises")
	return written[strings.LastIndexByte(written, '.')+1:]
}

// readImport reads the import that starts at from, if one does, and returns where it ends.
func (r *reader) readImport(from, to int) (end int, ok bool) {
	first := r.tokens[from]
	mayImport := (first.isWord("import") && r.lang != Ruby) || (first.isWord("from") && r.lang == Python)
	if !mayImport || from+1 == to || r.tokens[from+1].is("(") || r.tokens[from+1].is(":") {
		return from, false
	}
	end = r.itemEnd(from, to, ";\n")
	words := r.tokens[from:end]
	switch last := words[len(words)-1]; {
	case last.kind == literal: // import a, {b as c} from "m"
		r.importFromJavaScript(words[1:], moduleName(last.text))
	case words[0].text == "import": // import a.b as c, d
		for _, clause := range clausesOf(words[1:]) {
			r.aliases[clause.as] = alias{module: clause.name}
		}
	default: // from m import a as b, c
		at := slices.IndexFunc(words, func(t token) bool { return t.isWord("import") })
		if at < 0 {
			return end, true // a mistake, which runs nothing
		}
		r.importFunctions(words[at+1:], words[at-1].text)
		if last.is("*") {
			r.opened = words[at-1].text
		}
	}
	return end, true
}

func (r *reader) importFromJavaScript(words []token, module string) {
	inBraces := slices.IndexFunc(words, func(t token) bool { return t.is("{") })
	if inBraces < 0 {
		inBraces = len(words)
	}
	for _, clause := range clausesOf(words[:inBraces]) {
		r.aliases[clause.as] = alias{module: module}
	}
	r.importFunctions(words[inBraces:], module)
}

func (r *reader) importFunctions(words []token, module string) {
	for _, clause := range clausesOf(words) {
		if clause.name == "promises" { // Node's second face of a module
			r.aliases[clause.as] = alias{module: module}
		} else {
			r.aliases[clause.as] = alias{module: module, function: clause.name}
		}
	}
}

// A clause is one of the names that an import lists, with the name that it gets.
type clause struct{ name, as string }

// clausesOf reads "a, b.c as d, e: f", up to any "from".
func clausesOf(words []token) []clause {
	var clauses []clause
	var current clause
	renames := false
	for _, t := range words {
		if t.isWord("from") {
			break
		}
		switch {
		case t.is(","):
			clauses = append(clauses, current)
			current = clause{}
			renames = false
		case t.isWord("as"), t.is(":"):
			renames = true
		case t.kind == name && renames:
			current.as = t.text
		case t.kind == name:
			current = clause{name: t.text, as: t.text}
		}
	}
	return append(clauses, current)
}

// aliasIn reads an expression that is only a module or one of its functions:
// require("fs"), require("fs").rmSync, or shutil.rmtree after shutil's import.
func (r *reader) aliasIn(words []token) (alias, bool) {
	if len(words) > 0 && words[0].isWord("await") {
		words = words[1:]
	}
	var found alias
	switch {
	case len(words) >= 4 && words[0].isWord(loaders) && words[2].kind == literal:
		if strings.HasPrefix(words[2].text, ".") { // the project's own, which no table knows
			return alias{}, false
		}
		found.module = moduleName(words[2].text)
		words = words[4:]
	case len(words) > 0 && words[0].kind == name:
		found = r.aliases[words[0].text]
		words = words[1:]
	}
	if len(words) == 2 && words[0].is(".") && found.function == "" {
		if words[1].text != "promises" {
			found.function = words[1].text
		}
		words = nil
	}
	return found, found.module != "" && len(words) == 0
}

// loaders are the functions that return a module.
const loaders = "require import __import__ import_module"

// readDestructuring reads {a, b: c} = require("m"), and reports whether tokens[from:to] are that.
func (r *reader) readDestructuring(from, to int) bool {
	closing := r.tokens[from].end
	if !r.tokens[from].is("{") || closing+2 >= to || !r.tokens[closing+1].is("=") {
		return false
	}
	loaded, ok := r.aliasIn(r.tokens[closing+2 : to])
	if ok {
		r.importFunctions(r.tokens[from:closing], loaded.module)
	}
	return ok
}
