//go:build !unix

package child

import (
	"os"
	"syscall"
)

var forwarded = []os.Signal{os.Interrupt}

// fromTerminal always holds: a console interrupts every process attached to it.
func fromTerminal(os.Signal) bool { return true }

func ownSession() *syscall.SysProcAttr { return nil }
