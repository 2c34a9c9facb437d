package guard

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/agentgate/agentgate/attestation/ledger"
)

// An index says how much has been read of every file and chain. It is spread over shelves by
// their names, so that a call loads only those on which something has changed.
type index struct {
	cache   *cache
	shelves [shelfCount]*shelf // nil until they are needed
	// survey is nil unless it has changed since it was saved.
	survey *survey
}

const shelfCount = 256

type shelf struct {
	Sizes   map[string]int64
	Heads   map[string]chainHead
	unsaved bool
}

// A survey has checksums of each shelf's part of the folder, as that was when all of it had been read.
type survey struct {
	Names, Sizes [shelfCount]uint64
	// Next is the shelf whose turn it is to be measured.
	Next int
}

const surveyFile = "survey"

func shelfFile(number int) string { return fmt.Sprintf("index-%02x", number) }

func hashOf(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return hash.Sum64()
}

func shelfNumber(name string) int { return int(hashOf(name) % shelfCount) }

func (x *index) shelfOf(name string) (*shelf, error) {
	number := shelfNumber(name)
	if x.shelves[number] == nil {
		loaded := &shelf{Sizes: map[string]int64{}, Heads: map[string]chainHead{}}
		if err := x.load(shelfFile(number), loaded); err != nil {
			return nil, err
		}
		x.shelves[number] = loaded
	}
	return x.shelves[number], nil
}

// load leaves into as it is for a file that was never saved.
func (x *index) load(file string, into any) error {
	data, err := x.cache.read(file)
	if err != nil || data == nil {
		return err
	}
	return json.Unmarshal(data, into, anyNames)
}

func (x *index) save() error {
	for number, s := range x.shelves {
		if s == nil || !s.unsaved {
			continue
		}
		if err := x.store(shelfFile(number), s); err != nil {
			return err
		}
		s.unsaved = false
	}
	changed := x.survey
	if changed == nil {
		return nil
	}
	x.survey = nil
	return x.store(surveyFile, changed)
}

func (x *index) store(file string, value any) error {
	data, err := json.Marshal(value, anyNames)
	if err != nil {
		return err
	}
	return x.cache.write(file, data)
}

// head is the zero value for a chain of which nothing has been read.
func (x *index) head(chain string) (chainHead, error) {
	s, err := x.shelfOf(chain)
	if err != nil {
		return chainHead{}, err
	}
	return s.Heads[chain], nil
}

// note takes in how far a file has been read, and where its chain ends if it is part of one.
func (x *index) note(file string, size int64, head chainHead) error {
	s, err := x.shelfOf(file)
	if err != nil {
		return err
	}
	s.Sizes[file] = size
	s.unsaved = true

	chain, ok := ledger.ChainOf(file)
	if !ok {
		return nil
	}
	s, err = x.shelfOf(chain)
	if err != nil {
		return err
	}
	s.Heads[chain] = head
	s.unsaved = true
	return nil
}

// A change is a file that is new, or has another size than when it was read.
type change struct {
	name       string
	read, size int64
}

// Asking files for their sizes costs five times as much as listing them, and only a copy from
// elsewhere makes an old ledger grow. So in a large folder, they are asked in turns.
const (
	largeFolder  = 6000
	filesPerTurn = 2000
)

// changes compares the folder with the index. It returns the changes in the order of their names,
// and the survey that holds once they have been read.
//
// Every new file is found, and those that were written here are always measured. So are all
// others if the folder is small, or if it was modified though no file came or went.
func (x *index) changes(dir string, isModified bool, writtenHere ...string) ([]change, *survey, error) {
	now := new(survey)
	if x.survey != nil {
		*now = *x.survey
	} else if err := x.load(surveyFile, now); err != nil {
		return nil, nil, err
	}
	names, err := namesIn(dir)
	if err != nil {
		return nil, nil, err
	}
	shelved, sums := shelve(names)

	var isDue [shelfCount]bool
	for number := range isDue {
		isDue[number] = sums[number] != now.Names[number]
	}
	for _, name := range writtenHere {
		isDue[shelfNumber(name)] = true
	}
	turn := shelfCount
	if isReplaced := isModified && sums == now.Names; !isReplaced && len(names) > largeFolder {
		turn = max(1, shelfCount*filesPerTurn/len(names))
	}
	for range turn {
		isDue[now.Next] = true
		now.Next = (now.Next + 1) % shelfCount
	}
	now.Names = sums

	var changes []change
	for number, names := range shelved {
		if !isDue[number] {
			continue
		}
		files, sum := measure(dir, names)
		if sum == now.Sizes[number] {
			continue
		}
		now.Sizes[number] = sum
		if changes, err = x.appendChanged(changes, files); err != nil {
			return nil, nil, err
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.name, b.name) })
	return changes, now, nil
}

// shelve returns each shelf's names, and their checksum.
func shelve(names []string) (shelved [shelfCount][]string, sums [shelfCount]uint64) {
	for _, name := range names {
		hash := hashOf(name)
		shelved[hash%shelfCount] = append(shelved[hash%shelfCount], name)
		sums[hash%shelfCount] += hash
	}
	return shelved, sums
}

func (x *index) appendChanged(changes, files []change) ([]change, error) {
	for _, file := range files {
		s, err := x.shelfOf(file.name)
		if err != nil {
			return nil, err
		}
		read, isKnown := s.Sizes[file.name]
		if !isKnown || read != file.size {
			changes = append(changes, change{name: file.name, read: read, size: file.size})
		}
	}
	return changes, nil
}

// measure returns the files that are still there, and a checksum of their names and sizes.
func measure(dir string, names []string) (files []change, sum uint64) {
	for _, name := range names {
		if info, err := os.Lstat(dir + string(os.PathSeparator) + name); err == nil {
			files = append(files, change{name: name, size: info.Size()})
			sum += hashOf(name) * uint64(2*info.Size()+1)
		}
	}
	return files, sum
}

// namesIn lists a folder in no order. One that is gone is empty.
func namesIn(dir string) ([]string, error) {
	folder, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }() // only read
	return folder.Readdirnames(0)
}
