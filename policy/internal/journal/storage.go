package journal

import (
	"hash/maphash"
	"strings"
)

// A list grows by chunks, so that nothing is ever copied.
type list[T any] struct {
	chunks [][]T
	length int
}

const chunkLength = 1024

func (l *list[T]) add(item T) {
	if l.length%chunkLength == 0 {
		l.chunks = append(l.chunks, make([]T, chunkLength))
	}
	l.length++
	*l.at(l.length - 1) = item
}

func (l *list[T]) at(i int) *T { return &l.chunks[i/chunkLength][i%chunkLength] }
func (l *list[T]) len() int    { return l.length }

// A table numbers distinct values.
type table[T comparable] struct {
	values []T
	// index goes by hashes, so as not to hold each value twice. If two collide, one is numbered anew.
	index map[uint64]int32
	last  int32 // that was found; the next is often the same
}

var tableSeed = maphash.MakeSeed()

func (t *table[T]) find(value T) (int32, bool) {
	if len(t.values) > 0 && t.values[t.last] == value {
		return t.last, true
	}
	index, known := t.index[maphash.Comparable(tableSeed, value)]
	t.last = index
	return index, known && t.values[index] == value
}

func (t *table[T]) indexOf(value T) int32 {
	if index, known := t.find(value); known {
		return index
	}
	if t.index == nil {
		t.index = map[uint64]int32{}
	}
	t.last = int32(len(t.values))
	t.index[maphash.Comparable(tableSeed, value)] = t.last
	t.values = append(t.values, value)
	return t.last
}

// A textPool copies short texts into a few long ones.
type textPool struct {
	chunks []string
	open   *strings.Builder // of the last chunk
}

// A textRef finds a text in its pool.
type textRef struct {
	chunk, start uint16
	length       uint32
}

// A chunk is at most this long, unless it is one text. So a pool holds 4 GiB.
const textChunkBytes = 1<<16 - 1

func (p *textPool) add(text string) textRef {
	if text == "" {
		return textRef{}
	}
	if p.open == nil || p.open.Len()+len(text) > textChunkBytes {
		if len(p.chunks) > 1<<16-1 {
			panic("the ids and paths of the run are larger than the limit of 4 GiB")
		}
		p.open = new(strings.Builder)
		p.open.Grow(textChunkBytes)
		p.chunks = append(p.chunks, "")
	}
	ref := textRef{chunk: uint16(len(p.chunks) - 1), start: uint16(p.open.Len()), length: uint32(len(text))}
	p.open.WriteString(text)
	p.chunks[ref.chunk] = p.open.String()
	return ref
}

func (p *textPool) get(ref textRef) string {
	if ref.length == 0 {
		return ""
	}
	return p.chunks[ref.chunk][ref.start:][:ref.length]
}
