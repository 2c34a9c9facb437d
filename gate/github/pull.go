package github

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/policy/event"
)

// check runs the gate. On a pull request it does so on the base branch's terms.
func (s *step) check(ctx context.Context) *gate.Result {
	in := &s.inputs
	config := in.Config
	s.collector = history.Watch(&config)
	pull, err := s.openPullRequest(ctx)
	needsAPI := in.commits != noCommits || !in.rulesFromHead || in.changedOnly || in.failOnWiden
	switch {
	case err != nil && !needsAPI:
		s.warn("pull request not read", err.Error())
		return gate.Check(ctx, config)
	case err != nil:
		config.Trusted = unreadableTree{err: err}
		r := gate.Check(ctx, config)
		failUnfetched(r, err)
		return r
	case pull == nil:
		return s.checkElsewhere(ctx, config)
	}
	s.pull = pull
	return s.checkPullRequest(ctx, config)
}

// checkElsewhere is for a push, a release and the like.
func (s *step) checkElsewhere(ctx context.Context, config gate.Config) *gate.Result {
	var err error
	if s.inputs.commits != "" && s.inputs.commits != noCommits {
		var commits *remoteRange
		commits, err = s.openRange(ctx)
		if err == nil {
			judgeRunsOf(commits, &config)
		}
	}
	r := gate.Check(ctx, config)
	if err != nil {
		r.Fail(&r.Stages.Input, event.Problem{Cause: "the commits could not be read: " + err.Error(), Fix: tokenFix})
	}
	if r.HasAgentsWork() {
		config.CommitRange = s.inputs.commits
		r.ReproduceFromInputs(config)
	}
	if s.inputs.changedOnly {
		r.Note(&r.Stages.Input, "changed-only has no effect outside a pull request: every file was judged")
	}
	return r
}

// judgeRunsOf also lets people's commits pass, unless events were asked for.
func judgeRunsOf(commits *remoteRange, config *gate.Config) {
	config.Repository = commits
	if len(config.Events) == 0 && !config.RequireEvents {
		config.PassWithoutEvents = true
	}
}

func (s *step) checkPullRequest(ctx context.Context, config gate.Config) *gate.Result {
	pull := s.pull
	// fetchErr is the first failure to get something that the verdict rests on.
	trust, fetchErr := s.chooseTrust(&config)
	trustsBase := config.Trusted != nil
	isEarlierWork := func(name string) bool {
		earlier, err := pull.isEarlierWork(name)
		fetchErr = cmp.Or(fetchErr, err)
		return earlier
	}
	if s.inputs.changedOnly {
		config.PassOver = func(name string) string {
			if isEarlierWork(name) {
				return "not changed by this pull request"
			}
			return ""
		}
	}
	if s.inputs.commits != noCommits {
		judgeRunsOf(pull.commits, &config)
		config.IsOwn = func(name string) bool { return !isEarlierWork(name) }
	}
	if pull.number != 0 {
		config.Reviews = func() (*gate.Review, error) { return s.review(ctx) }
	}
	rules := s.watchRules(&config)
	if trustsBase { // before the check could take a 404 for the lack of a rules file
		fetchErr = cmp.Or(fetchErr, pull.atBase.Confirm())
	}

	r := gate.Check(ctx, config)
	s.accountForEvents(r)
	if trustsBase {
		fetchErr = cmp.Or(fetchErr, pull.atBase.Confirm())
	}
	if fetchErr != nil {
		failUnfetched(r, fetchErr)
		return r
	}

	r.Note(&r.Stages.Input, trust)
	if s.inputs.commits == noCommits {
		r.Note(&r.Stages.Input, `the commits and their runs were not looked at, as "commits: none" asks`)
	}
	s.showWayToGreen(r, &config)
	if r.HasAgentsWork() {
		config.CommitRange = pull.base + ".." + pull.head
		config.RulesFromBase = trustsBase
	}
	if s.inputs.changedOnly || r.HasAgentsWork() {
		r.ReproduceFromInputs(config)
	}
	s.compareWithBase(r, rules)
	return r
}

const tokenFix = `give github-token a token with "contents: read" and "pull-requests: read", and run the job again`

func failUnfetched(r *gate.Result, err error) {
	cause := "the pull request could not be checked against its base: " + err.Error()
	r.Fail(&r.Stages.Input, event.Problem{Cause: cause, Fix: tokenFix})
}

// chooseTrust says where rules and keys come from, to config and in words.
func (s *step) chooseTrust(config *gate.Config) (string, error) {
	if s.inputs.rulesFromHead {
		return `rules and keys are the pull request's own, as "rules-from: head" asks, ` +
			"so it can change what judges it", nil
	}
	workflow := runningWorkflow(s.Getenv)
	added, err := s.pull.adds(workflow)
	if added {
		return "this pull request adds the workflow " + workflow +
			", so it brings its own rules and keys; review them as you would the workflow", nil
	}
	config.Trusted = s.pull.checkout.filesOf(s.pull.atBase)
	config.IsCommitted = s.pull.mayBring
	return "rules and keys are those of the base commit " + short(s.pull.base), err
}

// adds reports whether the running workflow is new with this pull request. That
// the base lacks it is not enough: it may have been renamed, or have reached the
// target branch after the base commit.
func (p *pullRequest) adds(workflow string) (bool, error) {
	if workflow == "" || p.targeted {
		return false, nil
	}
	if _, err := p.atBase.ReadFile(workflow); !errors.Is(err, fs.ErrNotExist) {
		return false, p.atBase.Err()
	}
	changed, err := p.changed()
	if err != nil {
		return false, err
	}
	return changed.files[workflow].Status == "added", nil
}
