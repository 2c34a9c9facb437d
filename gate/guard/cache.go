package guard

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// A cache keeps a memory between processes, in a folder of its own. Sessions are
// spread over 256 files, so that a call reads one of them however many sessions
// there are. The head has the checksum of every other file: one that is missing,
// torn or from another save is found out, and never read as empty.
//
// Files are written in place, since a rename would wait for the disk.
type cache struct {
	dir  string
	sums map[string]uint32 // by file
	// head is as it was last read or written, or nil for a memory that was rebuilt.
	head []byte
}

const (
	headFile = "head"
	// cacheVersion changes with what a cache holds.
	cacheVersion = 5
)

var errCache = errors.New("the cache is damaged, or another process has saved it since")

// savedHead is followed on disk by its own checksum.
type savedHead struct {
	Progress progress
	Sums     map[string]uint32
	Live     jsontext.Value
}

var anyNames = jsontext.AllowInvalidUTF8(true)

// JudgeID is equal for guards that reach the same verdicts. It takes rules.
func (g *Guard) JudgeID() string {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %s %#v", cacheVersion, g.options.Rules.Digest(), g.options.Permissions))
	return fmt.Sprintf("%x", key[:8])
}

// newCache differs by rules, since a hook and a proxy may each have their own.
func (g *Guard) newCache() *cache {
	return &cache{dir: filepath.Join(g.memoryDir, "guard-"+g.JudgeID()), sums: map[string]uint32{}}
}

func (g *Guard) load() (*memory, error) {
	c := g.newCache()
	c.head, _ = os.ReadFile(c.path(headFile)) // without it, the checksum is wrong
	content := c.head[:max(0, len(c.head)-crc32.Size)]
	saved := savedHead{Sums: c.sums}
	if !bytes.Equal(c.head, withChecksum(content)) || json.Unmarshal(content, &saved, anyNames) != nil {
		return nil, errCache
	}
	live, err := policy.RestoreLive(g.options.Rules, g.judgeOptions(), saved.Live, c)
	return &memory{
		rules: g.options.Rules, live: live, progress: saved.Progress,
		index: &index{cache: c}, cache: c, portion: g.portion, unsaved: saveEvery,
	}, err
}

func (m *memory) save() error {
	c := m.cache
	if err := c.prepare(); err != nil {
		return err
	}
	live, err := m.live.Save(c)
	if err != nil {
		return err
	}
	if err := m.index.save(); err != nil {
		return err
	}
	head, err := json.Marshal(savedHead{Progress: m.progress, Sums: c.sums, Live: live}, anyNames)
	if err != nil {
		return err
	}
	c.head = withChecksum(head)
	return writeInPlace(c.path(headFile), c.head)
}

// unusedFor is how long the cache of other rules is kept.
const unusedFor = 30 * 24 * time.Hour

// prepare makes sure that saving will not mix two memories.
func (c *cache) prepare() error {
	if c.head != nil {
		if onDisk, _ := os.ReadFile(c.path(headFile)); !bytes.Equal(onDisk, c.head) {
			return errCache
		}
		return nil
	}
	others, _ := filepath.Glob(filepath.Join(filepath.Dir(c.dir), "guard-*")) // tidying may fail
	for _, dir := range others {
		other := cache{dir: dir}
		if info, err := os.Stat(other.path(headFile)); err != nil || time.Since(info.ModTime()) > unusedFor {
			_ = os.RemoveAll(dir)
		}
	}
	return os.MkdirAll(c.dir, 0o700)
}

// locate returns a session's file, and what its line there starts with.
func locate(key event.SessionKey) (file, prefix string) {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%02x", sum[0]), fmt.Sprintf("%x ", sum[1:17])
}

// Load implements [policy.SessionStore].
func (c *cache) Load(key event.SessionKey) ([]byte, error) {
	file, prefix := locate(key)
	data, err := c.read(file)
	for line := range bytes.Lines(data) {
		if session, found := bytes.CutPrefix(line, []byte(prefix)); found {
			return session, nil
		}
	}
	return nil, err
}

// Store implements [policy.SessionStore].
func (c *cache) Store(sessions map[event.SessionKey][]byte) error {
	byFile := map[string]map[string][]byte{}
	for key, session := range sessions {
		file, prefix := locate(key)
		if byFile[file] == nil {
			byFile[file] = map[string][]byte{}
		}
		byFile[file][prefix] = session
	}
	for file, changed := range byFile {
		old, err := c.read(file)
		if err != nil {
			return err
		}
		var data []byte
		for line := range bytes.Lines(old) {
			if prefix := line[:bytes.IndexByte(line, ' ')+1]; changed[string(prefix)] == nil {
				data = append(data, line...)
			}
		}
		for prefix, session := range changed {
			data = fmt.Appendf(data, "%s%s\n", prefix, session)
		}
		if err := c.write(file, data); err != nil {
			return err
		}
	}
	return nil
}

func (c *cache) path(file string) string { return filepath.Join(c.dir, file+".gate-state") }

// read returns nothing for a file that the memory has never had.
func (c *cache) read(file string) ([]byte, error) {
	sum, saved := c.sums[file]
	if !saved {
		return nil, nil
	}
	data, err := os.ReadFile(c.path(file))
	if err != nil || crc32.ChecksumIEEE(data) != sum {
		return nil, errCache
	}
	return data, nil
}

func (c *cache) write(file string, data []byte) error {
	c.sums[file] = crc32.ChecksumIEEE(data)
	return writeInPlace(c.path(file), data)
}

func withChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(bytes.Clone(data), crc32.ChecksumIEEE(data))
}

func writeInPlace(name string, data []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := file.Write(data)
	return errors.Join(err, file.Truncate(int64(n)), file.Close())
}
