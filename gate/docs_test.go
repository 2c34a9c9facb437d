package gate_test

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)(?: file=(\\S+))?\n(.*?)^```$")
	statedExit  = regexp.MustCompile(`# exit (\d+)`)
	notFound    = regexp.MustCompile(`(\S+): command not found`)
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// TestDocs goes through each page from top to bottom, in a copy of the demo
// folder. A block marked file=NAME is saved. In a console block each "$ " line
// is run: it must exit with 0, or as "# exit N" says, and print the lines below
// it, where … stands for any text. A sh block needs a network, a server or an
// agent, so only its gate commands and flags are checked to exist.
func TestDocs(t *testing.T) {
	testkit.Need(t, "bash")
	pages, err := filepath.Glob(testkit.Root("docs", "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatal("no pages", err)
	}
	for _, page := range append(pages, testkit.Root("README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir, text := t.TempDir(), string(testkit.ReadFile(t, page))
			home := filepath.Join(dir, ".home")
			if err := os.CopyFS(dir, os.DirFS(demo(""))); err != nil {
				t.Fatal(err)
			}
			for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
				switch language, file, body := block[1], block[2], block[3]; {
				case file != "":
					if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o750); err != nil {
						t.Fatal(err)
					}
					testkit.WriteFile(t, filepath.Join(dir, file), []byte(body))
				case language == "console":
					dir = runConsole(t, home, dir, body)
				case language == "sh":
					checkFlagsExist(t, body)
				}
			}
		})
	}
}

func TestEveryLinkLeadsToItsHeading(t *testing.T) {
	pages, err := doublestar.FilepathGlob(testkit.Root("{*,docs/*,clients/*/README}.md"))
	if err != nil || len(pages) == 0 {
		t.Fatal("no pages", err)
	}
	prose := func(file string) string {
		return fencedBlock.ReplaceAllString(string(testkit.ReadFile(t, file)), "")
	}
	for _, page := range pages {
		for _, link := range localLink.FindAllStringSubmatch(prose(page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !slices.Contains(anchors(prose(target)), link[2]) {
				t.Errorf("%s: %s has no heading #%s", page, filepath.Base(target), link[2])
			}
		}
	}
}

// anchors gives the names that GitHub makes of a page's headings.
func anchors(page string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// runConsole runs a block in dir, and returns the folder that its commands end in.
func runConsole(t *testing.T, home, dir, block string) string {
	lastFolder := filepath.Join(t.TempDir(), "pwd")
	for _, step := range strings.Split("\n"+strings.ReplaceAll(block, "\\\n", " "), "\n$ ")[1:] {
		command, expected, _ := strings.Cut(step, "\n")
		// The README's commands are for the top of a checkout.
		arguments, fromCheckout := strings.CutPrefix(command, "go run ./cmd/gate")
		if fromCheckout {
			command = "gate" + arguments
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", `trap 'pwd >"$0"' EXIT; `+command, lastFolder)
		cmd.Dir = dir
		if fromCheckout {
			cmd.Dir = testkit.Root()
		}
		cmd.Env = []string{"PATH=" + filepath.Dir(testkit.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + home}
		out, _ := cmd.CombinedOutput() // the exit code is compared next
		if missing := notFound.FindSubmatch(out); missing != nil && cmd.ProcessState.ExitCode() == 127 {
			testkit.Need(t, string(missing[1]))
		}
		want := "0"
		if stated := statedExit.FindStringSubmatch(command); stated != nil {
			want = stated[1]
		}
		if got := strconv.Itoa(cmd.ProcessState.ExitCode()); got != want {
			t.Fatalf("%s: exit %s\n%s", command, got, out)
		}
		for part := range strings.FieldsFuncSeq(expected, func(r rune) bool { return r == '\n' || r == '…' }) {
			_, rest, found := bytes.Cut(out, []byte(strings.TrimSpace(part)))
			if !found {
				t.Fatalf("%s: no %q in what is left:\n%s", command, part, out)
			}
			out = rest
		}
		if !fromCheckout {
			dir = strings.TrimSpace(string(testkit.ReadFile(t, lastFolder)))
		}
	}
	return dir
}

func checkFlagsExist(t *testing.T, block string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(block), "")
	if err != nil {
		t.Fatalf("%v in:\n%s", err, block)
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 1 && call.Args[0].Lit() == "gate" {
			checkCall(t.Context(), t, call.Args[1:])
		}
	}
}

func checkCall(ctx context.Context, t *testing.T, words []*syntax.Word) {
	args := []string{"help", words[0].Lit()}
	if len(words) > 1 && !strings.HasPrefix(words[1].Lit(), "-") {
		args = append(args, words[1].Lit())
	}
	help, err := exec.CommandContext(ctx, testkit.Binary(t), args...).Output()
	if err != nil || !bytes.Contains(help, []byte("Usage:\n  gate "+args[1])) {
		t.Errorf("there is no command %v", args[1:])
	}
	for _, word := range words {
		flag, _, _ := strings.Cut(word.Lit(), "=")
		if flag == "--" {
			return
		}
		if strings.HasPrefix(flag, "--") && !bytes.Contains(help, []byte(flag+" ")) {
			t.Errorf("gate %s has no flag %s", args[1], flag)
		}
	}
}
