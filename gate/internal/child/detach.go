package child

import (
	"cmp"
	"os"
	"os/exec"
)

// Detach starts cmd with input, so that it goes on after the caller has ended. It holds
// none of the caller's streams or folders, so nobody who waits for the caller waits for it.
func Detach(cmd *exec.Cmd, input []byte) error {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Dir = string(os.PathSeparator)
	cmd.SysProcAttr = ownSession()
	if err := cmd.Start(); err != nil {
		return err
	}
	_, err = stdin.Write(input)
	return cmp.Or(err, stdin.Close())
}
