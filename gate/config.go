package gate

import (
	"errors"
	"io"
	"os"
	"path"
	"time"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate/commits"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// DefaultEvents is where in the project events are looked for if none are named.
const DefaultEvents = ".gate/runs"

// A Config says what to check. The zero value checks [DefaultEvents] against
// the project's rules, with the strictest defaults.
type Config struct {
	// Events are files, folders, ** globs, or "-" for Stdin.
	Events []string
	Stdin  io.Reader
	Rules  string
	// CommitRange, as BASE..HEAD, adds the runs behind those commits of the working
	// folder's clone. RulesFromBase then takes the rules and keys from BASE.
	CommitRange   string
	RulesFromBase bool
	// Repository does the same for commits that are elsewhere.
	Repository commits.Repository
	// IsOwn says whether an events file belongs to those commits, and is no earlier work. Nil means all do.
	IsOwn func(file string) bool
	// Permissions are those the agent holds. Nil means all, empty means none.
	Permissions []string
	Thresholds  policy.Thresholds
	// Baseline is the file of an earlier JSON result. Only findings that are new or more
	// frequent since then count against the thresholds.
	Baseline string

	Attestation string
	// PublicKeys are paths or PEM text. Any one of them may have signed.
	PublicKeys []string
	// Identity is a keyless signer, vouched for by the file TrustedRoot.
	Identity    attestation.Identity
	TrustedRoot string
	// Keyless must be keyless.NewVerifier for an Identity to be trusted. It is
	// passed in because Sigstore's library is larger than all the rest.
	Keyless func(trustedRoot []byte, signer attestation.Identity) (attestation.Verifier, error)
	// Expect is the change that the attestation must name.
	Expect       attestation.Source
	RequireChain bool
	// Heads pin the last hash of each chain.
	Heads  []string
	Bundle BundleConfig

	// Trusted is where rules and public keys are read from. Nil means the disk.
	Trusted policy.Files
	// IsCommitted reports a file that may have come with the change. If Trusted lacks
	// the baseline, any other is read from the disk. Nil means that all may have.
	IsCommitted func(file string) bool
	// Outputs are the files that the caller will write. They are not events.
	Outputs []string

	// PassOver gives a reason to leave an events file out, or none.
	PassOver func(name string) string
	// WantsSession is as in [trace.Options].
	WantsSession func(name string) bool
	// Reviews is asked who approves, if that could bring the run within its limits.
	Reviews func() (*Review, error)
	// ListedByChange is asked, once all is judged, whether the change itself adds a finding's tool to the rules.
	ListedByChange func(*policy.Finding) bool
	// RequireEvents fails commits without any, which otherwise pass if people made them.
	RequireEvents bool
	// PassWithoutEvents lets a run pass that has no events file. ReportOnly
	// only changes [Result.ProcessExit].
	PassWithoutEvents, ReportOnly bool

	Name       string // of the run, for reports
	NoPreviews bool
	// ManyPreviews keeps the arguments of as many calls as the HTML report can list.
	ManyPreviews bool
	// Progress is told how many bytes have been read so far.
	Progress func(bytes int64)
	Watch    Watcher

	held       []trace.Held
	onlyHeld   bool
	ledgerLine func(chain.Link, *event.Event)
}

// A BundleConfig names an evidence bundle, and says whom to trust about it.
type BundleConfig struct {
	File string
	// LogKey is base64, a vkey, PEM text, or the path of a file with one of them.
	LogKey *string
	// Witnesses are NAME=KEY, with a key as above, or a vkey alone.
	Witnesses    []string
	MinWitnesses *int
	MaxAge       *time.Duration
	RequireAll   bool
	MaxBytes     int64
}

// hasDemands reports whether something is asked of a bundle.
func (b *BundleConfig) hasDemands() bool {
	return b.LogKey != nil || len(b.Witnesses) > 0 || b.MinWitnesses != nil || b.MaxAge != nil || b.RequireAll
}

// A Watcher sees the events of a check as they pass, so that it need not read
// them again.
type Watcher interface {
	// Wants says which kinds to deliver besides tool calls. It may be called
	// from any goroutine, and others may be delivered too.
	Wants(event.Kind) bool
	// See gets the events in recorded order, from one goroutine at a time.
	// An event's memory is used again afterwards.
	See(policy.Assessed)
}

func (c *Config) trusted() policy.Files {
	if c.Trusted == nil {
		return project.Folder("")
	}
	return c.Trusted
}

func (c *Config) events() []string {
	switch {
	case c.onlyHeld:
		return nil
	case len(c.Events) > 0:
		return project.WithLost(c.Events)
	}
	folder := path.Join(project.Top(), DefaultEvents)
	// A clone has only the runs that were committed.
	committed := path.Join(project.Top(), commits.CommittedRuns)
	if c.Repository == nil && !exists(folder) && exists(committed) {
		return []string{committed}
	}
	return project.WithLost([]string{folder})
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// LimitsUnder returns the max-* limits in force: c's, else the rules', else the defaults.
func (c *Config) LimitsUnder(rules *policy.Rules) policy.Thresholds {
	return c.Thresholds.Or(rules.Thresholds).Or(policy.DefaultThresholds())
}

// LoadRules reads the rules by which c's events are judged: those that c names, or else the
// project's, or else the built-in pack for coding agents. Where c names no events either,
// a subfolder's own rules have no say over the project's ledgers.
func (c *Config) LoadRules() (*policy.Rules, event.Problems) {
	switch {
	case len(c.Events) == 0 && c.CommitRange != "":
		return c.loadRules(project.RulesOfCommits)
	case len(c.Events) == 0:
		return c.loadRules(project.RulesOfLedgers)
	}
	return c.loadRules(func() (*policy.Rules, error) { return project.RulesFor(c.Events) })
}

// LoadRulesHere is [Config.LoadRules] for work on the rules themselves, where the
// working folder's come first.
func (c *Config) LoadRulesHere() (*policy.Rules, event.Problems) {
	return c.loadRules(project.RulesHere)
}

func (c *Config) loadRules(load func() (*policy.Rules, error)) (*policy.Rules, event.Problems) {
	if c.Rules != "" || c.Trusted != nil {
		load = func() (*policy.Rules, error) { return project.LoadRules(c.trusted(), c.Rules) }
	}
	rules, err := load()
	problems, _ := errors.AsType[event.Problems](err)
	return rules, problems
}
