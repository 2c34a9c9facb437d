//go:build unix

// Speed generates inputs and times the built gate as a whole process, in turns
// with "openssl dgst -sha256" of the same bytes and, where it can do the same
// work, with conftest. It prints the table of docs/performance.md.
//
//	go run ./gate/internal/speed [-runs N] [-transcripts FOLDER] [-all] [-only REGEXP] [-dir FOLDER]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type options struct {
	runs                   int
	all                    bool
	only, dir, transcripts string
}

func main() {
	var o options
	flag.IntVar(&o.runs, "runs", 5, "how often to run each command; the median counts")
	flag.BoolVar(&o.all, "all", false, "also time other shapes of input, every format and every command")
	flag.StringVar(&o.only, "only", "", "run the jobs whose name matches")
	flag.StringVar(&o.dir, "dir", "", "keep the inputs in this folder between runs")
	flag.StringVar(&o.transcripts, "transcripts", "", "also time a check of the real transcripts in this folder")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) (err error) {
	only, err := regexp.Compile(o.only)
	if err != nil {
		return err
	}
	dir := o.dir
	if dir == "" {
		if dir, err = os.MkdirTemp("", "gate-speed-"); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, os.RemoveAll(dir)) }()
	}
	b, err := newBench(dir)
	if err != nil {
		return err
	}
	jobs, err := b.jobs(o)
	if err != nil {
		return err
	}

	fmt.Println("| Work | Input, MB | Time, ms | Memory, MB | Times the floor |")
	fmt.Println("|---|--:|--:|--:|--:|")
	for _, j := range jobs {
		if !only.MatchString(j.name) {
			continue
		}
		if err := b.measure(j, o.runs); err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
	}
	return nil
}

func (b *bench) jobs(o options) ([]job, error) {
	jobs := largeJobs()
	if o.transcripts != "" {
		transcripts := b.realTranscriptsJob(o.transcripts)
		jobs = append(jobs, transcripts, transcripts.withReport())
	}
	jobs = append(jobs, smallJobs()...)
	if !o.all {
		return jobs, nil
	}
	readers, err := b.readerJobs()
	return slices.Concat(jobs, shapeJobs(), formatJobs(), commandJobs(), readers), err
}

// A bench is the folder that holds the inputs and the built gate, and in which every command runs.
type bench struct {
	dir        string
	generators map[string]generator // by the name of the input
}

// newBench builds the gate as a release is built.
func newBench(dir string) (*bench, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	b := &bench{dir: dir}
	b.generators = b.usualInputs()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", b.path("gate"), "./cmd/gate")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	return b, build.Run()
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// gateArgs is the command line that runs the built gate.
func (b *bench) gateArgs(args string) []string {
	return append([]string{b.path("gate")}, strings.Fields(args)...)
}

// measure prints the job's row, and conftest's if it can do the same.
func (b *bench) measure(j job, runs int) error {
	if err := b.generate(j.inputs...); err != nil {
		return err
	}
	files, size, err := b.filesOf(j.inputs[0])
	if err != nil {
		return err
	}
	commands := []command{
		{args: b.gateArgs(j.args), env: j.env, stdin: j.stdin, exit: j.exit, prints: j.prints},
		{args: append([]string{"openssl", "dgst", "-sha256"}, files...)},
	}
	if _, err := exec.LookPath("conftest"); err == nil && j.conftest != "" {
		if err := b.generate(j.conftest, "rules.rego"); err != nil {
			return err
		}
		args := []string{"conftest", "test", "--no-color", "-p", "rules.rego", j.conftest}
		commands = append(commands, command{args: args, exit: 1, prints: " - main - call-"})
	}
	costs, err := b.runInTurns(commands, runs)
	if err != nil {
		return err
	}
	printRow(j.name, size, costs[0], costs[1])
	if len(costs) > 2 {
		printRow("the same by conftest", size, costs[2], costs[1])
	}
	return nil
}

func printRow(name string, size int64, c, floor cost) {
	megabytes := "<1"
	if size >= 1e6 {
		megabytes = fmt.Sprintf("%.0f", float64(size)/1e6)
	}
	fmt.Printf("| %s | %s | %s | %d | %.1f |\n", name, megabytes, c.milliseconds(), c.megabytes, c.over(floor))
}

// filesOf lists an input's files, by their names in the bench.
func (b *bench) filesOf(input string) (files []string, size int64, err error) {
	err = fs.WalkDir(os.DirFS(b.dir), input, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		files = append(files, name)
		size += info.Size()
		return nil
	})
	return files, size, err
}
