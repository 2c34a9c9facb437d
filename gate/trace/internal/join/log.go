package join

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// A LogStyle says how a format that is written in order treats its calls.
type LogStyle struct {
	// Restates means that a call is written again under its id.
	Restates bool
	// UniqueIDs means that an id names one call in every file, as after a resume.
	UniqueIDs bool
	// StrayResults means that a result without its call is ordinary.
	StrayResults bool
	// Run, if not empty, lets the next file with the same Run go on in this log.
	// It is for a format that may keep one record a file.
	Run string
	// Advice says how to get arguments recorded whole.
	Advice string
}

// A Log joins calls to their results, and delivers events in recorded order. It
// holds the latest events back, so that later records can still complete a call.
type Log struct {
	style LogStyle
	file  *File // that is being read
	held  []*heldEvent
	bytes int // of the held events' text
	calls int // that were ever held
	// byKey has the held calls.
	byKey map[string]callList
	// delivered has the tool of each key whose calls were all delivered, by the
	// key's hash. tools keeps each name once.
	delivered map[uint64]string
	tools     map[string]string
	// reservedBytes counts the results that a reader holds: see [Log.Reserve].
	reservedBytes int
}

type heldEvent struct {
	Mention
	file   *File
	size   int
	number int        // of calls up to and with this event
	call   *heldEvent // of a result
	next   *heldEvent // the next call with the same key
	// presumed marks a call whose request has not been seen so far.
	presumed, isRejected           bool
	hasAnswer, hasResult, hasEnded bool
	// matched marks an event that has been held against earlier runs.
	matched bool
}

// A callList is the calls that share a key, from the first without an answer.
type callList struct{ first, last *heldEvent }

// StartLog gives the file a log, or continues that of the file before. The
// fingerprint tells the file from others.
func (f *File) StartLog(style LogStyle, fingerprint uint32) *Log {
	f.fingerprint = fingerprint
	j := f.joiner
	if j.log == nil || style.Run == "" || j.log.style.Run != style.Run {
		j.closeLog()
		j.log = &Log{style: style, byKey: map[string]callList{}, delivered: map[uint64]string{}, tools: map[string]string{}}
	}
	j.log.file = f
	return j.log
}

func (j *Joiner) closeLog() {
	if j.log == nil {
		return
	}
	for range j.log.pausedFrom() {
		j.log.deliver(j.log.takeOldest())
	}
	if len(j.log.held) > 0 {
		j.paused = append(j.paused, &Log{style: j.log.style, held: slices.Clone(j.log.held)})
	}
	j.log = nil
}

// Add takes in one mention, and keeps a copy.
func (l *Log) Add(m *Mention) {
	m.Advice = cmp.Or(m.Advice, l.style.Advice)
	m.Key = cmp.Or(m.Key, m.ID)
	l.updateUsage(m.Request)
	switch {
	case m.Kind != event.ToolCall:
		if l.file.Wants(m.Kind) {
			l.hold(m)
		}
	case m.Role == Requested:
		l.addRequest(m)
	case m.Role != Possible:
		l.addToCall(m)
	}
	for len(l.held) > windowEvents || l.bytes > windowBytes {
		oldest := l.takeOldest()
		if oldest.Kind == event.ToolCall {
			l.unlist(oldest)
		}
		l.deliver(oldest)
	}
}

// updateUsage completes the earlier records of a request. Each has the counts as
// they stood when it was written, and the first is the one that is delivered.
func (l *Log) updateUsage(latest *Request) {
	if latest == nil || latest.Key.IsZero() {
		return
	}
	for _, e := range l.latest() {
		if e.Request != nil && e.Request.Key == latest.Key {
			e.Request.Usage = larger(e.Request.Usage, latest.Usage)
		}
	}
}

func (l *Log) latest() []*heldEvent { return l.held[max(0, len(l.held)-maxCandidates):] }

func (l *Log) addRequest(m *Mention) {
	var last *heldEvent
	if m.Key != "" {
		last = l.byKey[m.Key].last
	}
	switch {
	case last != nil && last.presumed:
		m.absorb(&last.Mention)
		m.End = last.End
		last.Mention = *m
		last.file = l.file
		last.presumed = false
	case last != nil && last.goesOnAs(m):
		last.goOn(m)
	case last != nil && l.style.Restates && last.isRestatedBy(m):
		last.absorb(m)
	case m.Tool != "":
		l.list(l.hold(m))
	}
}

// isRestatedBy is strict, or a different call could hide under a known id.
func (e *heldEvent) isRestatedBy(m *Mention) bool {
	usesIDAgain := e.hasAnswer && !identity.IsRandom(m.Key) && !e.Time.Equal(m.Time) && m.Outcome == ""
	isAnother := identity.IsPosition(m.Key) && m.Outcome == ""
	switch {
	case e.Tool != m.Tool || usesIDAgain || isAnother:
		return false
	case !e.Args.IsWhole() || !m.Args.IsWhole():
		return true
	}
	return e.Args.JSON == m.Args.JSON || identity.OfArgs(e.Args) == identity.OfArgs(m.Args)
}

func (l *Log) addToCall(m *Mention) {
	call := l.callOf(m)
	if call == nil {
		return
	}
	if call.isRejected && m.Outcome == event.Ran { // whatever was decided
		call.Outcome = ""
	}
	call.absorb(m)
	if m.Role == Answered {
		call.hasAnswer = true
	}
	// A command may answer while it still runs. Its end is then reported apart.
	endsLater := m.Role == Repeated && m.End.After(call.End)
	if m.Ends && (!call.hasEnded || endsLater) {
		call.hasEnded = true
		call.End = m.End
		Finish(&call.Event, m.End, l.calls-call.number)
	}
	if !m.Result.IsZero() && !call.hasResult {
		call.hasResult = true
		result := Mention{Event: resultOf(&m.Event, m.Result)}
		if m.IsError {
			result.Kind = ProtocolError
		}
		l.hold(&result).call = call
	}
}

// callOf returns the call that a mention is about, or nil if there need be none.
func (l *Log) callOf(m *Mention) *heldEvent {
	if call := l.unanswered(m.Key); call != nil {
		return call
	}
	if tool, isLate := l.delivered[identity.Hash(m.Key)]; isLate { // its result still needs a name
		return &heldEvent{Mention: Mention{Event: event.Event{ID: m.ID, Tool: tool}}}
	}
	if m.Tool == "" && l.style.StrayResults {
		return nil
	}
	call := l.hold(m)
	call.presumed = true
	call.Result = message.Result{}
	l.list(call)
	return call
}

// unanswered returns the first call with the key that has no answer, or else the last.
func (l *Log) unanswered(key string) *heldEvent {
	calls, ok := l.byKey[key]
	for ok && calls.first.hasAnswer && calls.first.next != nil {
		calls.first = calls.first.next
		l.byKey[key] = calls
	}
	return calls.first
}

// Recent returns the latest of the last few calls that matches, or nil. The
// caller may change its outcome.
func (l *Log) Recent(matches func(call *Mention, answered bool) bool) *Mention {
	for _, e := range slices.Backward(l.latest()) {
		if e.Kind == event.ToolCall && matches(&e.Mention, e.hasAnswer) {
			return &e.Mention
		}
	}
	return nil
}

// NameSession gives the events so far their session, where a format names it only at
// the end. Once calls have been delivered without it, the rest stay with those.
func (l *Log) NameSession(session string) {
	if len(l.delivered) > 0 {
		return
	}
	for _, e := range l.held {
		e.Session = cmp.Or(e.Session, session)
	}
}

// Knows reports whether a call with the key has been seen.
func (l *Log) Knows(key string) bool {
	_, delivered := l.delivered[identity.Hash(key)]
	return delivered || l.byKey[key].last != nil
}

// Reserve is for a reader that must keep its calls until a document ends, and
// then calls [Log.Unreserve]. Once they hold much text, a result is delivered at
// once, though its call has no id yet.
func (l *Log) Reserve(calls []Mention) {
	for i := range calls {
		call := &calls[i]
		l.reservedBytes += sizeOf(call.Result)
		if l.reservedBytes > maxHeldText && !call.Result.IsZero() {
			result := resultOf(&call.Event, call.Result)
			l.file.emit(&result, identity.Key{}, nil)
			call.Result = message.Result{}
		}
	}
}

// Unreserve says that the reader keeps no calls any more.
func (l *Log) Unreserve() { l.reservedBytes = 0 }

// AddWithResult takes a request that holds its own result, if it has one.
func (l *Log) AddWithResult(call Mention) {
	l.Add(&call)
	if call.Tool != "" { // or its record is reported
		call.Role = Answered
		l.Add(&call)
	}
}

// AddResult takes another result of a call that has had one.
func (l *Log) AddResult(answer *Mention) {
	if !answer.Result.IsZero() {
		l.Add(&Mention{Event: resultOf(&answer.Event, answer.Result)})
	}
}

func (l *Log) hold(m *Mention) *heldEvent {
	if m.Kind == event.ToolCall {
		l.calls++
	}
	e := &heldEvent{Mention: *m, file: l.file, size: textSize(&m.Event), number: l.calls}
	l.held = append(l.held, e)
	l.bytes += e.size
	return e
}

func (l *Log) takeOldest() *heldEvent {
	oldest := l.held[0]
	l.held[0] = nil
	l.held = l.held[1:]
	l.bytes -= oldest.size
	return oldest
}

func (l *Log) list(call *heldEvent) {
	calls, ok := l.byKey[call.Key]
	if ok {
		calls.last.next = call
	}
	l.byKey[call.Key] = callList{first: cmp.Or(calls.first, call), last: call}
}

func (l *Log) unlist(call *heldEvent) {
	switch calls := l.byKey[call.Key]; call {
	case calls.last:
		delete(l.byKey, call.Key)
		if _, ok := l.tools[call.Tool]; !ok {
			tool := strings.Clone(call.Tool)
			l.tools[tool] = tool
		}
		l.delivered[identity.Hash(call.Key)] = l.tools[call.Tool]
	case calls.first:
		l.byKey[call.Key] = callList{first: call.next, last: calls.last}
	}
}
