package action_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

// checkParams holds each action's params, and their JSON, to the catalogue.
func checkParams(t *testing.T, actions ...action.Action) {
	t.Helper()
	for _, a := range actions {
		json, declared := a.Params.JSON(), a.Describe().Params
		declared = slices.DeleteFunc(slices.Clone(declared), func(p action.Param) bool {
			isGap := slices.ContainsFunc(a.Params.Gaps(), func(g action.Gap) bool { return g.Param == p.Name })
			return isGap && p.Type == action.FlagParam
		})
		if !event.IsObject(json) || len(gjson.Parse(json).Map()) != len(declared) {
			t.Fatalf("%v does not have the catalogue's params", a)
		}
		for _, p := range declared {
			value := gjson.Get(json, p.Name)
			fits := map[action.ParamType]bool{
				action.TextParam: value.Type == gjson.String,
				action.FlagParam: value.IsBool() && value.Bool() == a.Params.Flag(p.Name),
				action.ListParam: value.IsArray() && len(value.Array()) == len(a.Params.List(p.Name)),
			}
			if !fits[p.Type] || p.Choices != nil && !slices.Contains(p.Choices, value.Str) {
				t.Fatalf("%v: %s is not as declared: %+v", a, p.Name, p)
			}
		}
	}
}

func TestChoicesAreJustTheValuesThatOccur(t *testing.T) {
	calls := []action.Call{{Tool: "Bash"}, {Tool: "Bash", Args: `{"command":"ls"}`, Partial: true}}
	command := func(text string) { calls = append(calls, action.Call{Tool: "Bash", Args: bashArgs(t, text)}) }
	for _, s := range slices.Concat(samples(t, "risky.txt"), samples(t, "harmless.txt")) {
		command(s.command)
	}
	command("f() { f; }; f")
	command("git stash drop; git branch -D a; gh auth token | wc -c")
	command("terraform apply -auto-approve; kubectl drain a; heroku pg:reset")
	for method := range strings.FieldsSeq("POST put PATCH DELETE OPTIONS") {
		command("curl -X " + method + " example.com")
	}
	for verb := range strings.FieldsSeq("get set run send drop pay weather") {
		calls = append(calls, action.Call{Tool: "mcp__shop__" + verb})
	}
	const paths = `/ ~ . a.go /etc/a /mnt/a /tmp/a ` + "\uE000" + `dir .env id_rsa .boto .netrc a.key token.txt
		Dockerfile migrations/1.sql go.sum a.md auth.go a.toml`
	for path := range strings.FieldsSeq(paths) {
		command("git add " + path + "; source " + path)
		for tool := range strings.FieldsSeq("Read Write Delete") {
			calls = append(calls, action.Call{Tool: tool, Args: event.Fields("path", path).JSON})
		}
	}

	type choice struct{ action, param, value string }
	occurred := map[choice]bool{}
	for _, call := range calls {
		call.Cwd = "/repo"
		for _, a := range action.Of(call).Actions {
			checkParams(t, a)
			for _, name := range a.Describe().ParamNames() {
				occurred[choice{action: a.Name, param: name, value: a.Params.Text(name)}] = true
			}
		}
	}
	for _, kind := range action.Catalogue() {
		for _, p := range kind.Params {
			for _, value := range p.Choices {
				if !occurred[choice{action: kind.Name, param: p.Name, value: value}] {
					t.Errorf("no call gave %s the %s %q", kind.Name, p.Name, value)
				}
			}
		}
	}
}

func TestInstallsNameTheirPackages(t *testing.T) {
	for command, want := range map[string]string{
		"npm ci": "",
		"npm install --omit dev --registry https://mirror.example":   "",
		"npm --prefix web i -D typescript@5.4 @types/node@^20 zod":   "typescript @types/node zod",
		"npm i -w api react@npm:preact@10 ui@github:acme/ui ./a.tgz": "preact github:acme/ui ./a.tgz",
		"npm i git+ssh://git@example.com/a.git $NAME":                "git+ssh://git@example.com/a.git $NAME",
		"pnpm add -w --filter web vite@latest":                       "vite",
		"yarn add --dev jest jest@29":                                "jest",
		"bun add -d @acme/ui":                                        "@acme/ui",
		"deno add npm:chalk@5 jsr:@std/path":                         "chalk @std/path",

		"pip install -r requirements.txt -c pins.txt":                         "",
		"pip install -e . '.[test]'":                                          "",
		"python3 -m pip install -qU 'requests[socks]>=2,<3' six==1.16 -t lib": "requests six",
		"pip3 install 'a @ https://example.com/a.whl' 'b; os_name==\"nt\"'":   "https://example.com/a.whl b",
		"uv add --group dev 'ruff~=0.4'":                                      "ruff",
		"uv pip install --python 3.12 numpy":                                  "numpy",
		"uv pip sync requirements.txt":                                        "",
		"uv tool install ruff@0.4":                                            "ruff",
		"uv sync --extra docs":                                                "",
		"pipx install --python python3.12 black":                              "black",
		"poetry add -G test pytest@^8":                                        "pytest",
		"poetry install --with docs":                                          "",
		"conda install -y -n ml -c bioconda main::numpy=1.26":                 "numpy",

		"go get -u example.com/a/b@v1.2.3":              "example.com/a/b",
		"go install -tags netgo -trimpath ./...":        "",
		"cargo +nightly add serde@1 -F derive tokio":    "serde tokio",
		"cargo install --path . --locked":               "",
		"gem install rails -v 7.1 rake:13":              "rails rake",
		"bundle add pg --version '~> 1.5'":              "pg",
		"composer require acme/log ^3 acme/mail:2.*":    "acme/log acme/mail",
		"dotnet add Shop.csproj package Serilog -v 3.1": "Serilog",

		"sudo apt-get -o Dpkg::Use-Pty=0 install -y jq=1.6 g++/stable libc6:i386": "jq g++ libc6",
		"dnf install -y --enablerepo crb gcc":                                     "gcc",
		"apk add --no-cache --virtual .build 'musl-dev>1'":                        "musl-dev",
		"brew install --cask acme/tap/tool python@3.12":                           "acme/tap/tool python",
		"choco install git --version 2.44 -y":                                     "git",
		"winget install -e --id Git.Git":                                          "Git.Git",
	} {
		actions := bash(t, command).Actions
		var got []string
		for _, a := range actions {
			if a.Name == action.Install {
				got = append(got, strings.Join(a.Params.List("packages"), "+"))
			}
		}
		if !slices.Equal(got, strings.Split(want, " ")) {
			t.Errorf("%s: %v, want %q", command, actions, want)
		}
	}
}

func TestRulesCanNamePackages(t *testing.T) {
	for _, when := range []string{`op: glob, value: [left-pad, "@legacy/*"]`, `op: matches, value: "^(left-pad|@legacy/.*)$"`} {
		rules, err := policy.Parse("gate.yaml", []byte(`{version: 1, extends: ["pack:coding-agent"],
			deny: [{tool: package.install, when: {field: packages, `+when+`}}]}`))
		if err != nil {
			t.Fatal(err)
		}
		for command, want := range map[string]policy.Verdict{
			"npm i zod left-pad@1":                 policy.Refused,
			"npm i zod && yarn add @legacy/dates":  policy.Refused,
			"npm i left-padding --prefix left-pad": policy.Pass,
			"npm ci":                               policy.Pass,
		} {
			if got := verdict(t, rules, command); got != want {
				t.Errorf("%s under %s: %v, want %v", command, when, got, want)
			}
		}
	}
}
