package web

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// EventStreamType is the media type of server-sent events.
const EventStreamType = "text/event-stream"

// IsEventStream reports whether a response's body is server-sent events.
func IsEventStream(response *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return mediaType == EventStreamType
}

// An Event is one server-sent event.
type Event struct {
	// Name is "message" unless the server gave another.
	Name string
	// Data has a line feed between its lines.
	Data string
}

// An EventStream reads server-sent events as the WHATWG's HTML standard says,
// except that it leaves invalid UTF-8 as it is. It outlasts a connection, and
// holds what the next one needs.
type EventStream struct {
	// MaxBytes bounds an event's data together with the line being read.
	MaxBytes int
	// LastID is the id in force at the last event, for Last-Event-ID.
	LastID string
	// Retry is how long the server asks its client to wait before reconnecting.
	Retry time.Duration
}

// Read yields the events of one connection as they arrive. An event that the
// body leaves unfinished is dropped. An error, which is the body's or a
// [TooLargeError], comes last.
func (s *EventStream) Read(body io.Reader) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		lines := lineReader{body: bufio.NewReader(body)}
		pending := pendingEvent{id: s.LastID}
		for {
			line, err := lines.next(s.MaxBytes - pending.data.Len())
			if errors.Is(err, errLongLine) {
				err = TooLargeError{MaxBytes: s.MaxBytes}
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Event{}, err)
				}
				return
			}
			if line != "" {
				s.takeField(&pending, line)
				continue
			}
			s.LastID = pending.id
			data, hasData := strings.CutSuffix(pending.data.String(), "\n")
			if hasData && !yield(Event{Name: cmp.Or(pending.name, "message"), Data: data}, nil) {
				return
			}
			pending = pendingEvent{id: pending.id}
		}
	}
}

// A pendingEvent is the fields since the last blank line.
type pendingEvent struct {
	name, id string
	data     strings.Builder
}

// takeField ignores unknown fields, and so comments, whose field name is empty.
func (s *EventStream) takeField(pending *pendingEvent, line string) {
	field, value, _ := strings.Cut(line, ":")
	value = strings.TrimPrefix(value, " ")
	switch field {
	case "event":
		pending.name = value
	case "data":
		pending.data.WriteString(value)
		pending.data.WriteByte('\n')
	case "id":
		if !strings.Contains(value, "\x00") {
			pending.id = value
		}
	case "retry":
		if milliseconds, err := strconv.ParseUint(value, 10, 31); err == nil {
			s.Retry = time.Duration(milliseconds) * time.Millisecond
		}
	}
}

var errLongLine = errors.New("the line is too long")

// A lineReader cuts at CR, LF and CRLF. It hands out a line that ends in CR at
// once, without waiting to see whether an LF follows.
type lineReader struct {
	body    *bufio.Reader
	started bool
	afterCR bool
	// raw, if not nil, gets each byte that is taken from the body.
	raw *bytes.Buffer
}

// discard takes bytes that have been peeked.
func (r *lineReader) discard(peeked []byte) {
	if r.raw != nil {
		r.raw.Write(peeked)
	}
	_, _ = r.body.Discard(len(peeked))
}

// next returns a whole line without its ending. With the body's error comes what there was of one.
func (r *lineReader) next(maxBytes int) (string, error) {
	var line strings.Builder
	for {
		if _, err := r.body.Peek(1); err != nil {
			return r.withoutBOM(line.String()), err
		}
		arrived, _ := r.body.Peek(r.body.Buffered()) // what is buffered can be peeked, and discarded
		endsCRLF := r.afterCR && arrived[0] == '\n'
		r.afterCR = false
		if endsCRLF {
			r.discard(arrived[:1])
			continue
		}
		end := bytes.IndexAny(arrived, "\r\n")
		text := arrived
		if end >= 0 {
			text = arrived[:end]
		}
		if line.Len()+len(text) > maxBytes {
			return "", errLongLine
		}
		line.Write(text)
		if end < 0 {
			r.discard(text)
			continue
		}
		r.afterCR = arrived[end] == '\r'
		r.discard(arrived[:end+1])
		return r.withoutBOM(line.String()), nil
	}
}

// withoutBOM strips a byte order mark from the first line only.
func (r *lineReader) withoutBOM(line string) string {
	if r.started {
		return line
	}
	r.started = true
	return strings.TrimPrefix(line, "\uFEFF")
}
