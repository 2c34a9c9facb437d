package bundle

import (
	"bytes"
	"encoding/binary"
	"io"
	"iter"

	"github.com/klauspost/compress/flate"
)

// bodies are a log's records. They are only ever read in order, so they are kept packed, in a
// quarter of the memory. The zero value is empty.
type bodies struct {
	packed [][]byte
	// open are the latest, each after its length.
	open   []byte
	last   string
	packer *flate.Writer
}

// packBytes is how much is packed at a time.
const packBytes = 1 << 20

func (b *bodies) add(body string) {
	if len(b.open) >= packBytes {
		b.pack()
	}
	b.open = binary.AppendUvarint(b.open, uint64(len(body)))
	b.open = append(b.open, body...)
	b.last = body
}

// pack cannot fail, since it writes to memory.
func (b *bodies) pack() {
	if b.packer == nil {
		b.packer, _ = flate.NewWriter(nil, flate.BestSpeed)
	}
	var block bytes.Buffer
	b.packer.Reset(&block)
	_, _ = b.packer.Write(b.open)
	_ = b.packer.Close()
	b.packed = append(b.packed, bytes.Clone(block.Bytes()))
	b.open = b.open[:0]
}

// all yields each body, which is valid until the next.
func (b *bodies) all() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var block bytes.Buffer
		for _, packed := range b.packed {
			block.Reset()
			_, _ = io.Copy(&block, flate.NewReader(bytes.NewReader(packed))) // pack has written it
			if !yieldEach(block.Bytes(), yield) {
				return
			}
		}
		yieldEach(b.open, yield)
	}
}

func yieldEach(block []byte, yield func([]byte) bool) bool {
	for len(block) > 0 {
		length, start := binary.Uvarint(block)
		end := start + int(length)
		if !yield(block[start:end]) {
			return false
		}
		block = block[end:]
	}
	return true
}
