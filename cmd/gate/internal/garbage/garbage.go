// Package garbage sets the garbage collector for a batch command. Importing it is enough.
//
// The libraries allocate enough before main to set off a collection. This package
// imports next to nothing, so it is initialised before most of them.
package garbage

import (
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

const (
	// shortRun is the time within which a hook or a small check has ended.
	shortRun     = 30 * time.Millisecond
	ballastBytes = 80 << 20
)

// ballast counts as live heap. It is never touched, so it takes no real memory. A slice
// would be cleared whenever it lay on a used page; a builder's room never is.
var ballast strings.Builder

// batchCommands read their input, answer and exit. Servers keep Go's defaults, apart from the
// proxy, whose requests are each as large as much of its heap.
var batchCommands = []string{
	"action", "add", "attest", "bundle", "check", "diff", "export", "hook", "import", "proxy", "rules", "scan", "show",
	"verify",
}

func init() {
	if len(os.Args) > 1 && slices.Contains(batchCommands, os.Args[1]) {
		tune()
	}
}

// tune sets the garbage collector, unless the user has.
//
// A short run ends before its first collection. A long one lets its heap grow by
// a fifth, where Go's default doubles it; with the ballast that is at least
// 16 MiB, so a stream with little live data does not collect all the time.
// A memory limit would not do: past it, a check takes twice as long.
func tune() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	ballast.Grow(ballastBytes)
	time.AfterFunc(shortRun, func() { debug.SetGCPercent(20) })
}
