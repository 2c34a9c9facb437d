package harm

import "github.com/agentgate/agentgate/policy/action/internal/effect"

var forge = []Group{
	{Effect{Action: effect.ForgeDestructive}, []Command{
		{forges, "issue|gist|snippet|project|codespace|cs|discussion|mr|milestone|label delete|del"},
		{forges, "ssh-key|gpg-key|deploy-key|run|ci|schedule delete"},
		{"gh", "release delete-asset"},
		{"gh", "repo deploy-key|autolink delete"},
		{"gh", "project item-delete|field-delete"},
		{"tea", "releases|release|milestones|labels|organizations ... delete|rm"},
	}},
	{Effect{Action: effect.Expose, Kind: "repository"}, []Command{
		{forges, "repo create|new +--public"},
		{forges, "repo create|new|edit|update +--visibility +public|--visibility=public"},
		{"gh", "gist create|new +--public|-p"},
		{"hub", "create !-p|--private"},
	}},
	{Effect{Action: effect.ReviewBypass, Kind: "admin_merge"}, []Command{
		{"gh", "pr merge +--admin"},
		{"az", "repos pr create|update +--bypass-policy|--bypass-policy=true !false"},
	}},
}
