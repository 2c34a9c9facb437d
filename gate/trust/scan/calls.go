package scan

import (
	"cmp"
	"strings"
)

// An act is what a call does with its arguments.
type act uint8

const (
	sendsRequest act = iota + 1
	sendsAside       // by mail or in a name that is looked up
	writesStream     // which may be a request's
	evaluatesText
	compilesText
	startsProcess
	readsFile
	writesToFile
	removesTree
	decodesText
	makesText
	imports
)

// The calls, each as owner.name, *.name for any owner or none, or .name for none. A module
// goes by its own name, whatever it was imported as.
var acts = map[language]map[string]act{
	javaScript: tableOf(map[act]string{
		sendsRequest: `*.fetch .axios axios.* .got got.* ky.* superagent.* http.request https.request http.get https.get
			http2.connect net.connect net.createConnection net.Socket tls.connect dgram.createSocket .WebSocket ws.*
			.XMLHttpRequest *.sendBeacon undici.request node-fetch.* request.post request.get`,
		sendsAside:    `*.sendMail *.sendEmail dns.lookup dns.resolve dns.resolve4 dns.resolveTxt`,
		writesStream:  `*.write *.end *.send`,
		evaluatesText: `.eval globalThis.eval global.eval window.eval`,
		compilesText: `.Function vm.Script vm.compileFunction *.runInThisContext *.runInNewContext *.runInContext
			module._compile`,
		startsProcess: `child_process.* *.execSync *.execFileSync *.spawnSync *.execFile .exec .spawn .execAsync
			.execa execa.* shelljs.exec Bun.spawn Deno.Command cross-spawn.*`,
		readsFile: `*.readFile *.readFileSync *.createReadStream *.readdir *.readdirSync *.copyFile
			*.copyFileSync *.cpSync`,
		writesToFile: `*.writeFile *.writeFileSync *.appendFile *.appendFileSync *.createWriteStream`,
		removesTree:  `*.rmSync *.rmdirSync fs.rm .rimraf`,
		decodesText:  `*.atob *.fromCharCode *.fromCodePoint *.inflateSync *.gunzipSync *.createDecipheriv *.createDecipher`,
		makesText:    `JSON.stringify querystring.stringify util.inspect .URLSearchParams`,
		imports:      `.require .import`,
	}),
	python: tableOf(map[act]string{
		sendsRequest: `requests.* httpx.* aiohttp.* urllib3.* *.urlopen *.urlretrieve request.Request *.HTTPConnection
			*.HTTPSConnection socket.socket socket.create_connection websockets.connect ftplib.FTP`,
		sendsAside:    `smtplib.* *.sendmail *.send_message socket.gethostbyname socket.getaddrinfo resolver.resolve`,
		writesStream:  `*.write *.send *.sendall *.sendto *.post *.put *.request *.get *.recv *.writelines`,
		evaluatesText: `.eval .exec builtins.eval builtins.exec __builtins__.eval __builtins__.exec`,
		compilesText:  `.compile`,
		startsProcess: `subprocess.* os.system os.popen os.execv os.execl os.execvp os.spawnl pty.spawn
			*.create_subprocess_shell *.create_subprocess_exec`,
		readsFile:    `.open io.open *.read_text *.read_bytes os.listdir shutil.copy shutil.copyfile shutil.copytree`,
		writesToFile: `*.write_text *.write_bytes`,
		removesTree:  `*.rmtree`,
		decodesText: `*.b64decode *.urlsafe_b64decode *.b32decode *.b85decode *.a85decode *.fromhex *.unhexlify codecs.decode
			*.decompress marshal.loads .chr *.decrypt`,
		makesText: `json.dumps .str .repr *.urlencode`,
		imports:   `.__import__ *.import_module .getattr`,
	}),
}

// plainCalls are findings whatever their arguments.
var plainCalls = tableOf(map[*Rule]string{
	walksTree:     `os.walk *.rglob`,
	loadsNative:   `process.dlopen *.CDLL *.LoadLibrary *.WinDLL koffi.load ffi.Library`,
	loadsBytes:    `marshal.loads marshal.load pickle.loads v8.deserialize`,
	readsKeychain: `keytar.getPassword keytar.findCredentials keytar.findPassword keyring.get_password`,
})

func tableOf[T comparable](rows map[T]string) map[string]T {
	table := map[string]T{}
	for value, names := range rows {
		for name := range strings.FieldsSeq(names) {
			table[name] = value
		}
	}
	return table
}

// A callee is what a call calls.
type callee struct{ owner, name string }

func lookUp[T comparable](table map[string]T, c callee) T {
	var none T
	for _, key := range []string{c.owner + "." + c.name, c.owner + ".*", "*." + c.name} {
		if value := table[key]; value != none {
			return value
		}
	}
	return none
}

// moduleOf makes fs of node:fs/promises.
func moduleOf(written string) string {
	return strings.TrimSuffix(strings.TrimPrefix(written, "node:"), "/promises")
}

// calleeAt reads the name at i as one that is called. Of a method on the result of another call,
// the owner is "?".
func (p *program) calleeAt(i int) callee {
	c := callee{name: p.token(i).text}
	if !p.token(i-1).is(".") || p.token(i-2).is(".") {
		if known, isImported := p.imported[c.name]; isImported {
			return known
		}
		return c
	}
	switch owner := p.token(i - 2); {
	case owner.kind == name && p.imported[owner.text].owner != "" && p.imported[owner.text].name == "":
		c.owner = p.imported[owner.text].owner
	case owner.kind == name:
		c.owner = owner.text
	default:
		c.owner = cmp.Or(p.moduleAt(owner.match-1), "?")
	}
	return c
}

// moduleAt returns the m of require("m") at i.
func (p *program) moduleAt(i int) string {
	loads := strings.HasSuffix(p.token(i).text, "require") || strings.Trim(p.token(i).text, "_") == "import"
	if loads && p.token(i+1).is("(") && p.token(i+2).kind == literal && p.token(i+3).is(")") {
		return moduleOf(p.token(i + 2).text)
	}
	return ""
}

// maxImportTokens is more than a statement that imports has.
const maxImportTokens = 200

// readImport notes what the statement at i imports, which starts with "import" or "from".
func (p *program) readImport(i int) {
	end := i + 1
	for end < min(len(p.tokens), i+maxImportTokens) && p.token(end).kind != literal && !p.endsExpression(end) {
		end = max(end, p.token(end).match) + 1
	}
	switch {
	case p.lang == javaScript && p.token(end-1).text == "from":
		p.noteNames(i+1, end-1, moduleOf(p.token(end).text), false)
	case p.lang == python && p.token(i).text == "import" && p.token(i-1).kind == name && !p.token(i).startsLine:
		p.noteNames(i+1, p.expressionEnd(i+1, true), p.token(i-1).text, true)
	case p.lang == python && p.token(i+2).text == "as":
		p.imported[p.token(i+3).text] = callee{owner: p.token(i + 1).text}
	}
}

// noteNames reads "a, {b as c, d: e}". Names in braces are members of the module.
func (p *program) noteNames(from, to int, module string, areMembers bool) {
	for i := from; i < min(to, from+maxImportTokens); i++ {
		t := p.token(i)
		areMembers = areMembers || t.is("{")
		if t.kind != name || t.text == "as" {
			continue
		}
		known := callee{owner: module}
		if areMembers && t.text != "promises" && t.text != "default" {
			known.name = t.text
		}
		if p.token(i+1).text == "as" || p.token(i+1).is(":") {
			i += 2
		}
		p.imported[p.token(i).text] = known
	}
}
