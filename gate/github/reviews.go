package github

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/githubapi"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/redact"
)

// review returns who approves of the pull request as it now is.
func (s *step) review(ctx context.Context) (*gate.Review, error) {
	p := s.pull
	about, err := p.about()
	if err != nil {
		return nil, err
	}
	reviews, err := p.api.Reviews(ctx, p.number)
	if err != nil {
		return nil, err
	}
	result := &gate.Review{Commit: about.Head, ApprovedAt: map[string]time.Time{}, IsReviewed: p.isCommitted}
	for _, approval := range standingApprovals(reviews) {
		objection, err := p.objection(ctx, approval, about)
		if err != nil {
			return nil, err
		}
		if objection == "" {
			result.Approvers = append(result.Approvers, approval.Login)
			result.ApprovedAt[approval.Login] = approval.At
		} else {
			why := fmt.Sprintf("the approval by %s does not count: %s", approval.Login, objection)
			result.Ignored = append(result.Ignored, why)
		}
	}
	// Where no comment is kept up, an old one says nothing of what was reported since.
	keepsComment := s.inputs.comment && (about.Fork == "" || p.targeted)
	if len(result.Approvers) == 0 || !keepsComment {
		return result, nil
	}
	comment, err := p.api.OwnComment(ctx, p.number, commentMarker(redact.Name(s.inputs.Name)))
	result.Shown = parseShown(comment)
	return result, err
}

// standingApprovals are those that are a person's last word, by login. A comment
// leaves that standing.
func standingApprovals(oldestFirst []githubapi.Review) []githubapi.Review {
	last := map[string]githubapi.Review{}
	for _, review := range oldestFirst {
		if review.State != "COMMENTED" && review.State != "PENDING" && review.Login != "" {
			last[strings.ToLower(review.Login)] = review
		}
	}
	var approvals []githubapi.Review
	for _, login := range slices.Sorted(maps.Keys(last)) {
		if last[login].State == "APPROVED" {
			approvals = append(approvals, last[login])
		}
	}
	return approvals
}

// objection says why an approval does not count, or nothing.
func (p *pullRequest) objection(ctx context.Context, approval githubapi.Review, about githubapi.Pull) (string, error) {
	switch {
	case strings.EqualFold(approval.Login, about.Author):
		return "it is the author's own", nil
	case approval.IsBot:
		return "it is a bot's", nil
	case approval.Commit != about.Head: // GitHub moves an approval to a new head whose diff is the same
		return fmt.Sprintf("it is of commit %s, and the head is %s", short(approval.Commit), short(about.Head)), nil
	}
	requesters, err := p.requesters(about)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(requesters, func(login string) bool { return strings.EqualFold(login, approval.Login) }) {
		return "the agent worked for them", nil
	}
	canWrite, err := p.api.CanWrite(ctx, approval.Login)
	if err != nil || canWrite {
		return "", err
	}
	return "they have no write access", nil
}

// requesters are those who set an agent to work: the authors of its commits, and
// whom an agent that opens a pull request assigns it to.
func (p *pullRequest) requesters(about githubapi.Pull) ([]string, error) {
	listed, err := p.commits.list()
	var logins []string
	for _, c := range listed {
		commit := commitOf(c)
		if !commit.IsAgents() {
			continue
		}
		logins = append(logins, c.Login, agents.AccountOf(c.Author))
		for _, person := range commit.CoAuthors() {
			logins = append(logins, agents.AccountOf(person))
		}
	}
	if agents.IsAccount(about.Author) || about.ByBot && len(logins) > 0 {
		logins = append(logins, about.Assignees...)
	}
	return logins, err
}
