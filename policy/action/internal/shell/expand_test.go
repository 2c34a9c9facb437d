package shell_test

import (
	"math/rand/v2"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// variables are set before the words are expanded.
const variables = `A=a; S='b c'; P=' d  e '; E=; F=dir/sub/f.tar.gz; T=$'x\ty'; Q='"q" \z'; L=(l "m n"); set -- 1 '2 3'
`

// randomWord puts together parts that only ever make text.
func randomWord(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	parameter := func() string {
		name := pick("A", "S", "P", "E", "F", "T", "Q", "1", "2")
		return "${" + name + pick("", "", "", ":-w", ":-$A", ":+v", "%.gz", "%.*", "%%.*", "#*/", "##*/", "#dir", "%/*") + "}"
	}
	var word strings.Builder
	for range 1 + random.IntN(3) {
		switch random.IntN(7) {
		case 0:
			word.WriteString(pick("a", "/b", "-c", ".d", "é", `\ `, `\"`, `\$`, `\\`, "=", "%"))
		case 1:
			word.WriteString(pick(`''`, `'a b'`, `'$A'`, `'\'`, `'"'`, `'{a,b}'`, `$'\t'`, `$'\x41\''`, `$''`))
		case 2:
			word.WriteString(`"` + pick("", "a b", `\"`, `\$A`, `\a`, `'`, "$*", "${L[*]}") + pick("", parameter()) + `"`)
		case 3, 4:
			word.WriteString(parameter())
		case 5:
			word.WriteString(pick("{1..3}", "{c..a}", "{08..10}", "{1..7..3}", "{a}", "{,x}"))
		default:
			if depth > 0 {
				word.WriteString("{" + randomWord(random, depth-1) + "," + randomWord(random, depth-1) + "}")
			}
		}
	}
	return word.String()
}

// A printer is a host whose one program prints as printf '<%s>' does.
type printer struct {
	transcript
	printed []string
}

func (p *printer) Exec(c shell.Command) shell.Value {
	if c.Name.Text == "printf" {
		p.printed = append(p.printed, "<"+shell.Join(c.Args[1:], "><").Text+">")
	}
	return shell.Value{}
}

func TestWordsExpandAsInBash(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || runtime.GOOS != "linux" { // macOS has an old one
		t.Skip("there is no recent bash")
	}
	random := rand.New(rand.NewPCG(16, 1))
	words := []string{`"$@"`, `"${L[@]}"`, "${L[@]}", "$@", "${N:=n}$N"}
	for range 2000 {
		words = append(words, randomWord(random, 1))
	}
	var script strings.Builder
	var ours printer
	for _, word := range words {
		line := "printf '<%s>' start " + word + " end"
		script.WriteString(line + "\n")
		shell.New(&ours, "/").Source(variables+line, shell.Value{})
	}
	bash := exec.CommandContext(t.Context(), "bash", "--norc", "--noprofile", "-f")
	bash.Dir = t.TempDir()
	bash.Env = []string{"LC_ALL=C"}
	bash.Stdin = strings.NewReader(variables + script.String())
	out, err := bash.Output()
	if err != nil {
		t.Fatal(err)
	}
	theirs := strings.SplitAfter(string(out), "<end>")
	if len(theirs) != len(words)+1 || len(ours.printed) != len(words) {
		t.Fatalf("of %d words bash printed %d, and we %d", len(words), len(theirs)-1, len(ours.printed))
	}
	for i, word := range words {
		if ours.printed[i] != theirs[i] {
			t.Errorf("%s: %q, but in bash %q", word, ours.printed[i], theirs[i])
		}
	}
}
