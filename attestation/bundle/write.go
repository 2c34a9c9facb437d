package bundle

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zip"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/agentgate/agentgate/attestation/checkpoint"
)

const (
	profile = "dry-run"
	// maxWitnessed is how many witnessed checkpoints the format's writers keep.
	maxWitnessed = 8
	readmeName   = "README.txt"
)

const readme = `This is an evidence bundle: a signed log of what an AI agent did, with the
rules in force and each call's verdict. Arguments appear only as digests.

To verify it, get the log's key and the witnesses' keys from their owners, not
from this zip. Then run, with no network:

  gate verify BUNDLE.zip --log-key KEY --witness NAME=KEY --min-witnesses 1 --require-all

The verdicts are a dry run on what was recorded. Verifying does not show that
they are right, or that every call was recorded.
`

// A Sealed is a log that is signed at its present size. The log must not grow
// while it is in use.
type Sealed struct {
	Checkpoint *checkpoint.Checkpoint
	// Unpacked is the size of the largest member, for --max-bytes.
	Unpacked int64

	log *Log
	// records is packed once, however often the bundle is written.
	records   *zip.File
	digest    string
	lines     string // the cosignatures
	cosigners []string
}

// A Summary is the account of a bundle that was written.
type Summary struct {
	File string `json:"file"`
	// Kept is the copy that the next bundle extends.
	Kept   string `json:"kept"`
	Origin string `json:"origin"`
	// Key is the log's, as a vkey, and RawKey the same in base64.
	Key    string `json:"vkey"`
	RawKey string `json:"log_public_key"`
	checkpoint.Tree
	// Extends is the size of the log before, or 0 if it is new.
	Extends  int64    `json:"extends"`
	Observed Observed `json:"observed"`
	Cosigned []string `json:"cosigned_by"`
	Notes    []string `json:"notes"`
}

// Seal signs the log. Store a copy with [Sealed.Write] before anyone else sees
// the checkpoint, and resume from it: a log that forgets what it signed forks.
func (l *Log) Seal() (*Sealed, error) {
	latest, err := checkpoint.New(l.signer.Name, l.hashes.Tree(l.Size()), l.signer.Private)
	if err != nil {
		return nil, err
	}
	s := &Sealed{Checkpoint: latest, log: l}
	var packed bytes.Buffer
	z := zip.NewWriter(&packed)
	s.digest, err = l.addMember(z, recordsName, l.writeRecords)
	if err := cmp.Or(err, z.Close()); err != nil {
		return nil, err
	}
	single, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil {
		return nil, err
	}
	s.records = single.File[0]
	s.Unpacked = int64(s.records.UncompressedSize64)
	return s, nil
}

func (l *Log) writeRecords(w io.Writer) error {
	out := bufio.NewWriterSize(w, chunkBytes)
	var line []byte
	var seq int64
	for body := range l.bodies.all() {
		line = l.appendRecordLine(line[:0], seq, body)
		seq++
		line = escapeLineBreaks(line)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// appendRecordLine writes what [recordLine] reads.
func (l *Log) appendRecordLine(line []byte, seq int64, body []byte) []byte {
	line = append(line, `{"seq":`...)
	line = strconv.AppendInt(line, seq, 10)
	line = append(line, `,"body":`...)
	line, _ = jsontext.AppendQuote(line, body) // a body is valid UTF-8
	line = append(line, `,"leaf":`...)
	line = appendHash(line, l.hashes.Leaf(seq))
	line = append(line, `,"proof":[`...)
	for i, hash := range l.hashes.Inclusion(seq) {
		if i > 0 {
			line = append(line, ',')
		}
		line = appendHash(line, hash)
	}
	return append(line, "]}\n"...)
}

func appendHash(line []byte, hash tlog.Hash) []byte {
	line = append(line, '"')
	line = hex.AppendEncode(line, hash[:])
	return append(line, '"')
}

// escapeLineBreaks is for characters that JSON allows in a string, but at which
// agentdryrun's verifier cuts lines.
func escapeLineBreaks(line []byte) []byte {
	for _, r := range "\u0085\u2028\u2029" {
		if bytes.ContainsRune(line, r) {
			line = bytes.ReplaceAll(line, []byte(string(r)), fmt.Appendf(nil, `\u%04x`, r))
		}
	}
	return line
}

// Consistency proves that the checkpoint extends a size up to its own.
func (s *Sealed) Consistency(old int64) tlog.TreeProof { return s.log.hashes.Consistency(old) }

// Cosigned adds a witness's signature lines. If keys are given, only the lines
// that verify under one of them are added, and there must be one.
func (s *Sealed) Cosigned(lines string, keys []checkpoint.Key) error {
	answer, err := checkpoint.Parse(s.Checkpoint.With(lines))
	if err != nil || answer.With() != s.Checkpoint.With() {
		return errors.New("its answer is not a cosignature")
	}
	if len(keys) > 0 {
		lines = ""
		for _, key := range keys {
			valid, _ := answer.Signatures(key, checkpoint.Timestamped)
			for _, signature := range valid {
				lines += signature.Line
			}
		}
	}
	hasCosigned := func(signer string) bool { return slices.Contains(s.cosigners, signer) }
	if slices.ContainsFunc(answer.Signers(), hasCosigned) {
		return errors.New("it has the key of another witness that was asked")
	}
	all, err := checkpoint.Parse(s.Checkpoint.String() + s.lines + lines)
	switch {
	case lines == "":
		return errors.New("its cosignature verifies under none of the witness keys given")
	case err != nil || len(s.lines+lines) > maxDocumentBytes/maxWitnessed/2:
		return errors.New("its answer is too long for a bundle")
	}
	s.lines += lines
	s.cosigners = all.Signers()
	s.log.witnessed = append(s.log.witnessed, all)
	return nil
}

// Write writes the bundle, with each witness's latest cosignature.
func (s *Sealed) Write(w io.Writer) error {
	z := zip.NewWriter(w)
	readmeDigest, err := s.log.addMember(z, readmeName, asText(readme))
	if err != nil {
		return err
	}
	checkpointsDigest, err := s.log.addMember(z, checkpointsName, asJSON(s.checkpoints()))
	if err != nil {
		return err
	}
	digests := map[string]string{readmeName: readmeDigest, checkpointsName: checkpointsDigest, recordsName: s.digest}
	if _, err := s.log.addMember(z, manifestName, asJSON(s.manifest(digests))); err != nil {
		return err
	}
	if err := z.Copy(s.records); err != nil {
		return err
	}
	return z.Close()
}

func (s *Sealed) checkpoints() checkpoints {
	entries := []witnessedEntry{}
	for _, c := range s.log.latestWitnessed() {
		entry := witnessedEntry{Note: c.String()}
		for _, hash := range s.Consistency(c.Size) {
			entry.Consistency = append(entry.Consistency, hash.String())
		}
		entries = append(entries, entry)
	}
	var notes checkpoints
	notes.Main.Note = s.Checkpoint.String()
	notes.Witnessed, _ = json.Marshal(entries) // text always encodes
	return notes
}

// A fullManifest also has the members that only other programs read.
type fullManifest struct {
	manifest
	Name      string         `json:"name"`
	Profile   string         `json:"profile"`
	Quorum    int            `json:"admin_quorum"`
	At        jsontext.Value `json:"generated_at"`
	Witnesses []string       `json:"witnesses_registered"`
}

func (s *Sealed) manifest(digests map[string]string) fullManifest {
	l := s.log
	return fullManifest{
		manifest: manifest{
			Format:  formatName,
			Version: formatVersion,
			Tenant:  l.tenant,
			Origin:  l.signer.Name,
			KeyName: l.signer.Name,
			Key:     l.Key().Base64(),
			Size:    &s.Checkpoint.Size,
			Scope:   Scope{Kind: scopeAll},
			Files:   digests,
		},
		Name:    l.tenant,
		Profile: profile,
		Quorum:  1,
		At:      seconds(l.at),
	}
}

func asText(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func asJSON[T any](value T) func(io.Writer) error {
	return func(w io.Writer) error {
		return json.MarshalWrite(w, value, json.Deterministic(true), jsontext.WithIndent(" "))
	}
}

// addMember returns the member's digest.
func (l *Log) addMember(z *zip.Writer, name string, fill func(io.Writer) error) (string, error) {
	// A zip's dates start in 1980.
	earliest := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	modified := time.Unix(max(l.at.Unix(), earliest.Unix()), 0).UTC()
	member, err := z.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified})
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = fill(io.MultiWriter(member, sum))
	return hex.EncodeToString(sum.Sum(nil)), err
}
