//go:build !unix

package child

import "os/exec"

// Without process groups, only the program itself is ended.
func setApart(*exec.Cmd) {}
