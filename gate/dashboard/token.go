package dashboard

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/policy/event"
)

// secretFile is in the user's configuration folder, away from the projects that agents
// work in. Its name is one that the built-in pack knows for a secret's.
const secretFile = "agentgate/dashboard.token"

// minSecretBytes is the length of [rand.Text].
const minSecretBytes = 26

// tokenFor is the same after a restart, so that links keep working, and opens no other subject's dashboard.
func tokenFor(subject string) (string, error) {
	secret, err := userSecret()
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(subject))
	return fmt.Sprintf("%.16x", mac.Sum(nil)), nil
}

func userSecret() ([]byte, error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return nil, event.Problem{Cause: "there is no place for the dashboard's token: " + err.Error(), Fix: "set HOME"}
	}
	name := filepath.Join(folder, secretFile)
	problem := func(cause, fix string) error {
		return event.Problem{Place: event.Place{File: name}, Cause: cause, Fix: fix}
	}
	secret, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		// Of two dashboards that start at once, both take what the first has written.
		err = durable.Create(name, 0o600, durable.Bytes([]byte(rand.Text()+"\n")))
		if err == nil || errors.Is(err, fs.ErrExist) {
			secret, err = os.ReadFile(name)
		}
	}
	if err != nil {
		return nil, problem("cannot keep the dashboard's token here: "+files.Reason(err), "check the folder's permissions")
	}
	if len(secret) < minSecretBytes {
		return nil, problem("this is too short for a secret", "remove the file; a new one is made, and old links end")
	}
	return secret, nil
}

// usualAddress gives each subject a port of its own, below those that systems hand out at random.
func usualAddress(subject string) string {
	const firstPort, ports = 21000, 5000
	return fmt.Sprintf("%s:%d", web.Loopback, firstPort+crc32.ChecksumIEEE([]byte(subject))%ports)
}
