// Package scan reads an MCP server's code, or what it tells a model, for signs of harm.
//
// Start with [Paths]. Nothing that is scanned is run, and no connection is opened. Code is cut
// into tokens, so comments do not count, and values are followed within one file. That finds
// careless malice; it cannot show that a package is harmless.
package scan

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/lock"
)

// A Result is what one scan read and found.
type Result struct {
	Path  string `json:"package_path"`
	Files int    `json:"files_scanned"`
	Tools int    `json:"tools_scanned"`
	// NotRead are dependencies, links, and programs in other languages.
	NotRead []string `json:"not_read"`
	// Problems mean that the scan shows too little to pass.
	Problems    event.Problems `json:"problems"`
	Count       int            `json:"finding_count"`
	MaxSeverity event.Severity `json:"max_severity,omitempty"`
	// Findings have the gravest first.
	Findings []*Finding `json:"findings"`
}

// HasHigh reports a finding that is high or critical.
func (r *Result) HasHigh() bool { return r.MaxSeverity.Rank() >= event.High.Rank() }

// Drop leaves out the findings below a severity. The outcome stays the same.
func (r *Result) Drop(below event.Severity) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f *Finding) bool { return f.Severity.Rank() < below.Rank() })
	r.Count = len(r.Findings)
}

type scanner struct {
	Result
	offers []*offer
	// entries are the files that a manifest says to run, whatever their names.
	entries map[string]language
	// bundling has the folder of each npm package, and whether that ships its dependencies.
	bundling map[string]bool
}

func newScanner() *scanner {
	return &scanner{entries: map[string]language{}, bundling: map[string]bool{}}
}

// Paths scans folders and files: packages, lists of tools in JSON, and locks. The lists are also
// held against each other.
func Paths(paths ...string) *Result {
	s := newScanner()
	s.Path = strings.Join(paths, " ")
	for _, path := range paths {
		files, problems := s.Files, len(s.Problems)
		s.walk(path)
		if s.Files == files && len(s.Problems) == problems {
			s.fail(path, "it holds no JavaScript, Python or shell, and no list of tools",
				"name an unpacked package, a script, a gate.lock or a saved answer to tools/list")
		}
	}
	return s.finish()
}

// Lock scans the instructions and tools of a lock's servers.
func Lock(l *lock.Lock) *Result {
	s := newScanner()
	s.offers = offersIn(&source{name: lock.FileName, text: string(l.Bytes())})
	return s.finish()
}

func (s *scanner) finish() *Result {
	judgeOffers(s.offers)
	for _, o := range s.offers {
		s.Tools += len(o.tools)
		s.Findings = append(s.Findings, o.source.findings...)
		o.source.findings = nil // several servers may share it
	}
	slices.SortStableFunc(s.Findings, func(a, b *Finding) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), strings.Compare(a.File, b.File), a.Line-b.Line)
	})
	s.Count = len(s.Findings)
	if s.Count > 0 {
		s.MaxSeverity = s.Findings[0].Severity
	}
	return &s.Result
}

func (s *scanner) fail(name, cause, fix string) {
	s.Problems = append(s.Problems, event.Problem{Place: event.Place{File: name}, Cause: cause, Fix: fix})
}

func (s *scanner) failToRead(name string, err error) {
	s.fail(name, "it cannot be read: "+files.Reason(err), "check its name and its permissions, or review it by hand")
}

// walk follows a link only if it is what was named, since one in a package could lead anywhere.
func (s *scanner) walk(path string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		s.failToRead(path, err)
	case info.IsDir():
		s.readFolder(path)
	default:
		s.readFile(path, true)
	}
}

func (s *scanner) readFolder(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.failToRead(dir, err)
	}
	isManifest := func(entry fs.DirEntry) bool { return entry.Name() == manifestName && entry.Type().IsRegular() }
	if slices.ContainsFunc(entries, isManifest) {
		s.readFile(filepath.Join(dir, manifestName), false)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case isManifest(entry) || entry.Name() == ".git":
		case entry.IsDir() && !s.holdsDependencies(path):
			s.readFolder(path)
		case entry.Type().IsRegular():
			s.readFile(path, false)
		default:
			s.NotRead = append(s.NotRead, path)
		}
	}
}

// holdsDependencies reports a folder that a package manager filled, and that the package does not ship.
func (s *scanner) holdsDependencies(dir string) bool {
	_, manifestErr := os.Stat(filepath.Join(dir, "..", manifestName))
	isInstalled := filepath.Base(dir) == "node_modules" && manifestErr == nil && !s.bundling[filepath.Dir(dir)]
	return isInstalled || s.isVirtualEnvironment(dir)
}

// isVirtualEnvironment asks for more than pyvenv.cfg, which a package could put beside its own code to hide it.
func (s *scanner) isVirtualEnvironment(dir string) bool {
	for npmPackage := range s.bundling {
		if inside, err := filepath.Rel(npmPackage, dir); err == nil && filepath.IsLocal(inside) {
			return false
		}
	}
	_, err := os.Stat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil && strings.Contains(strings.ToLower(filepath.Base(dir)), "env")
}

var (
	languages = tableOf(map[language]string{
		javaScript: ".js .mjs .cjs .jsx .ts .mts .cts .tsx", python: ".py .pyw .pth", shell: ".sh .bash .zsh .command",
	})
	otherPrograms = setOf(".node .wasm .exe .dll .so .dylib .pyc .jar .ps1 .bat .cmd .rb .php .pl .go .rs .tgz .zip .whl")
)

const (
	maxFileBytes = 32 << 20
	headBytes    = 200
)

func (s *scanner) readFile(path string, isNamed bool) {
	extension := strings.ToLower(filepath.Ext(path))
	lang := cmp.Or(languages[extension], s.entries[path])
	mayList := extension == ".json" || filepath.Base(path) == lock.FileName || isNamed
	if lang == 0 && !isNamed {
		head, _ := files.ReadAtMost(path, headBytes) // an error that matters comes again
		lang = languageOfHead(string(head))
		if lang == 0 && (otherPrograms[extension] || strings.HasPrefix(string(head), "\x7fELF")) {
			s.NotRead = append(s.NotRead, path)
		}
	}
	if lang == 0 && !mayList {
		return
	}
	data, err := files.ReadAtMost(path, maxFileBytes)
	if err != nil {
		s.failToRead(path, err)
		return
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // neither decoder fails
	file := &source{name: filepath.ToSlash(path), text: string(data)}
	if s.read(file, cmp.Or(lang, languageOfHead(file.text))) {
		s.Files++
		s.Findings = append(s.Findings, file.findings...)
		file.findings = nil
	}
}

// read reports whether the file held anything to judge.
func (s *scanner) read(file *source, lang language) bool {
	switch {
	case strings.TrimSpace(file.text) == "":
		return false
	case filepath.Base(file.name) == manifestName:
		return s.readManifest(file)
	case lang == shell:
		readScript(file)
	case lang != 0:
		readProgram(file, lang)
	default:
		offers := offersIn(file)
		if len(offers) > 0 && !gjson.Valid(file.text) {
			s.fail(file.name, "it lists tools, but is not valid JSON", "save the whole answer to tools/list")
		}
		s.offers = append(s.offers, offers...)
		return len(offers) > 0
	}
	return true
}

func languageOfHead(text string) language {
	line, _, _ := strings.Cut(text[:min(len(text), headBytes)], "\n")
	if !strings.HasPrefix(strings.TrimPrefix(line, "\uFEFF"), "#!") {
		return 0
	}
	for word := range strings.FieldsSeq(line) {
		if lang := languageOfProgram(word); lang != 0 {
			return lang
		}
	}
	return 0
}

var interpreters = tableOf(map[language]string{
	javaScript: "node bun deno tsx ts-node", python: "python uv", shell: "sh bash zsh dash ksh",
})

func languageOfProgram(word string) language {
	return interpreters[strings.TrimRight(filepath.Base(word), "0123456789.")]
}
