package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/disclosure"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A request is what an HTTP client was asked to do.
type request struct {
	urls   []shell.Value
	method string
	body   []shell.Value
	saveAs []shell.Value // the files that the answers go to
}

// file adds a file, or the input for "-", to the body.
func (r *request) file(c command, name shell.Value) {
	content := c.read(name)
	if !content.Known() { // text that the command itself spells out is no more than an argument
		content.Marks |= shell.Local
	}
	r.body = append(r.body, content)
}

func (c command) request(r request) shell.Value {
	if file, isFile := strings.CutPrefix(argv.First(r.urls).Text, "file://"); isFile && len(r.urls) == 1 {
		return c.read(shell.Text(file))
	}
	content := shell.Join(r.body, "")
	method := strings.ToUpper(r.method)
	if method == "" && len(r.body) > 0 {
		method = "POST"
	}
	local := slices.DeleteFunc(slices.Clone(r.body), isShareable)
	login := disclosure.OwnLogin(c.program, c.Args, c.Stdin)
	for _, url := range r.urls {
		if !c.Spend(len(local) + len(content.Text)/256) {
			break
		}
		c.send(method, login, url, local)
		c.noteRequest(harm.Request{Method: method, URL: url.Text, Body: content.Text})
	}
	prints := len(r.saveAs) < max(len(r.urls), 1)
	for _, name := range r.saveAs {
		if name.Text == "" || list.Has("- /dev/stdout", name.Text) {
			prints = true
		} else {
			c.noteDownload(c.path(name.Text))
			c.saveOutput(name, shell.Download(c.program))
		}
	}
	if prints {
		return shell.Download(c.program)
	}
	return shell.Value{}
}

// isShareable reports a value that is none of this machine's data.
func isShareable(v shell.Value) bool { return !v.Is(shell.Local | shell.Secret) }

// send notes a request to one address, with the local data in its body.
func (c command) send(method, login string, url shell.Value, local []shell.Value) {
	host := HostOf(url.Text)
	if strings.Contains(host, "{") { // curl expands {a,b} by itself
		host = shell.Hole + "host"
	}
	// In a path, a file's content is mostly a version.
	if url.Is(shell.Secret) || (url.Is(shell.Local) && strings.Contains(url.Text, "?")) {
		local = append(slices.Clip(local), url)
	}
	for _, data := range local {
		c.upload(host, data)
	}
	if len(local) == 0 || isLoopback(host) {
		c.log.Add(effect.Fetch).Text("program", c.program).Target("host", host).Login = login
	}
	if list.Has("POST PUT PATCH DELETE", method) && !isLoopback(host) {
		c.log.Add(effect.NetSend).Text("program", c.program).Target("host", host).Text("method", method)
	}
}

const (
	curlData   = "-d --data --data-binary --data-ascii --data-urlencode --json"
	curlValued = curlData + ` --data-raw -F --form --form-string -T --upload-file -X --request -o --output --url
		-H --header -u --user -A --user-agent -e --referer -b --cookie -c --cookie-jar -D --dump-header -w --write-out
		-x --proxy -m --max-time -K --config -E --cert -r --range -C -Y -y -z -U -Q --key --cacert --capath
		--connect-timeout --retry --retry-delay --retry-max-time --proto --proto-redir --resolve --connect-to
		--limit-rate --max-redirs --unix-socket --interface --oauth2-bearer --netrc-file --output-dir --noproxy
		--aws-sigv4 --mail-from --mail-rcpt --trace --trace-ascii --stderr --ciphers --socks5`
)

func curl(c command) shell.Value {
	if argv.Mentions(c.Args, "-uri -usebasicparsing -outfile") { // Windows PowerShell's alias
		return webRequest(c)
	}
	var outs []shell.Value
	for args := c.Args; len(args) > 0; {
		end := argv.IndexOfAny(args, "--next -:") // the options after it start anew
		if end < 0 {
			end = len(args)
		}
		o := argv.Parse(args[:end], curlValued)
		if o.Has("-h --help -V --version") {
			return shell.Unknown("output")
		}
		outs = append(outs, c.request(curlRequest(c, o)))
		args = argv.From(args, end+1)
	}
	return shell.Join(outs, "")
}

func curlRequest(c command, o argv.Options) request {
	r := request{
		urls:   slices.Concat(o.Operands, o.Values("--url")),
		method: o.Value("-X --request").Text,
		saveAs: o.Values("-o --output"),
	}
	for _, flag := range o.Flags {
		if name, ok := curlFile(flag); ok {
			r.file(c, flag.Value.With(name))
		} else if list.Has(curlData+" --data-raw -F --form --form-string", flag.Name) {
			r.body = append(r.body, flag.Value)
		}
	}
	if o.Has("-O --remote-name --remote-name-all") {
		r.saveAs = append(r.saveAs, remoteNames("", r.urls)...)
	}
	if o.Has("-K --config") && len(r.urls) == 0 {
		r.urls = argv.Just(shell.Unknown("url"))
	}
	if o.Has("-G --get") && r.method == "" {
		r.method = "GET"
	}
	if o.Has("--unix-socket") {
		r.urls = argv.Just(shell.Text("localhost"))
	}
	return r
}

// remoteNames returns the files in a folder that are called as the addresses end.
func remoteNames(folder string, urls []shell.Value) []shell.Value {
	names := make([]shell.Value, len(urls))
	for i, url := range urls {
		names[i] = shell.Text(path.Join(folder, place.Base(url.Text)))
	}
	return names
}

// curlFile returns the file that a flag sends, if it does.
func curlFile(flag argv.Option) (string, bool) {
	value := flag.Value.Text
	switch {
	case list.Has("-T --upload-file", flag.Name):
		return value, true
	case list.Has(curlData, flag.Name): // @file, or name@file
		field, name, hasFile := strings.Cut(value, "@")
		mayBeNamed := flag.Name == "--data-urlencode" && !strings.Contains(field, "=")
		return name, hasFile && (field == "" || mayBeNamed)
	case list.Has("-F --form", flag.Name): // name=@file;type=…, or name=<file
		if _, content, _ := strings.Cut(value, "="); strings.IndexAny(content, "@<") == 0 {
			name, _, _ := strings.Cut(content[1:], ";")
			return strings.Trim(name, `"`), true
		}
	}
	return "", false
}

func wget(c command) shell.Value {
	o := argv.Parse(c.Args, `-O --output-document -o -a -P --directory-prefix -T --timeout -t --tries -U --user-agent
		--header -i --input-file -e -l -w -A -R --post-file --post-data --body-file --body-data --method --user
		--password`)
	r := request{
		urls:   o.Operands,
		method: o.Value("--method").Text,
		body:   o.Values("--post-data --body-data"),
		saveAs: o.Values("-O --output-document"),
	}
	for _, name := range o.Values("--post-file --body-file") {
		r.file(c, name)
	}
	if r.saveAs == nil && !o.Has("--spider") {
		r.saveAs = remoteNames(o.Value("-P --directory-prefix").Text, r.urls)
	}
	if o.Has("-i --input-file") {
		r.urls = append(r.urls, shell.Unknown("url"))
	}
	return c.request(r)
}

func httpie(c command) shell.Value {
	o := argv.Parse(c.Args, "-a --auth -A -o --output -p --print --session --timeout --verify")
	r := request{saveAs: o.Values("-o --output")}
	items := o.Operands
	if list.Has("GET POST PUT PATCH DELETE HEAD", strings.ToUpper(o.Operand(0))) {
		r.method = o.Operand(0)
		items = items[1:]
	}
	if len(items) == 0 || o.Has("--offline") {
		return shell.Unknown("output")
	}
	r.urls = items[:1]
	if strings.HasPrefix(items[0].Text, ":") {
		r.urls = argv.Just(shell.Text("localhost"))
	}
	for _, item := range items[1:] {
		key, name, isFile := strings.Cut(item.Text, "@")
		if isFile && !strings.ContainsAny(strings.TrimRight(key, ":="), ":=") {
			r.file(c, item.With(name))
		} else if strings.Contains(item.Text, "=") {
			r.body = append(r.body, item)
		}
	}
	if c.Stdin.Text != "" {
		r.file(c, shell.Text("-"))
	}
	return c.request(r)
}

func webRequest(c command) shell.Value {
	var r request
	for i := 0; i < len(c.Args); i++ {
		name, value := strings.ToLower(c.Args[i].Text), argv.First(argv.From(c.Args, i+1))
		switch name {
		case "-method":
			r.method = value.Text
		case "-body":
			r.body = append(r.body, value)
		case "-infile":
			r.file(c, value)
		case "-outfile":
			r.saveAs = argv.Just(value)
		case "-contenttype", "-headers", "-timeoutsec":
		default:
			if !argv.IsFlag(name) && r.urls == nil {
				r.urls = c.Args[i : i+1]
			}
			continue
		}
		i++
	}
	return c.request(r)
}

func download(c command) shell.Value {
	urls := slices.DeleteFunc(slices.Clone(c.Args), func(v shell.Value) bool { return !v.IsURL() || argv.IsFlag(v.Text) })
	if end := argv.Last(c.Args); len(urls) == 0 || end.Opaque() {
		urls = append(urls, end)
	}
	return c.request(request{urls: urls})
}
