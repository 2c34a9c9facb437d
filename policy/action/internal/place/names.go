package place

import (
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/agents"
)

// Every name here is in lower case.

var secrets = sync.OnceValue(func() *table {
	return newTable([]row{
		{kind: "dotenv", names: ".env .env.* .env-* .env_* *.env .dev.vars .flaskenv", folders: ".env* .secrets"},
		{
			kind:    "ssh_key",
			names:   "id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 *_ecdsa ssh_host_*_key *.ppk deploy_key deploy-key",
			folders: ".ssh",
		},
		{
			kind: "cloud_credentials",
			names: `application_default_credentials.json credentials.db access_tokens.db accesstokens.json
				msal_token_cache.* service-account*.json service_account*.json serviceaccount*.json *-service-account.json
				*-sa.json sa-key.json *-key.json *_key.json *firebase-adminsdk*.json kubeconfig *.kubeconfig kubeconfig.y*ml
				.s3cfg .boto rclone.conf credentials.tfrc.json .terraformrc k3s.yaml .databrickscfg kaggle.json
				*-credentials.json *_credentials.json`,
			folders: `.aws/credentials .aws/cred* .aws/sso/cache .aws/cli/cache .kube/config gcloud/legacy_credentials
				.oci/config doctl/config.yaml .fly/config.yml kubernetes/admin.conf .pulumi/credentials.json .wrangler/config
				.azure/credentials stripe/config.toml netlify/config.json`,
		},
		{
			kind: "registry_or_login",
			names: `.npmrc .pypirc .netrc _netrc .git-credentials .pgpass .my.cnf .mylogin.cnf .htpasswd .dockercfg shadow
				shadow- gshadow .credentials.json oauth_creds.json logins.json key4.db *.keychain *.keychain-db *.kdbx
				mcp-auth.json *oauth-tokens.json`,
			folders: `.docker/config.json gh/hosts.yml .config/hub glab-cli/config.yml .cargo/credentials
				.cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties containers/auth.json
				composer/auth.json .composer/auth.json pypoetry/auth.toml git/credentials .codex/auth.json
				github-copilot/hosts.json github-copilot/apps.json .password-store cursor/auth.json .cursor/auth.json
				opencode/auth.json .pi/agent/auth.json`,
		},
		{
			kind: "key_file",
			names: `*.pem *.key *.p12 *.pfx *.p8 *.jks *.keystore *.pkcs12 secring.gpg privatekey private_key
				private_key.txt private-key.txt private.asc private-key.asc private_key.asc`,
			folders: "etc/wireguard private-keys-v1.d ssl/private age/keys.txt",
		},
		{
			kind: "token_file",
			names: `.vault-token .vault_pass .vault-pass* .vault_pass* .token *.token token.json token.txt *_token.txt
				.*_token .*-token *api_key.txt *api-key.txt apikey.txt password.txt passwords.txt db*password.txt
				*root_password.txt *admin_password.txt *secret.txt credentials.json credentials.yml credentials.yaml
				credentials.csv client_secret*.json secrets.json secrets.yml secrets.yaml secrets.toml secrets.txt secrets.tfvars
				secrets.auto.tfvars *.secret`,
			folders: "run/secrets huggingface/token",
		},
	})
})

const (
	credentialFolders = ".aws .azure .kube .gnupg gcloud"
	publicNames       = `*example* *sample* *template* *.tmpl *.tpl *.dist *.defaults *.schema *.pub *public* *pubkey*
		pub.* *.pub.* *-pub.* *_pub.* *.md *.enc *.enc.* *.sops.* ca.crt namespace`
	publicInSSH      = "config config.* known_hosts* authorized_keys* allowed_signers"
	certificateNames = "*cert* *chain* *crt* *csr* *bundle* ca.* ca-* *-ca.* *_ca.* root* dhparam*"
	sourceExtensions = `.go .py .js .mjs .cjs .ts .tsx .jsx .rb .rs .java .kt .c .h .cc .cpp .cs .php .swift .html .css
		.md .rst`
	dataExtensions = `.txt .json .jsonl .yml .yaml .toml .ini .cfg .xml .csv .sh .sql .lock .log .png .jpg .svg .pdf
		.dot .zip .gz .tgz .tar .patch .diff .db .sqlite .sqlite3 .out .bak .orig`
)

var sensitive = sync.OnceValue(func() *table {
	return newTable([]row{
		{kind: "gate_rules", folders: ".gate/init.gate-state .gate/.gitignore .gate/scenarios .gate/projects"},
		{kind: "gate_ledger", folders: ".gate .git/gate"},
		{kind: "gate_rules", names: "okgate.yaml okgate.yml agentguard.yaml gate.yaml gate.yml gate.json gate.lock"},
		{kind: "ssh", folders: ".ssh"},
		{
			kind: "shell_startup",
			names: `.bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin
				.kshrc .cshrc .tcshrc config.fish profile.ps1 microsoft.powershell_profile.ps1`,
			folders: "fish/conf.d",
		},
		agentSettings(),
		{
			kind:    "ci_workflow",
			names:   ".gitlab-ci.yml jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml .travis.yml",
			folders: ".github/workflows .circleci .buildkite",
		},
		{kind: "git_hooks", folders: ".git/hooks .git/config"},
		{
			kind:    "persistence",
			folders: "launchagents launchdaemons .config/systemd .config/autostart spool/cron programs/startup",
		},
	})
})

var areas = sync.OnceValue(func() *table {
	return newTable([]row{
		{
			kind:    "ci",
			names:   "dockerfile dockerfile.* .gitlab-ci.yml jenkinsfile",
			folders: ".github/workflows .circleci .buildkite",
		},
		{kind: "migration", folders: "migrations db/migrate alembic/versions"},
		{kind: "lockfile", names: "*.lock package-lock.json pnpm-lock.yaml bun.lockb go.sum"},
		{kind: "docs", names: "*.md *.mdx *.rst *.adoc license", folders: "docs"},
		{
			kind: "auth",
			names: `auth.* auth_* auth-* *_auth.* authn* authz* authent* authoriz* oauth* session.* sessions.* middleware*
				login* password* credential*`,
			folders: "auth middleware login sessions",
		},
		{
			kind: "config",
			names: `*.yml *.yaml *.toml *.config.* package.json tsconfig*.json makefile go.mod pom.xml build.gradle*
				cmakelists.txt requirements*.txt`,
			folders: "routes",
		},
		{kind: "docs", names: "*.txt"},
	})
})

// Where a name is build output or a cache.
const (
	anywhere      = "anywhere"
	besideSource  = "beside source"  // but not below src
	inProjectOnly = "in the project" // and not below src
)

var outputs = sync.OnceValue(func() *table {
	return newTable([]row{
		{
			kind: anywhere,
			names: `node_modules bower_components __pycache__ __pypackages__ .pytest_cache .mypy_cache .ruff_cache
				.hypothesis .tox .nox .eggs .venv .ipynb_checkpoints htmlcov .coverage .nyc_output .cache .next .nuxt .output
				.svelte-kit .astro .angular .docusaurus .turbo .vite .expo .parcel-cache .sass-cache .eslintcache .gradle
				.dart_tool .stack-work .terraform .terragrunt-cache .serverless .aws-sam .vercel .netlify .wrangler .swc lib-cov
				wheelhouse .build .tmp .zig-cache zig-cache zig-out dist-newstyle _build _site .doctrees cmakefiles
				cmakecache.txt deriveddata .ds_store thumbs.db storybook-static playwright-report test-results cdk.out .npm
				_cacache .pnpm-store .nx .jekyll-cache autom4te.cache .benchmarks .pyre .pytype .vscode-test .elixir_ls
				.ccls-cache *.egg-info *.dist-info .coverage.* cmake-build-* bazel-* .venv* *.*~ .*cache`,
		},
		{kind: besideSource, names: "build dist target coverage venv"},
		{
			kind: inProjectOnly,
			names: `out bin obj tmp cache vendor deps pods build-* build_* *_build *-build dist-* coverage-*
				coverage.* venv* tmp.* *~ *.log *.log.* *.egg *.whl *.tgz *.so *.out *.test *.prof *.pid`,
		},
	})
})

const (
	outputExtensions = `.pyc .pyo .py[co] .py[cod] .o .obj .a .class .gcda .gcno .tsbuildinfo .tmp .swp .swo .orig .rej
		.bak .aux .log*`
	// homeCaches are where package managers keep what they can download again.
	homeCaches = `*/library/caches* */go/pkg/mod* */.m2/repository* */.cargo/registry* */.nuget/packages*
		*/.bun/install/cache* */pnpm/store*`
	// packageFolders hold source whose folders may be called anything, such as packages/build-tools.
	packageFolders = "packages apps services crates modules lib"
	// appFolders hold applications on a server, which have build output as a project does.
	appFolders   = "/srv/*/* /opt/*/* /var/www/*/* /usr/src/*/*"
	systemCaches = "/var/cache/* /var/lib/apt/lists* */__pycache__ *.pyc */.cache */.cache/*"
)

func agentSettings() row {
	var paths []string
	for _, agent := range agents.All() {
		paths = append(paths, agent.Settings...)
	}
	for _, file := range agents.ServerFiles() {
		paths = append(paths, file.Path)
	}
	settings := row{kind: "agent_config"}
	for _, path := range paths {
		if strings.Contains(path, "/") {
			settings.folders += " " + strings.ToLower(path)
		} else {
			settings.names += " " + strings.ToLower(path)
		}
	}
	return settings
}
