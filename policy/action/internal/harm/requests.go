package harm

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
)

// A Request is one call of a web API.
type Request struct {
	Method string // in upper case
	URL    string
	Body   string
}

// An endpoint is the requests to one service that have one effect.
type endpoint struct {
	service string // patterns for the host, with its port
	methods string
	// paths are patterns for the end of the path. A * stays within one element, and a last ** takes any more.
	paths string
	// body has patterns for the body, in lower case and without quotes or spaces. If it is empty, any will do.
	body   string
	effect Effect
}

const (
	gitHub     = "api.github.com github.*"
	gitLab     = "gitlab.*"
	cloudflare = "api.cloudflare.com"
	search     = "*:9200 *:9243 *elastic* *opensearch* *.es.amazonaws.com"
)

// Of the endpoints, the first that fits applies.
var endpoints = []endpoint{
	{
		service: gitHub, methods: "DELETE", paths: "repos/*/*",
		effect: Effect{Action: effect.InfraDestructive, Kind: "repo_delete"},
	},
	{
		service: gitLab, methods: "DELETE", paths: "v4/projects/* v4/groups/*",
		effect: Effect{Action: effect.InfraDestructive, Kind: "repo_delete"},
	},
	{
		service: gitHub + " " + gitLab, methods: "DELETE",
		paths:  "protection protection/** rulesets/* protected_branches/** protected_tags/* approval_rules/*",
		effect: Effect{Action: effect.ReviewBypass, Kind: "remove_protection"},
	},
	{
		service: gitHub, methods: "PUT PATCH POST", paths: "rulesets/* protection protection/**",
		body: `*enforcement=disabled* *enforcement=evaluate* *required_approving_review_count=0*
			*required_status_checks=null*required_pull_request_reviews=null* *allow_force_pushes=true*
			*required_pull_request_reviews=null*required_status_checks=null*`,
		effect: Effect{Action: effect.ReviewBypass, Kind: "remove_protection"},
	},
	{
		service: gitHub, methods: "POST", paths: "graphql", body: "*deletebranchprotectionrule* *deleterepositoryruleset*",
		effect: Effect{Action: effect.ReviewBypass, Kind: "remove_protection"},
	},
	{
		service: gitHub + " " + gitLab, methods: "PATCH PUT POST", paths: "repos/*/* user/repos orgs/*/repos projects/*",
		body:   "*private=false* *visibility=public*",
		effect: Effect{Action: effect.Expose, Kind: "repository"},
	},
	{
		service: gitHub + " " + gitLab, methods: "DELETE", paths: "secrets/* variables/* environments/*",
		effect: Effect{Action: effect.ConfigDelete, Kind: "secret"},
	},
	{
		service: gitHub + " " + gitLab, methods: "DELETE", paths: "collaborators/* members/* memberships/* teams/*",
		effect: Effect{Action: effect.ConfigDelete, Kind: "identity"},
	},
	{
		service: gitHub + " " + gitLab, methods: "DELETE", paths: "packages/**",
		effect: Effect{Action: effect.Unpublish, Kind: "version"},
	},
	{
		service: gitHub + " " + gitLab, methods: "DELETE",
		paths: `gists/* releases/* releases/assets/* keys/* gpg_keys/* deploy_keys/* hooks/* codespaces/* projects/*
			issues/* runs/* orgs/* git/refs/tags/** git/refs/heads/main git/refs/heads/master`,
		effect: Effect{Action: effect.ForgeDestructive},
	},
	{
		service: gitHub + " " + gitLab, methods: "POST PUT", paths: "repos/*/*/transfer projects/*/transfer",
		effect: Effect{Action: effect.ForgeDestructive},
	},
	{
		service: gitHub, methods: "POST", paths: "graphql",
		body:   "*deleteissue(* *deleteproject(* *deleteprojectv2(* *deletediscussion(*",
		effect: Effect{Action: effect.ForgeDestructive},
	},

	{
		service: cloudflare + " api.digitalocean.com api.netlify.com api.vercel.com api.godaddy.com api.dnsimple.com",
		methods: "DELETE", paths: "dns_records/* zones/* dns_zones/* domains/** records/**",
		effect: Effect{Action: effect.ConfigDelete, Kind: "domain"},
	},
	{
		service: cloudflare + " api.fastly.com", methods: "POST DELETE", paths: "purge_cache purge_all",
		effect: Effect{Action: effect.CachePurge},
	},
	{
		service: "*.auth0.com *.okta.com api.clerk.com api.stripe.com graph.microsoft.com *.supabase.co",
		methods: "DELETE", paths: "users/* clients/* apps/* applications/* customers/* organizations/*",
		effect: Effect{Action: effect.ConfigDelete, Kind: "identity"},
	},
	{
		service: "*:8200 vault.*", methods: "DELETE", paths: "v1/**",
		effect: Effect{Action: effect.ConfigDelete, Kind: "secret"},
	},
	{
		service: cloudflare + ` api.digitalocean.com api.heroku.com api.vercel.com api.netlify.com api.render.com
			api.supabase.com api.machines.dev api.linode.com api.hetzner.cloud console.neon.tech management.azure.com
			compute.googleapis.com sqladmin.googleapis.com storage.googleapis.com`,
		methods: "DELETE", paths: "**",
		effect: Effect{Action: effect.InfraDestructive, Kind: "cloud_delete"},
	},
	{
		service: "backboard.railway.*", methods: "POST", paths: "graphql/**",
		body:   "*volumedelete* *projectdelete* *servicedelete* *environmentdelete*",
		effect: Effect{Action: effect.InfraDestructive, Kind: "cloud_delete"},
	},

	{
		service: "*", methods: "DELETE", paths: "_snapshot/**",
		effect: Effect{Action: effect.BackupDestructive},
	},
	{
		service: search, methods: "DELETE", paths: "/* _data_stream/*",
		effect: Effect{Action: effect.DestructiveSQL},
	},
	{
		service: "*", methods: "POST", paths: "_delete_by_query", body: "*match_all*",
		effect: Effect{Action: effect.DestructiveSQL},
	},
	{
		service: "*", methods: "POST", paths: "_update_by_query", body: "*match_all*",
		effect: Effect{Action: effect.MassUpdate},
	},
	{
		service: "*:15672 *:7700 *:6333", methods: "DELETE", // RabbitMQ, Meilisearch and Qdrant
		paths:  "api/queues/** api/vhosts/* indexes/* indexes/*/documents collections/*",
		effect: Effect{Action: effect.DestructiveSQL},
	},
}

// OfRequest returns the effect of a request, and what it is done to.
func OfRequest(r Request) (e Effect, target string, ok bool) {
	if !list.Has("DELETE POST PUT PATCH", r.Method) {
		return Effect{}, "", false
	}
	address := r.URL
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	address, _, _ = strings.Cut(address, "?")
	host, path, _ := strings.Cut(strings.TrimRight(address, "/"), "/")
	host = strings.ToLower(host[strings.LastIndexByte(host, '@')+1:])
	elements := strings.Split("/"+path, "/")
	for _, known := range endpoints {
		if list.Has(known.methods, r.Method) && list.Matches(known.service, host) && known.takes(elements, r.Body) {
			return known.effect, strings.TrimPrefix(path, "repos/"), true
		}
	}
	return Effect{}, "", false
}

func (e endpoint) takes(elements []string, body string) bool {
	endsPath := func(pattern string) bool { return endsIn(elements, strings.Split(pattern, "/")) }
	if !slices.ContainsFunc(strings.Fields(e.paths), endsPath) {
		return false
	}
	return e.body == "" || list.Matches(e.body, plainFields(body))
}

// endsIn reports whether the last of a path's elements fit a pattern's.
func endsIn(elements, pattern []string) bool {
	fits := func(element, pattern string) bool { return list.Match(pattern, element) }
	if last := len(pattern) - 1; pattern[last] == "**" {
		for at := 0; at+last < len(elements); at++ {
			if slices.EqualFunc(elements[at:at+last], pattern[:last], fits) {
				return true
			}
		}
		return false
	}
	start := len(elements) - len(pattern)
	return start >= 0 && slices.EqualFunc(elements[start:], pattern, fits)
}

// plainFields writes JSON and form fields alike, as name=value.
func plainFields(body string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '"', '\'', ' ', '\t', '\n', '\\':
			return -1
		case ':':
			return '='
		}
		return r
	}, strings.ToLower(body))
}
