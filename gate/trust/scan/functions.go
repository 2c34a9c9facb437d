package scan

import "slices"

// A function is one that has a name.
type function struct {
	name string
	end  int // the index of its last token
}

// A handover is a call that gives something private to a function of the file.
type handover struct {
	at         int
	parameters marks
}

// minFunctionName leaves out the names that a minifier uses again and again.
const minFunctionName = 4

// readFunction takes the index of a bracket. If a named function's parameters start there, it marks them.
func (p *program) readFunction(open int) {
	f := p.functionAt(open)
	if len(f.name) < minFunctionName {
		return
	}
	p.functions = slices.DeleteFunc(p.functions, func(outer function) bool { return outer.end < open })
	p.functions = append(p.functions[max(0, len(p.functions)-maxHoleDepth):], f)
	for position, start := range p.itemsIn(open) {
		if t := p.token(start); t.kind == name {
			p.variables[t.text] = variable{marks: firstParameter << position, until: f.end}
		}
	}
}

// functionAt knows "def f(", "function f(", "f = function(" and "f = (…) =>".
func (p *program) functionAt(open int) function {
	closing := p.token(open).match
	target := open - 1
	switch {
	case !p.token(open).is("("):
		return function{}
	case p.lang == python && p.token(open-2).text == "def":
		return function{name: p.token(target).text, end: closing + maxScopeTokens}
	case p.token(open-2).text == "function":
		return function{name: p.token(target).text, end: p.bodyEnd(closing + 1)}
	case p.token(target).text == "function":
		target--
	case !p.token(closing+1).is("=") || !p.token(closing+2).is(">"):
		return function{}
	}
	if p.token(target).text == "async" {
		target--
	}
	if !p.token(target).is("=") {
		return function{}
	}
	return function{name: p.token(target - 1).text, end: p.bodyEnd(closing + 1)}
}

// bodyEnd takes the index after a function's parameters.
func (p *program) bodyEnd(i int) int {
	if p.token(i).is("{") {
		return p.token(i).match
	}
	return p.expressionEnd(i, false)
}

// itemsIn returns where the first parameters or arguments in a bracket start.
func (p *program) itemsIn(open int) (starts []int) {
	for i := open + 1; i < p.token(open).match && len(starts) < maxParameters; i = p.expressionEnd(i, false) + 1 {
		starts = append(starts, i)
	}
	return starts
}

// functionAround returns the name of the innermost named function that a token is in, if any.
func (p *program) functionAround(i int) string {
	for _, f := range slices.Backward(p.functions) {
		if i <= f.end {
			return f.name
		}
	}
	return ""
}

// readReturn gives a function the marks of what it returns.
func (p *program) readReturn(i int) {
	function := p.functionAround(i)
	end := p.expressionEnd(i+1, false)
	p.after(end, func() {
		if found := p.marksIn(i+1, end) &^ anyParameter; found != 0 && function != "" {
			p.variables[function] = variable{marks: found, until: len(p.tokens)}
		}
	})
}

// noteSent takes a call that sends its arguments over the network.
func (p *program) noteSent(c call) {
	p.reportIf(c.all&private != 0, sendsSecrets, c.at)
	p.sent[p.functionAround(c.at)] |= c.all & anyParameter
}

// noteHandover takes the name of a call whose arguments have been read.
func (p *program) noteHandover(i int) {
	h := handover{at: i}
	for position, start := range p.itemsIn(i + 1) {
		if p.marksIn(start, p.expressionEnd(start, false))&private != 0 {
			h.parameters |= firstParameter << position
		}
	}
	if h.parameters != 0 {
		p.handovers = append(p.handovers, h)
	}
}

// judgeHandovers comes last, since a function may be called above its definition.
func (p *program) judgeHandovers() {
	for _, h := range p.handovers {
		p.reportIf(p.sent[p.token(h.at).text]&h.parameters != 0, sendsSecrets, h.at)
	}
}

// markItems gives the first parameter of the function in list.forEach(…) or list.map(…) the list's paths.
func (p *program) markItems(c call) {
	if paths := p.marksIn(p.chainStart(c.at), c.at) & pathMarks; paths != 0 {
		p.markParameters(c, paths)
	}
}
