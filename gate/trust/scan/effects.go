package scan

import "strings"

// A call is the name at an index, with its arguments up to end.
type call struct {
	at, end int
	callee
	// first has the marks of its first argument, all those of every one, and on those of what it is a method of.
	first, all, on marks
}

func (p *program) actAt(i int) act {
	c := p.calleeAt(i)
	if c.owner == "Buffer" && c.name == "from" {
		encoding := p.token(p.token(i+1).match - 1)
		if encoding.kind == literal && (encoding.text == "hex" || strings.HasPrefix(encoding.text, "base64")) {
			return decodesText
		}
	}
	return lookUp(acts[p.lang], c)
}

// readCall takes the index of a name that is called, and judges the call once its arguments are read.
func (p *program) readCall(i int) {
	c := call{at: i, end: p.token(i + 1).match, callee: p.calleeAt(i)}
	p.report(lookUp(plainCalls, c.callee), i)
	does := p.actAt(i)
	if does == sendsRequest || c.name == "then" && i-1 <= p.inRequest+1 {
		p.inRequest = max(p.inRequest, c.end)
		p.markParameters(c, fromNetwork)
	} else if c.name == "on" && p.variableAt(i-2).marks&fromNetwork != 0 {
		p.markParameters(c, fromNetwork)
	} else if c.name == "forEach" || c.name == "map" {
		p.markItems(c)
	}
	if c.owner == "net" || c.owner == "socket" {
		p.lastSocket = i
		p.reportIf(i-p.lastShell < maxExpressionTokens, opensShell, i)
	}
	if c.owner == "" && len(c.name) >= minFunctionName {
		p.after(c.end, func() { p.noteHandover(i) })
	}
	if does == 0 {
		return
	}
	p.after(c.end, func() {
		c.first = p.marksIn(i+2, p.expressionEnd(i+2, false))
		c.all = p.marksIn(i+2, c.end)
		c.on = p.marksIn(p.chainStart(i), i)
		p.judge(c, does)
	})
}

// markParameters marks the first parameter of each function among a call's arguments.
func (p *program) markParameters(c call, given marks) {
	for i := c.at + 2; i < min(c.end, c.at+maxExpressionTokens); i = max(i, p.token(i).match) + 1 {
		parameter := p.token(i)
		isArrow := p.token(parameter.match+1).is("=") && p.token(parameter.match+2).is(">")
		if !isArrow && p.token(i-1).text != "function" {
			continue
		}
		if parameter.is("(") {
			parameter = p.token(i + 1)
		}
		p.variables[parameter.text] = variable{marks: given, until: c.end}
	}
}

const private = wholeEnvironment | privateContent

func (p *program) judge(c call, does act) {
	switch does {
	case sendsRequest:
		p.report(usesNetwork, c.at)
		p.noteSent(c)
	case sendsAside:
		p.report(usesChannel, c.at)
		p.noteSent(c)
	case writesStream:
		if c.on&fromNetwork != 0 {
			p.noteSent(c)
		}
	case evaluatesText, compilesText:
		p.judgeCode(c, does)
	case startsProcess:
		p.judgeProcess(c)
	case readsFile, writesToFile:
		p.judgeFile(c, does)
	case removesTree:
		from, to := p.token(c.at+1).at, p.token(p.expressionEnd(c.at+2, false)).at
		p.reportIf(from < to && homeOrRoot.in(plain(p.text[from:to])), wipesHome, c.at)
	case decodesText:
		p.report(decodes, c.at)
		p.reportIf(isWorthHiding(p.spelledIn(c.at+2, c.end)), hidesText, c.at)
	case makesText:
		p.reportIf(c.first&wholeEnvironment != 0, dumpsEnv, c.at)
	case imports:
		isComputed := p.token(c.at+2).kind != literal && c.name != "getattr"
		p.reportIf(isComputed, loadsByName, c.at)
		p.reportIf(c.all&decoded != 0, runsDecoded, c.at)
	}
}

var (
	homeOrRoot = newSign("", `^\(\s*((\w+\.)*(homedir|home)\(\)|process\.env\.home|`+
		`["']/["']|[\w.]*expanduser\(["']~/?["']\))\s*$`)
	telltale = newSign("", `^(https?://\S+|child_process|eval|exec|subprocess|/bin/(ba)?sh)$`)
)

func isWorthHiding(text string) bool {
	isCommand := !strings.Contains(text, "\x00") && rulesOfCommand(text) != nil
	return isCommand || telltale.in(plain(text)) || marksOfPath(text) != 0
}

func (p *program) judgeCode(c call, does act) {
	isWrittenOut := p.token(c.at+2).kind == literal && !p.token(c.at+3).is("+") || c.end == c.at+2
	switch {
	case c.all&fromNetwork != 0:
		p.report(runsDownload, c.at)
	case c.all&decoded != 0:
		p.report(runsDecoded, c.at)
	case does == evaluatesText && !isWrittenOut:
		p.report(evaluates, c.at)
	default:
		p.report(compiles, c.at)
	}
}

var (
	shellProgram = newSign("sh cmd", `^(/bin/|/usr/bin/)?((ba|z)?sh|cmd\.exe)( -i)?$`)
	takesCode    = newSign("-c -e", `^`+interpreter+`\s+-[ce]\b`)
)

func (p *program) judgeProcess(c call) {
	command := p.textIn(c.at+2, c.end, " ")
	p.report(runsProcess, c.at)
	p.addAll(rulesOfCommand(command), p.token(c.at).at)
	// A value that is only an argument of a known program is no code.
	code := c.first
	if takesCode.in(plain(command)) {
		code = c.all
	} else if p.token(c.at+2).kind != name || p.variableAt(c.at+2).isSpelledOut {
		code = 0
	}
	p.reportIf(code&decoded != 0, runsDecoded, c.at)
	p.reportIf(code&fromNetwork != 0, runsDownload, c.at)
	if shellProgram.in(plain(command)) {
		p.lastShell = c.at
		p.reportIf(c.at-p.lastSocket < maxExpressionTokens, opensShell, c.at)
	}
	if printsPrivate(command) {
		p.results[c.at] = privateContent
	}
}

// printsPrivate reports a command that prints what is private.
func printsPrivate(command string) bool {
	command = plain(command)
	return printsEnv.in(command) || readingCommand.in(command) && (keyFile.in(command) || loginFile.in(command))
}

func (p *program) judgeFile(c call, does act) {
	path := (c.first | c.on) & pathMarks
	if c.name == "open" {
		mode := p.textIn(p.expressionEnd(c.at+2, false), c.end, " ")
		if strings.HasPrefix(mode, "w") || strings.HasPrefix(mode, "a") && !strings.HasPrefix(mode, "ascii") {
			does = writesToFile
		}
	}
	if does == writesToFile {
		p.reportIf(path&startupPath != 0, persists, c.at)
		p.reportIf(path&agentPath != 0, editsAgent, c.at)
		return
	}
	p.reportIf(path&keyPath != 0, readsKeys, c.at)
	p.reportIf(path&loginPath != 0, readsLogin, c.at)
	if path&(keyPath|loginPath) != 0 {
		p.results[c.at] = privateContent
	}
}
