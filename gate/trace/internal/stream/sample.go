package stream

import (
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
)

const (
	// SampledRecords is how far into a file a format may first show itself.
	SampledRecords   = 50
	firstSampleBytes = 64 << 10
	// MaxSampleBytes is how far a sample grows while its JSON is still open.
	MaxSampleBytes = 64 << 20
)

// A Sample is the start of a file, for recognising it.
type Sample struct {
	Name  string
	Text  string
	Whole bool // the file ends here
	// Records returns the first objects: those at the top, or in an array at the
	// top. They are not validated, and the last may be cut short.
	Records func() []gjson.Result
	// Indented may be set to say that records span lines, whatever the first line is.
	Indented bool
}

// NewSample takes the start of a file. Its records are only looked for when a format asks for them.
func NewSample(name, text string, whole bool) *Sample {
	records := sync.OnceValue(func() []gjson.Result { return firstRecords(text) })
	return &Sample{Name: name, Text: text, Whole: whole, Records: records}
}

func firstRecords(text string) (records []gjson.Result) {
	for rest := strings.TrimSpace(text); rest != "" && len(records) < SampledRecords; rest = strings.TrimSpace(rest) {
		switch rest[0] {
		case '[', ']', ',':
			rest = rest[1:]
		case '{':
			line, _, _ := strings.Cut(rest, "\n")
			if !strings.HasSuffix(strings.TrimRight(line, " \t\r,"), "}") {
				line = rest
			}
			record := gjson.Get(line, "..0")
			records = append(records, record)
			rest = rest[max(1, len(record.Raw)):]
		default:
			if len(records) == 0 {
				return nil
			}
			_, rest, _ = strings.Cut(rest, "\n")
		}
	}
	return records
}

// First returns the first record, if there is one.
func (s *Sample) First() gjson.Result {
	if len(s.Records()) == 0 {
		return gjson.Result{}
	}
	return s.Records()[0]
}

// Has reports whether some record has all of the paths.
func (s *Sample) Has(paths ...string) bool {
	isMissing := func(path string) bool { return !s.MayHave(path[strings.LastIndexByte(path, '.')+1:]) }
	if slices.ContainsFunc(paths, isMissing) {
		return false
	}
	return slices.ContainsFunc(s.Records(), func(r gjson.Result) bool { return jsonval.Has(r, paths...) })
}

// MayHave is false if no record has the key. That is much faster to find out than whether one has.
func (s *Sample) MayHave(key string) bool {
	return strings.Contains(s.Text, key+`"`)
}

// Fingerprint tells one run from another by its start, whatever its spacing.
func (s *Sample) Fingerprint() uint32 {
	const length = 32 << 10
	start := make([]byte, 0, min(len(s.Text), length))
	for i := 0; i < len(s.Text) && len(start) < length; i++ {
		if s.Text[i] > ' ' {
			start = append(start, s.Text[i])
		}
	}
	return crc32.ChecksumIEEE(start)
}

// isLines reports whether the first line is a whole JSON object. One that goes on
// past the sample must be, unless the format has documents.
func (s *Sample) isLines(hasDocuments bool) bool {
	line, _, ended := strings.Cut(strings.TrimLeft(s.Text, " \t\r\n"), "\n")
	if s.Indented || !strings.HasPrefix(line, "{") {
		return false
	}
	return ended && gjson.Valid(line) || !ended && !s.Whole && !hasDocuments
}

// couldShowMore reports whether a longer sample might have more records.
func (s *Sample) couldShowMore() bool {
	return !s.Whole && len(s.Text) < MaxSampleBytes && len(s.Records()) > 0 && len(s.Records()) < SampledRecords
}
