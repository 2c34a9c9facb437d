package llm

import (
	"errors"
	"io"
	"time"

	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

// A relay passes on the events of one stream, in order. It never gives a verdict: from the first
// event that may need one it only holds back, until the whole answer has been judged. So verdicts
// do not depend on where the stream was cut into pieces.
type relay struct {
	*exchange
	upstream  io.Reader
	client    io.Writer
	assembler *wire.Assembler
	// watch is nil unless the rules judge text.
	watch *textWatch

	// waiting are the bytes that the client has not got, of which the first cleared may go.
	waiting   []byte
	cleared   int
	isHolding bool
	lastWrite time.Time
	// readBytes counts all of the stream, and dataEvents its events.
	readBytes, dataEvents int
}

// relay returns an error if the client's connection must be cut.
func (x *exchange) relay(upstream io.Reader, client io.Writer) error {
	r := &relay{
		exchange: x, upstream: upstream, client: client, assembler: wire.NewAssembler(x.endpoint.Format),
		lastWrite: time.Now(),
	}
	if x.config.Mode.Guards() && x.guard.Wants(event.Response) {
		wouldStop := x.guard.NewPreview()
		r.watch = &textWatch{wouldStop: func(text string) bool {
			return wouldStop(x.complete(event.Event{Kind: event.Response, Args: event.TextArgs(text)}))
		}}
	}
	x.keepAlive = func() { _ = r.write([]byte(wire.KeepAlive(x.endpoint.Format))) } // a hang-up ends the wait too

	isConcluded := false
	for frame, err := range web.Frames(r, maxEventBytes) {
		switch {
		case err != nil && isConcluded:
			return err
		case err != nil:
			return r.abandon(err)
		case isConcluded:
			r.takeLate(frame)
		default:
			step := r.take(frame)
			if step.IsError && r.isHolding {
				return r.passError(frame)
			}
			if step.Ends && !r.end() {
				return nil
			}
			isConcluded = step.Ends
		}
	}
	if !isConcluded {
		r.end()
	}
	return r.flush()
}

// Read flushes before it waits for the upstream, so that events which came together leave together.
func (r *relay) Read(buffer []byte) (int, error) {
	if err := r.flush(); err != nil {
		return 0, err
	}
	if time.Since(r.lastWrite) > keepAliveEvery && len(r.waiting) > 0 {
		r.keepAlive()
	}
	if r.readBytes > maxStreamBytes {
		return 0, web.TooLargeError{MaxBytes: maxStreamBytes}
	}
	n, err := r.upstream.Read(buffer)
	r.readBytes += n
	return n, err
}

func (r *relay) take(frame web.Frame) wire.Step {
	step := r.assembler.Take(frame.Data)
	if frame.HasStrayLine {
		step = r.assembler.Fail("its stream has a line that is no part of an event")
	}
	r.dataEvents++
	r.waiting = append(r.waiting, frame.Raw...)
	r.isHolding = r.isHolding || step.Holds && r.config.Mode.Guards()
	switch {
	case r.isHolding || step.Ends: // the answer is recorded before the client can act on it
	case r.watch == nil:
		r.cleared = len(r.waiting)
	default:
		r.cleared += r.watch.take(step.Text, len(frame.Raw))
	}
	return step
}

// passError drops what was held back, since a client may know how to go on after its provider's error.
func (r *relay) passError(frame web.Frame) error {
	r.conclude(r.assembler.Finish(), r.outputBytes(), true)
	return r.endWith(string(frame.Raw))
}

// takeLate takes what follows the end of the answer, which nobody will judge.
func (r *relay) takeLate(frame web.Frame) {
	isEmpty := !frame.HasStrayLine && (frame.Data == "" || frame.Data == "[DONE]")
	if isEmpty || !r.config.Mode.Guards() {
		r.waiting = append(r.waiting, frame.Raw...)
		r.cleared = len(r.waiting)
	}
}

// end has the answer judged, and reports whether it passed.
func (r *relay) end() bool {
	if r.config.Mode.Guards() { // which may take a while
		_ = r.flush() // the next write fails too
	}
	if failure := r.conclude(r.assembler.Finish(), r.outputBytes(), false); failure != nil {
		r.endWithFailure(failure)
		return false
	}
	r.cleared = len(r.waiting)
	return true
}

// abandon ends a stream that broke off. What was held back stays so.
func (r *relay) abandon(cause error) error {
	r.conclude(r.assembler.Finish(), r.outputBytes(), true)
	if _, isTooLarge := errors.AsType[web.TooLargeError](cause); isTooLarge {
		r.endWithFailure(r.upstreamFailure("the upstream's stream cannot be read: " + cause.Error()))
		return nil
	}
	return errors.Join(cause, r.flush())
}

// outputBytes is a floor for an answer whose text is hidden, as reasoning is: each event has a token.
func (r *relay) outputBytes() int { return r.dataEvents * bytesPerToken }

func (r *relay) endWithFailure(failure *wire.Error) {
	err := r.endWith(failure.Events(r.endpoint.Format, r.dataEvents))
	if trailer := failure.Trailer(r.endpoint.Format); trailer != "" && err == nil {
		time.Sleep(r.gapBeforeTrailer)
		_ = r.endWith(trailer) // the client may have gone
	}
}

// endWith sends text in place of all that has not been cleared.
func (r *relay) endWith(text string) error {
	r.waiting = append(r.waiting[:r.cleared], text...)
	r.cleared = len(r.waiting)
	return r.flush()
}

func (r *relay) flush() error {
	if r.cleared == 0 {
		return nil
	}
	err := r.write(r.waiting[:r.cleared])
	r.waiting = append(r.waiting[:0], r.waiting[r.cleared:]...)
	r.cleared = 0
	return err
}

func (r *relay) write(data []byte) error {
	r.lastWrite = time.Now()
	_, err := r.client.Write(data)
	return err
}
