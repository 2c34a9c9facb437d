// Package install reads which packages a package manager is asked to install. Start with [Commands].
package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// An installer says how a package manager's command line names packages.
type installer struct {
	valued string // flags that take a value
	naming string // flags whose value is a package
	after  string // the operand that the packages follow, if that is not the verb
	// name takes the version off an operand. It returns "" for one that is no package.
	name func(operand string) string
}

// A Command is some package managers with arguments that fit a pattern, as [argv.Fits] reads it.
type Command struct {
	Programs string
	Pattern  string
	installer
}

// Commands lists the commands that install dependencies. Callers must not change them.
func Commands() []Command { return commands }

var commands = []Command{
	{"npm", "install|i|add|ci", installer{valued: nodeValued + " -w --workspace", name: nodePackage}},
	{"pnpm", "install|i|add|ci", installer{valued: nodeValued + " -F", name: nodePackage}},
	{"yarn bun", "install|i|add|ci", installer{valued: nodeValued, name: nodePackage}},
	{"deno", installVerbs, installer{valued: "-n --name --root -c --config --entrypoint", name: denoPackage}},

	{"pip", installVerbs, installer{valued: pipValued, name: pythonPackage}},
	{"pipx", installVerbs, installer{valued: pipxValued, name: pythonPackage}},
	{"uv", installVerbs, installer{valued: uvValued, name: pythonPackage}},
	{"uv", "pip|tool install|sync", installer{valued: uvValued, name: pythonPackage}},
	{"poetry pdm pipenv", installVerbs, installer{valued: poetryValued, name: pythonPackage}},
	{"conda mamba", installVerbs, installer{valued: condaValued, name: condaPackage}},

	{"go", "get|install", installer{valued: goValued, name: before("@")}},
	{"cargo", installVerbs, installer{valued: cargoValued, name: before("@")}},
	{"gem", installVerbs, installer{valued: gemValued, name: before(":")}},
	{"bundle", installVerbs, installer{valued: bundleValued, name: before(":")}},
	{"composer", installVerbs, installer{valued: "-d --working-dir", name: composerPackage}},
	{"dotnet", "add ... package", installer{valued: dotnetValued, after: "package", name: before("@")}},

	{"apt apt-get", installVerbs, installer{valued: aptValued, name: before("=/:")}},
	{"dnf yum", installVerbs, installer{valued: dnfValued, name: before(" <>=")}},
	{"apk", installVerbs, installer{valued: apkValued, name: before("<>=~@")}},
	{"brew", installVerbs, installer{valued: "--cc --appdir", name: before("@")}},
	{"choco", installVerbs, installer{valued: chocoValued, name: before("")}},
	{"winget", installVerbs, installer{valued: wingetValued, naming: wingetNaming, name: before("")}},
}

const installVerbs = "install|add|sync|require"

// The flags that take a value.
const (
	nodeValued = `--registry --prefix -C --dir --cwd --filter --tag --omit --include --only --cache --cache-folder
		--loglevel --userconfig --install-strategy --before --cpu --os --libc --otp --save-prefix --store-dir
		--virtual-store-dir --reporter --modules-folder --network-timeout --network-concurrency --mutex --mode
		--backend --cache-dir --config --linker --allow-build --package-import-method --maxsockets --location`
	pythonValued = `-r -e -i --requirement --editable --index-url --extra-index-url --python --cache-dir --find-links
		--target --prefix --no-binary --only-binary --python-version --config-settings --constraint --group
		--trusted-host --keyring-provider `
	pipValued = pythonValued + `-c -f -t -C --root --src --platform --implementation --abi --upgrade-strategy --proxy
		--retries --timeout --default-timeout --cert --client-cert --log --report --progress-bar --global-option
		--install-option --root-user-action --use-feature --use-deprecated --exists-action`
	pipxValued = "-i --index-url --python --pip-args --suffix --preinstall --spec"
	uvValued   = pythonValued + `-c -f -t -p -P -C -b -m -w --requirements --constraints --overrides --override
		--index --default-index --index-strategy --extra --optional --package --project --directory --with --from
		--with-requirements --with-editable --upgrade-package --reinstall-package --refresh-package --resolution
		--prerelease --exclude-newer --link-mode --python-platform --torch-backend --marker --rev --tag --branch
		--script --bounds --no-group --only-group --no-extra --config-file --color`
	poetryValued = `-G -E -C -P -p -r -i -L --group --extras --with --without --only --source --python --platform
		--directory --project --markers --lockfile --requirements --index --categories --pypi-mirror --extra-pip-args`
	condaValued = "-n -p -c --name --prefix --channel --file --revision --solver --repodata-fn"
	goValued    = `-C -p -tags -ldflags -gcflags -asmflags -mod -modfile -buildmode -compiler -overlay -pgo -pkgdir
		-toolexec -installsuffix`
	cargoValued = `-p -F -j -Z --package --features --version --vers --git --branch --tag --rev --path --root --bin
		--example --registry --index --target --target-dir --profile --rename --manifest-path --jobs --config --color`
	gemValued    = "-v -i -n -s -g -P --version --install-dir --bindir --source --platform --file --trust-policy --without"
	bundleValued = `-v -g -s -r -p -j --version --group --source --require --path --git --github --branch --ref --jobs
		--retry --gemfile --with --without`
	dotnetValued = "-v -f -s --version --framework --source --package-directory --project"
	aptValued    = "-o -t -c -a --option --target-release --default-release --config-file --host-architecture"
	dnfValued    = "-c -x -d -e --config --exclude --enablerepo --disablerepo --repo --installroot --releasever --setopt"
	apkValued    = "-t -X -p --virtual --repository --root --arch --cache-dir --keys-dir --repositories-file"
	chocoValued  = "-s --source --version --params --package-parameters --install-arguments --ia --execution-timeout"
	wingetNaming = "-q --query --id --name --moniker"
	wingetValued = "-v -s -m -l -a -o --version --source --manifest --location --architecture --log --scope --override"
)

// Packages lists the packages that the arguments name.
func (in installer) Packages(args []shell.Value) []string {
	o := argv.Parse(args, in.valued+" "+in.naming)
	verbs := cmp.Or(in.after, "install|i|add|require|get") // not sync, whose operands are lockfiles
	verb := slices.IndexFunc(o.Operands, func(v shell.Value) bool { return argv.IsOneOf(verbs, v.Text) })
	if verb < 0 {
		return nil
	}
	operands := o.Operands[verb+1:]
	var names []string
	for _, operand := range slices.Concat(o.Values(in.naming), operands) {
		if name := in.packageIn(strings.TrimSpace(operand.Text)); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (in installer) packageIn(operand string) string {
	switch {
	case list.Matches(". ./ ./... .[*", operand): // the project itself, by its manifest
		return ""
	case isLocation(operand):
		return operand
	}
	return in.name(operand)
}

// isLocation reports a path or an address, which stands where a package's name would.
func isLocation(operand string) bool {
	scheme, _, isURL := strings.Cut(operand, "://")
	return isURL && !strings.Contains(scheme, "@") || list.Matches("./* ../* /* ~/* git@*:*", operand)
}

// before makes the name of what stands before the first of some characters.
func before(separators string) func(string) string {
	return func(operand string) string {
		if i := strings.IndexAny(operand, separators); i >= 0 {
			return operand[:i]
		}
		return operand
	}
}

// nodePackage reads name@version and @scope/name@version. An alias, as in
// name@npm:other or name@github:user/repo, gives what is really installed.
func nodePackage(operand string) string {
	name, version := cutVersion(operand)
	if other, isAlias := strings.CutPrefix(version, "npm:"); isAlias {
		name, _ = cutVersion(other)
	} else if strings.Contains(version, "/") {
		return version
	}
	return name
}

// cutVersion cuts at the first @ that does not start a scope.
func cutVersion(operand string) (name, version string) {
	unscoped := strings.TrimPrefix(operand, "@")
	_, version, found := strings.Cut(unscoped, "@")
	if !found {
		return operand, ""
	}
	return operand[:len(operand)-len(version)-1], version
}

func denoPackage(operand string) string {
	return nodePackage(strings.TrimPrefix(strings.TrimPrefix(operand, "npm:"), "jsr:"))
}

// pythonPackage reads a requirement such as name[extra]>=1, name@^1 or name @ URL.
func pythonPackage(operand string) string {
	if _, source, _ := strings.Cut(operand, "@"); isLocation(strings.TrimSpace(source)) {
		return strings.TrimSpace(source)
	}
	return before(" <>=!~;[(@")(operand)
}

// condaPackage reads channel::name=version.
func condaPackage(operand string) string {
	if _, name, hasChannel := strings.Cut(operand, "::"); hasChannel {
		operand = name
	}
	return before(" <>=!~[")(operand)
}

// composerPackage passes over a version that is an operand of its own: it has no vendor.
func composerPackage(operand string) string {
	name := before(" :=")(operand)
	if !strings.ContainsAny(name, "/"+shell.Hole) && !list.Matches("php ext-* lib-*", name) {
		return ""
	}
	return name
}
