package stream

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"sync"
)

// chunkBytes is the unit of parallel work: it fits a core's cache.
const chunkBytes = 128 << 10

var spareChunks = sync.Pool{New: func() any { return new(make([]byte, 0, chunkBytes)) }}

// A Line is one that is not blank, trimmed. Its text is only valid during decode.
type Line struct {
	Text   []byte
	Number int

	parser *parser
}

// EachLine decodes lines on all cores and folds the results in order. Each is a record.
func EachLine[T any](s *Stream, decode func(Line) T, fold func(*T)) {
	eachLine(s, func(results []T, l Line) []T { return append(results, decode(l)) }, func(result *T) {
		s.Records++
		fold(result)
	})
}

// eachLine lets decode append any number of results for a line.
func eachLine[T any](s *Stream, decode func([]T, Line) []T, fold func(*T)) {
	var workers *workers[T] // a small file is read sooner than they are started
	reached, err := splitChunks(s, func(chunk *[]byte, firstLine int, isLast bool) {
		if workers == nil && isLast {
			var results []T
			for line := range linesOf(chunk, firstLine) {
				results = decode(results[:0], line)
				for i := range results {
					fold(&results[i])
				}
			}
			return
		}
		if workers == nil {
			workers = newWorkers(fold)
		}
		workers.start(func(results []T) []T {
			for line := range linesOf(chunk, firstLine) {
				results = decode(results, line)
			}
			return results
		})
	})
	if workers != nil {
		workers.wait()
	}
	if err != nil {
		s.Abort(reached, err)
	}
}

// linesOf uses up the chunk.
func linesOf(chunk *[]byte, firstLine int) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		line := Line{Number: firstLine, parser: new(parser)}
		for text := range bytes.Lines(*chunk) {
			line.Text = bytes.Trim(text, " \t\r\n")
			if len(line.Text) > 0 && !yield(line) {
				return
			}
			line.Number++
		}
		if cap(*chunk) == chunkBytes {
			spareChunks.Put(chunk)
		}
	}
}

// splitChunks cuts the content at line ends and gives each chunk to take, with
// the number of its first line. It returns the line that it has reached.
func splitChunks(s *Stream, take func(chunk *[]byte, firstLine int, isLast bool)) (int, error) {
	s.BoundLines()
	number := 1
	var carried []byte
	for !s.Stopped() {
		chunk := spareChunks.Get().(*[]byte)
		data, err := s.fillChunk(append((*chunk)[:0], carried...))
		end := len(data)
		if !errors.Is(err, io.EOF) {
			end = bytes.LastIndexByte(data, '\n') + 1
		}
		carried = append(carried[:0], data[end:]...)
		*chunk = data[:end]
		lines := bytes.Count(*chunk, []byte("\n"))
		take(chunk, number, err != nil)
		number += lines
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return number, err
		}
	}
	return number, nil
}

// fillChunk reads until data is full and holds a line end.
func (s *Stream) fillChunk(data []byte) ([]byte, error) {
	var earlier [][]byte // of a long line, which growing one slice would copy again and again
	size := len(data)
	for size <= MaxRecordBytes {
		if left := s.bound.left(); len(data) == cap(data) && left > 0 {
			data = join(earlier, data, left+chunkBytes)
			earlier = nil
		} else if len(data) == cap(data) {
			earlier = append(earlier, data)
			data = make([]byte, 0, min(size, longLineBytes))
		}

		room := data[len(data):min(cap(data), len(data)+chunkBytes)]
		n, err := fullReads{Reader: s.Content}.Read(room)
		data = data[:len(data)+n]
		size += n
		if errors.Is(err, ErrRecordSize) {
			break
		}
		if err != nil || bytes.IndexByte(room[:n], '\n') >= 0 {
			return join(earlier, data, 0), err
		}
	}
	return nil, ErrRecordSize
}

// join makes one slice of several, with room for more.
func join(earlier [][]byte, last []byte, room int) []byte {
	if len(earlier) == 0 && room == 0 {
		return last
	}
	size := len(last) + room
	for _, part := range earlier {
		size += len(part)
	}
	all := make([]byte, 0, size)
	for _, part := range earlier {
		all = append(all, part...)
	}
	return append(all, last...)
}
