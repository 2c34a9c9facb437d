package programs

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/disclosure"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A reader is a program that prints the content of its operands, or something made from it.
type reader struct {
	programs string
	valued   string // flags that take a value
	// scriptFlags give a pattern or script. Without any of them the first operand is that, and no file.
	scriptFlags string
	quiet       string // flags with which only names or counts are printed
	inPlace     string // flags with which the files are changed instead
	query       bool   // it takes a query, which may look like a file
	selects     bool   // it prints some of its input's lines, unchanged
}

const searchers = "grep egrep fgrep zgrep rg ag ack select-string findstr"

var readers = []reader{
	{
		programs: "cat bat batcat tac less more most view get-content gc type pv",
		valued:   "-l --language -Tail -TotalCount -Encoding",
		selects:  true,
	},
	{programs: "head tail", valued: "-n -c --lines --bytes", selects: true},
	{programs: "sort uniq shuf where-object", valued: "-k -t -n -o", selects: true},
	{
		programs: `nl rev fold fmt pr column paste expand strings od xxd hexdump hd base32 base64 basenc uuencode iconv
			zcat gzip diff sdiff colordiff comm join vi vim nvim nano emacs envsubst json.tool pygmentize xmllint`,
		valued: "--label",
	},
	{programs: "cut", valued: "-d -f -c -b --delimiter --fields"},
	{
		programs:    searchers,
		scriptFlags: "-e -f --regexp --file --files",
		valued: `-A -B -C -m -g -t -T -d --glob --iglob --type --include --exclude --exclude-dir --max-count --context
			--max-depth`,
		quiet:   "-l -L -c -q --files-with-matches --files-without-match --count --quiet --files",
		selects: true,
	},
	{programs: "sed gsed", scriptFlags: "-e -f --expression --file", inPlace: "-i --in-place"},
	{programs: "awk gawk mawk nawk", valued: "-F -v", scriptFlags: "-f"},
	{
		programs: "jq yq gojq dasel",
		valued:   "--indent -I -L -o -p --output-format --input-format",
		inPlace:  "-i --inplace",
		query:    true,
	},
}

func (r *reader) run(c command) shell.Value {
	if c.program == "type" && !c.Windows() {
		return shell.Unknown("output")
	}
	// rg --files needs no pattern, but takes no value either.
	o := argv.Parse(r.withoutVariables(c.Args), r.valued+" "+strings.TrimSuffix(r.scriptFlags, "--files"))
	script, files := r.splitOperands(c, o)
	c.secrets.Give(c.program, c.Args, shell.Value{})
	if strings.HasSuffix(c.program, "awk") && strings.Contains(script, "system") {
		c.runCode(script, awk)
	}
	switch {
	case o.Has(r.inPlace):
		c.edit(files)
		return shell.Value{}
	case o.Has(r.quiet):
		names := []string{shell.Hole + "name"}
		for _, name := range files {
			c.noteUsed(name.Text)
			if o.Has("-l --files-with-matches") && place.SecretKind(c.path(name.Text)) != "" {
				names = append(names, name.Text)
			}
		}
		c.secrets.Hide(c.Stdin.Reads)
		return listing(names)
	}
	for _, pattern := range o.Values("--include -g --glob") {
		if !strings.HasPrefix(pattern.Text, "!") {
			c.read(pattern)
		}
	}
	content := c.readAll(files)
	content.Exact = content.Exact && len(o.Flags) == 0
	filter := disclosure.Filter{Program: c.program, Script: script, Options: o, Selects: r.selects}
	if r.query {
		filter.Script = queryIn(o)
	}
	content.Reads = c.secrets.Filter(filter, content.Reads)
	kept := c.filtered(content, filter)
	if isEnvironment(content) && script != "" && !o.Has("-v --invert-match -A -B -C") {
		content.Text = environmentText + " " + script
	}
	content.Marks = content.Marks&^(shell.SecretValue|shell.Everything) | kept
	// Which lines of a known text a pattern selects is not worked out.
	if r.selects && (content.Opaque() || content.Is(shell.Listing) || r.scriptFlags == "") {
		return content
	}
	c.Stdin = content.With(shell.Hole)
	out := c.output()
	out.Marks |= kept
	out.Reads = content.Reads
	if v := variableIn(filter.Script); v.Is(shell.SecretValue) && !r.selects {
		out = out.Plus(v)
	}
	if list.Has("sed gsed envsubst", c.program) { // a template filled in is still a file
		out.Marks |= content.Marks & shell.File
	}
	return out
}

// printsVariable fits a query or an awk program that does no more than print one variable of the environment.
var printsVariable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:env|\$ENV)\.(\w+)\s*$|\bprint\s+ENVIRON\["(\w+)"\]\s*[;}]`)
})

func variableIn(script string) shell.Value {
	if !strings.Contains(script, "env.") && !strings.Contains(script, "ENV") { // which spares most the expression
		return shell.Value{}
	}
	match := printsVariable().FindStringSubmatch(script)
	if match == nil {
		return shell.Value{}
	}
	return shell.Variable(match[1] + match[2])
}

func queryIn(o argv.Options) string {
	if list.Has(querySubcommands, o.Operand(0)) {
		return o.Operand(1)
	}
	return o.Operand(0)
}

const querySubcommands = "e eval ea eval-all"

// withoutVariables drops the --arg NAME VALUE of a query.
func (r *reader) withoutVariables(args []shell.Value) []shell.Value {
	if !r.query {
		return args
	}
	var kept []shell.Value
	for i := 0; i < len(args); i++ {
		if list.Has("--arg --argjson --slurpfile --rawfile", args[i].Text) {
			i += 2
		} else {
			kept = append(kept, args[i])
		}
	}
	return kept
}

// splitOperands tells the pattern or script, if it is an operand, from the files.
func (r *reader) splitOperands(c command, o argv.Options) (script string, files []shell.Value) {
	files = o.Operands
	if r.inPlace != "" {
		files = slices.DeleteFunc(files, func(v shell.Value) bool { return v.Text == "" }) // sed -i ''
	}
	switch {
	case r.query:
		name := argv.Last(files).Text
		isQuery := len(o.Operands) == 1 && strings.HasPrefix(name, ".") && !strings.Contains(name, "/")
		if isQuery || c.Stdin.Text != "" || o.Has("-n --null-input") {
			return "", nil
		}
		if list.Has(querySubcommands, argv.First(files).Text) {
			files = files[1:]
		}
		if len(files) > 1 {
			files = files[1:]
		}
		return "", files
	case r.scriptFlags != "" && !o.Has(r.scriptFlags):
		return argv.First(files).Text, argv.From(files, 1)
	}
	return "", files
}

func openssl(c command) shell.Value {
	o := argv.Parse(c.Args, "-in -out -keyout -inkey -connect")
	for _, name := range o.Values("-keyout") {
		c.noteNewKey(name)
	}
	if list.Has("genrsa genpkey gendsa ecparam rand", o.Operand(0)) && o.Has("-out") {
		c.noteNewKey(o.Value("-out"))
	}
	printsInput := list.Has("rsa ec pkey dsa pkcs8 pkcs12 base64 enc", o.Operand(0)) && o.Has("-in")
	if printsInput && !argv.Mentions(c.Args, "-pubout -pubin -check -modulus -export") {
		return c.read(o.Value("-in"))
	}
	if o.Operand(0) == "s_client" && c.Stdin.Is(shell.Local) {
		c.upload(HostOf(o.Value("-connect").Text), c.Stdin)
	}
	return c.output()
}
