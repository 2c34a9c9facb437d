package join

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"os"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
)

// A shelf holds the prompts, responses and results of spans until their sessions and their order
// are known. Past maxHeldText they go to a temporary file. They may hold secrets, so that is
// encrypted with a key which only this process has.
type shelf struct {
	bytesInMemory int
	file          *os.File
	fileSize      int64
	key           cipher.Block
}

// A heldText is on a shelf. A prompt or a response has only Args.
type heldText struct {
	inMemory             message.Result
	offset               int64
	argsSize, outputSize int
	hash                 uint64 // of its Args
}

// put returns nil for no text. Text that cannot be written stays in memory.
func (s *shelf) put(text message.Result) *heldText {
	if text.IsZero() {
		return nil
	}
	held := &heldText{hash: identity.Hash(text.Args)}
	if s.bytesInMemory+sizeOf(text) <= maxHeldText || s.write(held, text) != nil {
		held.inMemory = text
		s.bytesInMemory += sizeOf(text)
	}
	return held
}

func (s *shelf) write(held *heldText, text message.Result) error {
	if s.file == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	held.offset = s.fileSize
	held.argsSize = len(text.Args)
	held.outputSize = len(text.Output)

	data := []byte(text.Args + text.Output)
	s.crypt(data, held.offset)
	s.fileSize += int64(len(data))
	_, err := s.file.WriteAt(data, held.offset)
	return err
}

func (s *shelf) open() (err error) {
	var key [32]byte
	_, _ = rand.Read(key[:]) // never fails
	if s.key, err = aes.NewCipher(key[:]); err != nil {
		return err
	}
	if s.file, err = os.CreateTemp("", "gate-"); err != nil {
		return err
	}
	_ = os.Remove(s.file.Name()) // on Windows, only close can
	return nil
}

// crypt encrypts or decrypts the text that starts at an offset, which no other text does.
func (s *shelf) crypt(data []byte, offset int64) {
	var nonce [aes.BlockSize]byte
	binary.BigEndian.PutUint64(nonce[:], uint64(offset))
	cipher.NewCTR(s.key, nonce[:]).XORKeyStream(data, data)
}

func (s *shelf) get(held *heldText) (message.Result, error) {
	if !held.inMemory.IsZero() {
		return held.inMemory, nil
	}
	data := make([]byte, held.argsSize+held.outputSize)
	if _, err := s.file.ReadAt(data, held.offset); err != nil {
		return message.Result{}, err
	}
	s.crypt(data, held.offset)
	return message.Result{Args: string(data[:held.argsSize]), Output: string(data[held.argsSize:])}, nil
}

func (s *shelf) close() {
	if s.file != nil {
		_ = s.file.Close() // all has been read
		_ = os.Remove(s.file.Name())
	}
}
