package web

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
)

// A Frame is the bytes of an event stream up to a blank line, for a proxy to pass on.
type Frame struct {
	// Raw is valid until the next frame.
	Raw []byte
	// Data is that of its event. It is empty if there is none, as for a comment.
	Data string
	// HasStrayLine means that a line is neither a comment nor a known field. Clients differ on those.
	HasStrayLine bool
}

// Frames yields every byte of a body that ends well, as the frames arrive. Unlike
// [EventStream.Read] it yields an unfinished last event, which some clients take. An
// error, which is the body's or a [TooLargeError], comes last.
func Frames(body io.Reader, maxBytes int) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		lines := lineReader{body: bufio.NewReader(body), raw: new(bytes.Buffer)}
		for {
			frame, err := lines.nextFrame(maxBytes)
			if errors.Is(err, errLongLine) {
				err = TooLargeError{MaxBytes: maxBytes}
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield(Frame{}, err)
				return
			}
			if len(frame.Raw) == 0 || !yield(frame, nil) || err != nil {
				return
			}
		}
	}
}

func (r *lineReader) nextFrame(maxBytes int) (frame Frame, err error) {
	var pending pendingEvent
	var stream EventStream
	r.raw.Reset()
	for err == nil {
		var line string
		line, err = r.next(maxBytes - r.raw.Len())
		if line == "" {
			break
		}
		stream.takeField(&pending, line)
		switch field, _, _ := strings.Cut(line, ":"); field {
		case "", "event", "data", "id", "retry":
		default:
			frame.HasStrayLine = true
		}
	}
	if err == nil && bytes.HasSuffix(r.raw.Bytes(), []byte("\r\n\r")) {
		// A client may wait for the last line feed, so it belongs to this frame.
		if next, _ := r.body.Peek(1); string(next) == "\n" {
			r.discard(next)
			r.afterCR = false
		}
	}
	frame.Raw = r.raw.Bytes()
	frame.Data = strings.TrimSuffix(pending.data.String(), "\n")
	return frame, err
}
