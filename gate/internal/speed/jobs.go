//go:build unix

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
)

// A job is one timed command of the gate's.
type job struct {
	name string
	// inputs are generated first. The floor hashes the first of them.
	inputs []string
	args   string
	env    []string
	stdin  string
	// exit and prints are as for a [command].
	exit     int
	prints   string
	conftest string // its input, if it can do the same
}

const (
	judgedAll    = "200,000 calls judged"
	createBundle = "bundle create 50k-ledger.jsonl --rules rules.yaml --key signer.key -o bundle.zip"
	hookEvent    = `{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/repo","tool_name":"Bash",` +
		`"tool_input":{"command":"make test && git push -f origin main"}}`
)

// checking is a job that judges one input by one rules file, and fails the policy.
func checking(name, input, rules, prints string) job {
	args := "check " + input + " --rules " + rules
	return job{name: name, inputs: []string{input, rules}, args: args, exit: 4, prints: prints}
}

func (j job) withConftest(input string) job {
	j.conftest = input
	return j
}

// withReport is the job as the Action runs it.
func (j job) withReport() job {
	j.name += ", with the HTML report"
	j.args += " --output html=report.html"
	return j
}

func largeJobs() []job {
	events := checking("`check`, 200,000 events", "200k.jsonl", "rules.yaml", judgedAll)
	return []job{
		events.withConftest("200k.json"),
		events.withReport(),
		checking("`check`, with a rolling limit", "200k.jsonl", "limits.yaml", judgedAll),
		{
			name:   "`check`, an attested ledger",
			inputs: []string{"ledger.jsonl", "ledger.att.json"},
			args:   "check ledger.jsonl --rules rules.yaml --attestation ledger.att.json --public-key signer.pub",
			exit:   4,
			prints: "✓ attestation",
		},
		checking("`check`, 1,000,000 events", "1m.jsonl", "limits.yaml", "1,000,000 calls judged"),
		checking("`check`, OTLP spans", "otlp.json", "rules.yaml", "56,000 calls judged"),
		{
			name:   "`check`, generated transcripts",
			inputs: []string{"transcripts"},
			args:   "check transcripts",
			prints: "30,000 calls judged",
		},
	}
}

// realTranscriptsJob adds a copy of the folder to the bench. Its verdicts may be any.
func (b *bench) realTranscriptsJob(folder string) job {
	b.generators["real"] = func(path string) error { return os.CopyFS(path, os.DirFS(folder)) }
	return job{
		name:   "`check`, real transcripts",
		inputs: []string{"real"},
		args:   "check real",
		exit:   anyExit,
		prints: "calls judged",
	}
}

// smallJobs take little more than starting up.
func smallJobs() []job {
	return []job{
		{
			name:     "`check`, 45 events",
			inputs:   []string{"45.jsonl", "rules.yaml"},
			args:     "check 45.jsonl --rules rules.yaml",
			conftest: "45.json",
			exit:     4,
			prints:   "45 calls judged",
		},
		{
			name:   "`hook`, enforcing",
			inputs: []string{"45.jsonl"},
			args:   "hook --mode enforce --ledger enforced",
			stdin:  hookEvent,
			prints: `"deny"`,
		},
	}
}

func shapeJobs() []job {
	return []job{
		{
			name:   "shape: RunLedger flight run with DSSE",
			inputs: []string{"flight.json"},
			args: "check flight.json --rules flight.policy.json --attestation flight.dsse.json " +
				"--public-key flight.pub",
			prints: "✓ attestation",
		},
		checking("shape: 20,000 events, rolling limit", "20k.jsonl", "limits.yaml", "20,000 calls judged"),
		checking("shape: one JSON array", "200k-array.json", "rules.yaml", judgedAll),
		checking("shape: CSV", "200k.csv", "rules.yaml", judgedAll),
		checking("shape: gzip", "200k.jsonl.gz", "rules.yaml", judgedAll),
		checking("shape: unsorted times, rolling limit", "unsorted.jsonl", "limits.yaml", judgedAll),
		checking("shape: 5,000 small files", "small", "rules.yaml", "50,000 calls judged"),
		checking("shape: lines of 2 MB", "long.jsonl", "rules.yaml", "40 calls judged"),
		checking("shape: all calls refused", "200k.jsonl", "none.yaml", "200,000 would be refused"),
		checking("shape: a thousand rules", "200k.jsonl", "thousand.yaml", judgedAll),
	}
}

// formatJobs print the verdicts on 200,000 events in each format.
func formatJobs() []job {
	var jobs []job
	for _, format := range []string{"json", "verdicts", "markdown", "sarif", "junit", "codequality", "eu-ai-act"} {
		j := checking("format: "+format, "200k.jsonl", "rules.yaml", "refunds.issue")
		j.args = "check 200k.jsonl --rules rules.yaml --format " + format
		jobs = append(jobs, j)
	}
	return jobs
}

func actionJob(name, input, prints string) job {
	env := []string{
		"INPUT_EVENTS=" + input, "INPUT_RULES=rules.yaml", "GITHUB_OUTPUT=outputs.txt", "GITHUB_STEP_SUMMARY=summary.md",
	}
	return job{name: name, inputs: []string{input, "rules.yaml"}, args: "action", env: env, exit: 4, prints: prints}
}

func commandJobs() []job {
	return []job{
		actionJob("command: `action`, 200,000 events", "200k.jsonl", judgedAll),
		actionJob("command: `action`, 45 events", "45.jsonl", "45 calls judged"),
		{
			name:   "command: `import`",
			inputs: []string{"200k.jsonl"},
			args:   "import 200k.jsonl -o imported.jsonl",
			prints: "imported 200,000 calls",
		},
		{
			name:   "command: `verify`, ledger",
			inputs: []string{"ledger.jsonl"},
			args:   "verify ledger.jsonl",
			prints: "200,000 records intact",
		},
		{
			name:   "command: `verify`, AgentGuard audit log",
			inputs: []string{"audit.jsonl"},
			args:   "verify audit.jsonl",
			prints: "200,000 records intact",
		},
		{
			name:   "command: `attest`",
			inputs: []string{"ledger.jsonl", "rules.yaml", "signer.key"},
			args:   "attest ledger.jsonl --rules rules.yaml --key signer.key -o again.att.json",
			exit:   4,
			prints: judgedAll,
		},
		{
			name:   "command: `show`, 200,000 events",
			inputs: []string{"200k.jsonl", "rules.yaml"},
			args:   "show 200k.jsonl --rules rules.yaml",
			prints: judgedAll,
		},
		{
			name:   "command: `show latest`, transcripts",
			inputs: []string{"transcripts"},
			args:   "show latest --events transcripts --timeline --writes",
			prints: "750 calls judged",
		},
		{
			name:   "command: `diff`, 20,000 against 200,000 events",
			inputs: []string{"200k.jsonl", "20k.jsonl", "rules.yaml"},
			args:   "diff 20k.jsonl 200k.jsonl --rules rules.yaml",
			prints: "20,000 the same",
		},
		{
			name:   "command: `scan`",
			inputs: []string{"transcripts"},
			args:   "scan --root transcripts --days 0",
			prints: "30,000 calls judged",
		},
		{
			name:   "command: `rules suggest`",
			inputs: []string{"200k.jsonl"},
			args:   "rules suggest 200k.jsonl",
			prints: "refunds.issue",
		},
		{
			name:   "command: `rules diff`",
			inputs: []string{"200k.jsonl", "rules.yaml", "limits.yaml"},
			args:   "rules diff rules.yaml limits.yaml 200k.jsonl",
			prints: "200,000",
		},
		{
			name:   "command: `rules check`, a thousand rules",
			inputs: []string{"thousand.yaml"},
			args:   "rules check thousand.yaml",
			prints: "valid",
		},
		{
			name:   "command: `rules explain`",
			inputs: []string{"45.jsonl"},
			args:   "rules explain -- git push -f origin main",
			prints: "git.force_push",
		},
		{
			name:   "command: `bundle create`, 50,000 calls, again",
			inputs: []string{"50k-ledger.jsonl", "bundle.zip"},
			args:   createBundle,
		},
		{
			name:   "command: `verify`, that bundle",
			inputs: []string{"bundle.zip"},
			args:   "verify bundle.zip --log-key signer.pub",
			prints: "✓ bundle",
		},
		{
			name:   "command: `add`",
			inputs: []string{"45.jsonl"},
			args:   "add orders.lookup --params {} --ledger added",
		},
		{
			name:   "command: `hook`, observing",
			inputs: []string{"45.jsonl"},
			args:   "hook --ledger observed",
			stdin:  hookEvent,
		},
	}
}

// readerJobs time each trace reader on its sample, repeated to 20 MB, and add
// those inputs to the bench. Repeats make far denser input than real exports are.
func (b *bench) readerJobs() ([]job, error) {
	samples, err := filepath.Glob("testdata/traces/*.*")
	if err != nil {
		return nil, err
	}
	var jobs []job
	for _, sample := range samples {
		content, err := os.ReadFile(sample)
		if err != nil {
			return nil, err
		}
		input := "repeated-" + filepath.Base(sample)
		b.generators[input] = file(func(w *bufio.Writer) {
			for range 20_000_000 / len(content) {
				fmt.Fprintf(w, "%s", content)
			}
		})
		jobs = append(jobs, job{
			name:   "reader: " + filepath.Base(sample),
			inputs: []string{input},
			args:   "import " + input + " -o imported.jsonl",
			prints: "imported",
		})
	}
	return jobs, nil
}
