package trust

import (
	"cmp"
	"crypto/sha512"
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/project"
)

var (
	// launchers run other programs, and differ from machine to machine themselves.
	launchers = strings.Fields(`node nodejs bun bunx deno tsx ts-node npm npx pnpm pnpx yarn python py uv uvx pipx poetry
		sh bash zsh ruby php java env`)
	scriptExtensions = strings.Fields(".js .mjs .cjs .ts .mts .py .sh .rb .php .jar")
)

// programOf makes python of /usr/bin/python3.12, and npx of npx.cmd.
func programOf(word string) string {
	name, _, _ := strings.Cut(strings.ToLower(filepath.Base(word)), ".")
	return strings.TrimRight(name, "0123456789")
}

// commandOf leaves out the "cmd /c" that clients on Windows need.
func commandOf(l Launch) []string {
	if len(l.Command) > 2 && programOf(l.Command[0]) == "cmd" {
		return l.Command[2:]
	}
	return l.Command
}

func isNpx(l Launch) bool { return len(l.Command) > 0 && programOf(commandOf(l)[0]) == "npx" }

// locate returns the file or folder that a command runs, if the command shows that and
// the files are likely to be the same on every machine.
func (f *File) locate(l Launch) string {
	if len(l.Command) == 0 {
		return ""
	}
	command := commandOf(l)
	dir, _ := filepath.Abs(l.Dir) // only fails without a working folder
	if isNpx(l) {
		return f.locateForNpx(l, dir, command[1:])
	}
	if !slices.Contains(launchers, programOf(command[0])) {
		return f.locateProgram(dir, command[0])
	}
	for _, word := range command[1:] {
		if script := fileAt(dir, word); script != "" && slices.Contains(scriptExtensions, filepath.Ext(word)) {
			return f.packageAround(script)
		}
	}
	return ""
}

// locateProgram passes over what the system has installed, which is built for one platform.
func (f *File) locateProgram(dir, word string) string {
	if !strings.ContainsAny(word, `/\`) {
		word, _ = exec.LookPath(word) // one that is missing has no files
	}
	program := fileAt(dir, word)
	isOurs := strings.HasPrefix(f.portable(program), projectMark)
	if isOurs || strings.Contains(filepath.ToSlash(program), "/node_modules/") {
		return f.packageAround(program)
	}
	return ""
}

// fileAt follows links, and returns nothing unless they lead to a regular file.
func fileAt(dir, name string) string {
	resolved, _ := filepath.EvalSymlinks(project.Folder(dir).Path(name))
	if info, err := os.Stat(resolved); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return resolved
}

// packageAround returns the package that a file is part of. A file whose package is the
// whole project stands alone, or any commit would change the digest.
func (f *File) packageAround(file string) string {
	top, _ := filepath.EvalSymlinks(f.Dir)
	home, _ := os.UserHomeDir()
	for dir := filepath.Dir(file); dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if way, err := filepath.Rel(dir, top); err == nil && filepath.IsLocal(way) {
			break
		}
		if manifestOf(dir).Get("name").Exists() || fileAt(dir, "pyproject.toml") != "" {
			return dir
		}
	}
	return file
}

func manifestOf(dir string) gjson.Result {
	data, _ := project.Folder(dir).ReadFile("package.json") // most folders have none
	return gjson.ParseBytes(data)
}

// locateForNpx looks where npx does: among the project's packages, the global ones, and in its cache.
func (f *File) locateForNpx(l Launch, dir string, args []string) string {
	specs := npxSpecs(args)
	if len(specs) == 0 {
		return ""
	}
	name, version := specs[0], ""
	if at := strings.LastIndexByte(name, '@'); at > 0 {
		name, version = name[:at], name[at+1:]
	}
	var installed string
	for at := dir; installed == "" && at != filepath.Dir(at); at = filepath.Dir(at) {
		if program := fileAt(at, filepath.Join("node_modules", ".bin", name)); program != "" && version == "" {
			return f.locateRunBy(l, program, args)
		}
		installed = packageIn(at, name)
	}
	if installed != "" && (version == "" || version == manifestOf(installed).Get("version").Str) {
		return installed
	}
	if version == "" && !strings.Contains(name, "/") {
		if global := f.locateProgram(dir, name); global != "" {
			return f.locateRunBy(l, global, args)
		}
	}
	sum := sha512.Sum512([]byte(strings.Join(slices.Sorted(slices.Values(specs)), "\n")))
	cached := packageIn(filepath.Join(npxCache(l), hex.EncodeToString(sum[:8])), name)
	return cmp.Or(cached, installed)
}

// locateRunBy prefers the script in "npx tsx server.ts" to the package that runs it.
func (f *File) locateRunBy(l Launch, program string, args []string) string {
	if i := slices.IndexFunc(args, isOperand); i >= 0 && slices.Contains(launchers, args[i]) && args[i] != "npx" {
		l.Command = args[i:]
		return f.locate(l)
	}
	return f.packageAround(program)
}

func isOperand(arg string) bool { return !strings.HasPrefix(arg, "-") }

func packageIn(dir, name string) string {
	if found := filepath.Join(dir, "node_modules", name); fileAt(found, "package.json") != "" {
		return found
	}
	return ""
}

// npxSpecs returns the packages that npx is asked for.
func npxSpecs(args []string) (specs []string) {
	for i := 0; i < len(args); i++ {
		flag, value, hasValue := strings.Cut(args[i], "=")
		if !hasValue && i+1 < len(args) && slices.Contains([]string{"-p", "--package", "--registry", "--cache"}, flag) {
			i++
			value = args[i]
		}
		switch {
		case flag == "-p" || flag == "--package":
			specs = append(specs, value)
		case isOperand(flag) && specs == nil:
			return []string{args[i]}
		case isOperand(flag):
			return specs
		}
	}
	return specs
}

func npxCache(l Launch) string { return filepath.Join(npmCache(l), "_npx") }

func npmCache(l Launch) string {
	if set := cmp.Or(l.getenv("npm_config_cache"), l.getenv("NPM_CONFIG_CACHE")); set != "" {
		return set
	}
	home, _ := os.UserHomeDir() // without one, no cache is found
	settings, _ := project.Folder(home).ReadFile(".npmrc")
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "cache" {
			return project.Folder(home).Path(strings.TrimPrefix(strings.Trim(value, " \t\r\n\""), "~/"))
		}
	}
	if runtime.GOOS == "windows" {
		return filepath.Join(l.getenv("LOCALAPPDATA"), "npm-cache")
	}
	return filepath.Join(home, ".npm")
}
