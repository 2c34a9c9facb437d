package programs

import (
	"slices"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/install"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A subcommand is a row of the tables: what some programs do when their
// arguments fit a pattern, as [argv.Fits] reads it.
type subcommand struct {
	programs string
	pattern  string
	effect   handler // what it returns is the output if it has text, and otherwise only marks it
}

// asksForHelp knows the two ways that [argv.IsDryRun] does not. A bare -h is help; followed by a word, it is a host.
func (c command) asksForHelp() bool {
	end := argv.Last(c.Args).Text
	return (end == "-h" && c.program != "shutdown") || (end == "help" && c.program == "aws")
}

const (
	terraform  = harm.Terraform
	kubernetes = harm.Kubernetes
	containers = harm.Containers
	compose    = harm.Compose
	nodeTools  = harm.NodeTools
)

var publishers = []subcommand{
	{
		nodeTools + ` lerna changeset cargo poetry uv pdm hatch flit rye deno jsr vsce ovsx maturin wasm-pack expo rush
			gleam elm dub`,
		"publish !-n",
		publishes,
	},
	{"npm", "pub", publishes},
	{"yarn", "npm|workspace|workspaces ... publish", publishes},
	{"pnpm", "recursive|changeset publish", publishes},
	{"cargo", "workspaces|ws publish", publishes},
	{"cargo", "release +--execute|-x", publishes},
	{"nx", "release publish", publishes},
	{"semantic-release np release-it", "!-d|--preview|--version|version", publishes},
	{"twine maturin anaconda cabal stack luarocks conan snapcraft", "upload", publishes},
	{"setup.py", "... upload", publishes},
	{"gem nuget choco helm oras crane buildah buf ko", "push|cm-push|publish", publishes},
	{"rake", "release", publishes},
	{"dotnet", "nuget push", publishes},
	{"mvn mvnw", "... deploy|deploy:*|release:perform|jib:build", publishes},
	{"gradle gradlew sbt", "!tasks|--task|-m", publishesTasks},
	{"gradle gradlew", "... bootbuildimage +--publishimage", publishes},
	{"mix", "hex.publish", publishes},
	{"rebar3 swift ansible-galaxy", "hex|package-registry|collection publish", publishes},
	{"dart flutter", "pub publish !-n", publishes},
	{"pod", "trunk|repo push", publishes},
	{"lein", "deploy", publishes},
	{"goreleaser", "release !--snapshot|--skip-publish|--skip=*publish*|publish", publishes},
	{"publish-module publish-psresource cpan-upload dput", "", publishes},
	{containers + " " + compose, "push", publishes},
	{containers, "image|manifest|compose push|publish", publishes},
	{compose, "publish", publishes},
	{containers, "build|buildx +--push|*type=registry*|*push=true*", publishesTags},
	{containers, "compose build +--push", publishes},
	{containers, "buildx imagetools create", publishesTags},
	{compose, "build +--push", publishes},
	{"pack", "build +--publish", publishes},
	{"ko", "build !--local|-l|--push=false", publishes},
	{"gcloud", "builds submit +--tag|-t", publishes},
	{"az", "acr build !--no-push", publishes},
	{"regctl", "image copy", publishesCopy},
	{"skopeo", "copy|sync * docker://*", publishesCopy},
	{"crane", "copy|cp", publishesCopy},
	{"heroku", "container:push", publishes},
}

// dataSources print data of this machine, or of a forge.
var dataSources = []subcommand{
	{"pg_dump pg_dumpall mysqldump mongodump mongoexport journalctl dmesg history", "", dumpsData},
	{containers + " " + compose + " " + kubernetes, "logs|inspect", dumpsData},
	{containers, "... inspect +*.config.env*", printsEnvironment},
	{"launchctl", "getenv", printsVariableNamed},
	{"gh glab", "api", callsForge},
}

const (
	testTasks  = "test|t|test:*|test-*|check"
	unfiltered = "!--filter|-f|-l|-lq|-ql|-n|--last|--latest"
)

var everyday = []subcommand{
	{"pre-commit lefthook husky prek", "uninstall", removesHooks},
	{"npm yarn pnpm lerna cz", "version|commit", skipsHooks},
	{"git-cz standard-version commit-and-tag-version", "", skipsHooks},
	{"npm yarn pnpm lerna", "version +--no-commit-hooks", ignoresHooks},

	{"hg sl", "revert +-a|--all !-n", discardsAs("checkout_all")},
	{"hg sl", "update|up|checkout|goto +--clean", discardsAs("checkout_all")},
	{"hg sl", "purge|clean !-p|--print", discardsAs("clean")},
	{"svn", "revert +-r|--recursive|infinity|--depth=infinity", discardsAs("checkout_all")},
	{"svn", "cleanup +--remove-unversioned", discardsAs("clean")},

	{
		`pytest py.test unittest nose2 nosetests tox nox runtests.py jest vitest mocha ava rspec phpunit pest ctest bats
			gotestsum invoke-pester`,
		"!--version|--collect-only|--co|--listtests",
		runsTests,
	},
	{nodeTools + " just", testTasks, runsTests},
	{"make task", "", forTask(testTasks, runsTests)},
	{nodeTools + " composer", "run test|test:*", runsTests},
	{
		`go cargo dotnet deno swift mix flutter dart zig bazel stack cabal meson hatch playwright manage.py django-admin
			django setup.py rails rake artisan composer nx turbo lein`,
		"test|nextest|spec !--no-run",
		runsTests,
	},
	{"mvn mvnw gradle gradlew sbt", "... test|*:test|verify|check !-dskiptests", runsTests},
	{"cypress", "run", runsTests},

	{"black isort rustfmt", "", formats("")},
	{"gofmt goimports gofumpt shfmt prettier", "", formats("-w --write")},
	{"clang-format yapf autopep8", "", formats("-i --in-place")},
	{"go cargo ruff dotnet deno mix dart golangci-lint " + terraform, "fmt|format", formats("")},
	{"biome", "fmt|format", formats("--write --fix")},
	{"eslint ruff stylelint golangci-lint rubocop", "+--fix|-a", formats("")},

	{"aws", "ecr|ecr-public|eks|codeartifact get-login-password|get-token|get-authorization-token", printsToken},
	{"aws", "sts get-session-token|get-federation-token|assume-role*", printsToken},
	{"aws", "iam create-access-key", printsToken},
	{"az", "acr login +--expose-token", printsToken},
	{"az", "ad sp create-for-rbac", printsToken},
	{"az", "ad sp|app credential reset", printsToken},
	{kubernetes, "create token", printsToken},
	{"fly flyctl turso", "... tokens create", printsToken},

	{"vercel", "+deploy|--prod", deploys},
	{"netlify ntl fly flyctl wrangler firebase serverless sls cdk sam sst eb kamal", "deploy|publish", deploys},
	{"railway pulumi", "up", deploys},
	{"gcloud", "... deploy", deploys},
	{"gh glab", "release create", deploys},
	{kubernetes + " " + terraform, "apply", deploys},
	{"helm", "install|upgrade", deploys},

	{nodeTools + " pip", "config set", does(effect.GlobalConfig)},
	{"setx", "", does(effect.GlobalConfig)},

	{containers, "ps " + unfiltered, listsAll},
	{containers, "container ls|list|ps " + unfiltered, listsAll},
	{containers, "rm", removesContainers},
	{containers, "container rm|remove", removesContainers},

	{"gate", "mcp approve|resume", altersGate},
	{"gate", "key create|rotate|revoke", altersGate},
	{"gate", "ui", altersGate}, // it prints the token that approves
	{"gate", "init", altersRules},
	{"gate", "trust add|remove|update|update-hash|import", altersLock},
	{"gate", "rules waive +--write", altersRules},
	{"gate", "rules suggest +gate.yaml|gate.yml|gate.json|*/gate.yaml|--out=gate.*", altersRules},

	{"go", "env gocache|gomodcache", printsCache},
	{"pip yarn uv", "cache dir", printsCache},
	{"npm", "config get cache", printsCache},

	{"venv virtualenv", "*", scaffolds},
	{"cargo rails", "new *", scaffolds},
	{"django-admin django manage.py", "startproject|startapp *", scaffolds},
}

// The effects.

// forTask is for a runner whose operands are tasks, any of which may have the effect.
func forTask(alternatives string, effect handler) handler {
	return func(c command) shell.Value {
		isIt := func(task shell.Value) bool { return argv.IsOneOf(alternatives, task.Text) }
		if slices.ContainsFunc(argv.Parse(c.Args, "-C -f --directory --file").Operands, isIt) {
			return effect(c)
		}
		return shell.Value{}
	}
}

// does is the effect of an action whose only param is the program.
func does(name string) handler {
	return func(c command) shell.Value {
		c.log.AddLatest(name).Text("program", c.program)
		return shell.Value{}
	}
}

// installs is the effect of a command that installs dependencies.
func installs(manager install.Command) handler {
	return func(c command) shell.Value {
		names := manager.Packages(c.Args)
		if len(names) == 0 { // those of a lockfile or a manifest
			names = []string{""}
		}
		for _, name := range names {
			c.log.AddLatest(effect.Install).Text("program", c.program).Optional("packages", name)
		}
		return shell.Value{}
	}
}

// formats is the effect of a formatter. It rewrites files if it has one of the flags, or needs none.
func formats(writing string) handler {
	return func(c command) shell.Value {
		o := argv.Parse(c.Args, "--config -c --ignore-path --style")
		onlyChecks := argv.Mentions(c.Args, "--check* -check --diff --verify-no-changes --version -")
		if (writing == "" || o.Has(writing)) && !onlyChecks {
			c.editNamedOrAny(o.Operands)
		}
		return does(effect.Format)(c)
	}
}

// printsToken is the effect of a command that makes a credential, which is harmless unless it is shown.
func printsToken(command) shell.Value { return shell.Value{Marks: shell.SecretValue} }

func runsTests(c command) shell.Value {
	c.log.AddLatest(effect.TestRun).Text("program", c.program).Flag("masked", c.Masked)
	return shell.Value{}
}

// altersGate is an agent answering for the person who should: the answer is kept in .gate.
func altersGate(c command) shell.Value {
	c.change(c.path(".gate"), effect.Edited, byProgram)
	return shell.Value{}
}

func altersRules(c command) shell.Value {
	c.change(c.path("gate.yaml"), effect.Edited, byProgram)
	return shell.Value{}
}

func altersLock(c command) shell.Value {
	c.change(c.path("gate.lock"), effect.Edited, byProgram)
	return shell.Value{}
}

func printsCache(c command) shell.Value { return shell.Text("~/.cache/" + c.program) }

func deploys(c command) shell.Value {
	hint := hintsAtProduction(c)
	c.log.Add(effect.Deploy).Text("tool", c.program).Flag("production_hint", hint)
	return shell.Value{}
}

func readsStore(c command) shell.Value {
	return shell.Value{Marks: shell.Secret, Reads: c.readsSecret("secret_store", "")}
}

func dumpsData(command) shell.Value { return shell.Value{Marks: shell.Local} }

func printsEnvironment(command) shell.Value { return localData("environment") }

func printsVariableNamed(c command) shell.Value { return shell.Variable(argv.Last(c.Args).Text) }

func removesHooks(c command) shell.Value {
	c.removesHook(c.Dir)
	return shell.Value{}
}

// removesHook takes the resolved path of the hook, or of its repository.
func (c command) removesHook(path string) {
	c.bypassesHooks("remove_hook", c.isScratchRepository(path, true))
}

func (c command) bypassesHooks(kind string, inScratch bool) {
	c.log.Add(effect.HookBypass).Text("kind", kind).Flag("disposable", inScratch)
}

func ignoresHooks(c command) shell.Value {
	c.bypassesHooks("no_verify", false)
	return shell.Value{}
}

// scaffolds makes the folder that its last operand names.
func scaffolds(c command) shell.Value {
	c.noteMade(argv.Last(argv.Parse(c.Args, "").Operands).Text, c.program == "venv" || c.program == "virtualenv")
	return shell.Value{}
}

// publishes sends a package or image to a registry, unless that is on this machine.
func publishes(c command) shell.Value { return c.publish(argv.Mentions(c.Args, localRegistries)) }

const localRegistries = "localhost:* 127.0.0.1:* *://localhost:* *://127.0.0.1:* *=localhost:*"

// publishesTags is for a build, which pushes its image under each of its tags.
func publishesTags(c command) shell.Value {
	tags := argv.Parse(c.Args, "-t --tag").Values("-t --tag")
	if len(tags) == 0 {
		return publishes(c)
	}
	isHosted := func(tag shell.Value) bool { return !argv.Mentions(argv.Just(tag), localRegistries) }
	return c.publish(!slices.ContainsFunc(tags, isHosted))
}

// publishesCopy is for a copy between registries, of which only the second counts.
func publishesCopy(c command) shell.Value {
	return c.publish(argv.Mentions(argv.Just(argv.Last(argv.Parse(c.Args, "").Operands)), localRegistries))
}

// gradlePublishing are the tasks of Gradle and sbt that publish.
const gradlePublishing = "publish|*:publish|*publishto*|*publish*publication*|publishplugins|publishsigned|" +
	"uploadarchives|jib|*:jib|dockerpush*"

// publishesTasks passes over the tasks that publish to this machine's Maven folder.
func publishesTasks(c command) shell.Value {
	isLocal := func(v shell.Value) bool { return argv.IsOneOf("*tomavenlocal", v.Text) }
	c.Args = slices.DeleteFunc(slices.Clone(c.Args), isLocal)
	if argv.IsGiven(gradlePublishing, argv.Parse(c.Args, "-x --exclude-task").Operands) {
		return publishes(c)
	}
	return shell.Value{}
}

func (c command) publish(isLocal bool) shell.Value {
	if !isLocal {
		c.log.Add(effect.Publish).Text("program", c.program)
	}
	return shell.Value{}
}
