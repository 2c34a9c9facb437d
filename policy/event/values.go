package event

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
)

// Values are what one side of a relation between calls has found in an event. They
// stand for the values themselves, which a ledger need not keep.
type Values struct {
	// Key names the key that the digests were made with. Digests of two keys cannot be compared.
	Key string `json:"key,omitempty"`
	// Items has the digests of each item of a list, or of the one value.
	Items []Digests `json:"items,omitempty"`
	// Numbers takes their place where they are put in order or added up. What is no number is empty.
	Numbers []string `json:"numbers,omitempty"`
	// Same has a digest of the fields that calls are matched on, for each item of a list.
	Same Digests `json:"same,omitempty"`
	// Unsure means that there may have been more.
	Unsure bool `json:"unsure,omitzero"`
	// Shuffled means that the digests are not in the order of the text.
	Shuffled bool `json:"shuffled,omitzero"`
	// Answers are those of the other tests on each item, where a condition goes through a list.
	Answers []map[string]bool `json:"answers,omitempty"`
}

// Digests are written as one text: eight bytes for each, in base64.
type Digests []uint64

const digestBytes = 8

// MarshalText implements [encoding.TextMarshaler].
func (d Digests) MarshalText() ([]byte, error) {
	packed := make([]byte, 0, len(d)*digestBytes)
	for _, digest := range d {
		packed = binary.BigEndian.AppendUint64(packed, digest)
	}
	return base64.RawStdEncoding.AppendEncode(nil, packed), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Digests) UnmarshalText(text []byte) error {
	packed, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil || len(packed)%digestBytes != 0 {
		return errors.New("not a list of digests")
	}
	*d = make(Digests, len(packed)/digestBytes)
	for i := range *d {
		(*d)[i] = binary.BigEndian.Uint64(packed[i*digestBytes:])
	}
	return nil
}
