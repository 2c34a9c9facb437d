package stream

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A packed file may expand to expansionAllowance bytes, or expansionRatio times its size.
const (
	expansionAllowance = 256 << 20
	expansionRatio     = 200
)

var errExpansion = fmt.Errorf("the packed data expands more than %d times, past %d MiB",
	expansionRatio, expansionAllowance>>20)

// CheckExpansion returns an error, for [Stream.Abort], if data unpacks to more than a genuine file does.
func CheckExpansion(packed, unpacked int64) error {
	if unpacked > max(expansionAllowance, expansionRatio*packed) {
		return errExpansion
	}
	return nil
}

// An Opener opens one file after another. It reuses its buffers, for folders of
// many small ones.
type Opener struct {
	// Stdin is what the name "-" reads.
	Stdin io.Reader
	// Held are files in memory, by name.
	Held map[string]*bytes.Reader
	// Progress, if not nil, is told how many bytes have been read in all.
	Progress func(bytes int64)

	bytes           int64
	stored, decoded *bufio.Reader
	scratch         []byte
}

// A Source is a file's bytes as they are stored, hashed as they pass.
type Source struct {
	io.ReadCloser
	name   string
	opener *Opener
	digest hash.Hash
	size   int64
}

// Open ends the use of the source before.
func (o *Opener) Open(name string) (*Source, error) {
	s := &Source{name: name, opener: o, digest: sha256.New()}
	switch {
	case o.Held[name] != nil:
		s.ReadCloser = io.NopCloser(o.Held[name])
	case name != "-":
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		s.ReadCloser = file
	case o.Stdin == nil:
		return nil, errors.New("there is no standard input here")
	default:
		s.ReadCloser = io.NopCloser(o.Stdin)
	}
	if o.stored == nil {
		o.stored = bufio.NewReaderSize(nil, 128<<10)
		o.decoded = bufio.NewReaderSize(nil, 16<<10)
		o.scratch = make([]byte, firstSampleBytes)
	}
	o.stored.Reset(s)
	return s, nil
}

func (s *Source) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	s.digest.Write(p[:n])
	s.size += int64(n)
	s.opener.bytes += int64(n)
	if s.opener.Progress != nil {
		s.opener.Progress(s.opener.bytes)
	}
	return n, err
}

// Size is how many bytes have been read.
func (s *Source) Size() int64 { return s.size }

// Sum reads whatever is left and returns the SHA-256 of the whole file.
func (s *Source) Sum() (string, error) {
	_, err := io.Copy(io.Discard, s.opener.stored)
	return hex.EncodeToString(s.digest.Sum(nil)), err
}

// Start gives the stream its sample and its content. It takes longer samples
// until one is recognised, but only while JSON is still open.
func (s *Source) Start(stream *Stream, recognise func(*Sample) bool) error {
	text, err := s.text()
	if err != nil {
		return err
	}
	if file, isFile := s.ReadCloser.(*os.File); isFile {
		stream.reopen = func() (io.Reader, error) { return s.reopen(file) }
	}

	start := ""
	for size := firstSampleBytes; ; size *= 32 {
		start, err = s.readUpTo(size, start, text)
		whole := errors.Is(err, io.EOF)
		if err != nil && !whole {
			return err
		}
		stream.Sample = NewSample(s.name, start, whole)
		if recognise(stream.Sample) || !stream.Sample.couldShowMore() {
			stream.Content = io.MultiReader(strings.NewReader(start), text)
			return nil
		}
	}
}

// readUpTo makes the start of the text longer.
func (s *Source) readUpTo(size int, start string, text io.Reader) (string, error) {
	var longer strings.Builder
	if start != "" { // most files are smaller than the first sample
		longer.Grow(size)
		longer.WriteString(start)
	}
	_, err := io.CopyBuffer(&longer, io.LimitReader(text, int64(size-len(start))), s.opener.scratch)
	if err == nil && longer.Len() < size {
		err = io.EOF
	}
	return longer.String(), err
}

// reopen reads the file's text a second time, which leaves the first reading where it is.
// For a pipe that fails at once, and no line is measured.
func (s *Source) reopen(file *os.File) (io.Reader, error) {
	again := Opener{Stdin: io.NewSectionReader(file, 0, math.MaxInt64)}
	source, err := again.Open("-")
	if err != nil {
		return nil, err
	}
	return source.text()
}

// text returns the content: unpacked, in UTF-8 if it has a byte order mark, and
// with an LF at the end of each line.
func (s *Source) text() (io.Reader, error) {
	stored, decoded := s.opener.stored, s.opener.decoded
	content, err := s.unpack(stored)
	if err != nil {
		return nil, err
	}
	// Most files start so, and the decoder's buffers are larger than a small one.
	if first, _ := stored.Peek(1); content != stored || string(first) != "{" {
		content = transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	}
	decoded.Reset(content)
	if start, _ := decoded.Peek(decoded.Size()); endsLinesInCR(start) {
		return fullReads{Reader: crToLF{Reader: decoded}}, nil
	}
	return fullReads{Reader: decoded}, nil
}

// unpack undoes gzip and zstd.
func (s *Source) unpack(stored *bufio.Reader) (content io.Reader, err error) {
	switch magic, _ := stored.Peek(4); { // a read error comes up again later
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		content, err = gzip.NewReader(stored)
	case string(magic) == "\x28\xb5\x2f\xfd":
		content, err = zstd.NewReader(stored, ZstdOptions()...)
	default:
		return stored, nil
	}
	return &boundedExpansion{Reader: content, source: s}, err
}

// ZstdOptions bound a decoder's memory, and leave it no goroutines to stop.
func ZstdOptions() []zstd.DOption {
	const maxWindowBytes = 128 << 20 // as the zstd command allows
	return []zstd.DOption{zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes)}
}

// endsLinesInCR goes by the first line. Binary data has other control bytes first.
func endsLinesInCR(start []byte) bool {
	end := bytes.IndexFunc(start, func(r rune) bool { return r < ' ' && r != '\t' })
	if end <= 0 || start[end] != '\r' {
		return false
	}
	rest := bytes.TrimLeft(start[end:], "\r")
	return len(rest) > 0 && rest[0] != '\n'
}

type crToLF struct{ io.Reader }

func (c crToLF) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

type boundedExpansion struct {
	io.Reader
	source *Source
	size   int64
}

func (e *boundedExpansion) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	e.size += int64(n)
	return n, cmp.Or(CheckExpansion(e.source.size, e.size), err)
}

// fullReads fills the whole buffer. The JSON decoder scans an unfinished value
// again after each read, which small reads would make quadratic.
type fullReads struct{ io.Reader }

func (r fullReads) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Reader.Read(p[n:])
		n += more
	}
	return n, err
}
