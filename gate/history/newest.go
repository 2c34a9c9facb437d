package history

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/agentgate/agentgate/gate"
)

// A source with more files or bytes than these takes long enough to read for [Source.Newest] to be of use.
const (
	manyFiles = 200
	manyBytes = 4 << 20
)

// Newest is a provisional index of about so many of the latest runs, to show while all are read. It is nil
// if the source is small, or if those runs cannot be told without reading the others.
func (s Source) Newest(ctx context.Context, runs int) *Index {
	c, isEmpty, _ := s.config() // a folder that is gone has no runs
	if isEmpty {
		return nil
	}
	files := map[string]fs.FileInfo{}
	var bytes int64
	visitFiles(c, func(name string, info fs.FileInfo) {
		files[name] = info
		bytes += info.Size()
	})
	switch {
	case len(files) <= manyFiles && bytes <= manyBytes:
		return nil
	case len(files) > runs:
		c = withNewestFiles(c, files, runs)
	default:
		o := outlineOf(c)
		if o == nil {
			return nil
		}
		c = o.narrow(c, o.newest(runs))
	}
	index := &Index{source: s, IsProvisional: true, IsPartial: true}
	index.read(ctx, c)
	// A part of a chain looks damaged, and no part vouches for the whole.
	index.Damage = nil
	for _, run := range index.Runs {
		run.IsDamaged = false
		run.IsSound = false
	}
	return index
}

// withNewestFiles takes fewer than n if they are large, as transcripts are.
func withNewestFiles(c gate.Config, files map[string]fs.FileInfo, n int) gate.Config {
	names := slices.SortedFunc(maps.Keys(files), func(a, b string) int {
		return files[b].ModTime().Compare(files[a].ModTime())
	})
	var newest []string
	for bytes := int64(0); len(newest) < n && bytes < 4*manyBytes; {
		name := names[len(newest)]
		newest = append(newest, name)
		bytes += files[name].Size()
	}
	c.PassOver = func(name string) string {
		if slices.Contains(newest, name) {
			return ""
		}
		return ofOtherRuns
	}
	return c
}

func (o *outline) newest(n int) []string {
	names := slices.SortedFunc(maps.Keys(o.sessions), func(a, b string) int {
		return o.sessions[b].End.Compare(o.sessions[a].End)
	})
	return names[:min(n, len(names))]
}
