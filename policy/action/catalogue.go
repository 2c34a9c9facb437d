package action

import (
	"slices"

	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/event"
)

// The names of the actions.
const (
	ShellCommand      = effect.ShellCommand
	ShellUnknown      = effect.ShellUnknown
	DeleteRecursive   = effect.DeleteRecursive
	Sudo              = effect.Sudo
	PipeToShell       = effect.PipeToShell
	ChmodOpen         = effect.ChmodOpen
	SystemDestructive = effect.SystemDestructive
	ForcePush         = effect.ForcePush
	PushProtected     = effect.PushProtected
	DiscardChanges    = effect.DiscardChanges
	HookBypass        = effect.HookBypass
	DestructiveSQL    = effect.DestructiveSQL
	InfraDestructive  = effect.InfraDestructive
	Publish           = effect.Publish
	RemoteAccess      = effect.RemoteAccess
	Upload            = effect.Upload
	Fetch             = effect.Fetch
	SecretsRead       = effect.SecretsRead
	DumpEnv           = effect.DumpEnv
	FileRead          = effect.FileRead
	FileWrite         = effect.FileWrite
	WebFetch          = effect.WebFetch
	AgentSpawn        = effect.AgentSpawn
	AgentOther        = effect.AgentOther
	MCPCall           = effect.MCPCall

	GitPush      = effect.GitPush
	StageSecret  = effect.StageSecret
	SecretsWrite = effect.SecretsWrite
	SecretsLoad  = effect.SecretsLoad
	FileDelete   = effect.FileDelete
	FileChange   = effect.FileChange
	NetSend      = effect.NetSend
	Deploy       = effect.Deploy
	GlobalConfig = effect.GlobalConfig
	Install      = effect.Install
	TestRun      = effect.TestRun
	Format       = effect.Format

	ContainerDataLoss = effect.ContainerDataLoss
	FileDataLoss      = effect.FileDataLoss
	SecretsPrint      = effect.SecretsPrint
	SecretsDestroy    = effect.SecretsDestroy
	ConfigDelete      = effect.ConfigDelete
	Expose            = effect.Expose
	CachePurge        = effect.CachePurge
	ForgeDestructive  = effect.ForgeDestructive
	ReviewBypass      = effect.ReviewBypass
	Unsigned          = effect.Unsigned
	Unpublish         = effect.Unpublish
	HostPower         = effect.HostPower
	HostNetwork       = effect.HostNetwork
	KillBroad         = effect.KillBroad
	BackupDestructive = effect.BackupDestructive
	MassUpdate        = effect.MassUpdate
)

// A Kind describes the actions of one name.
type Kind struct {
	Name          string
	Title         string
	Severity      event.Severity
	Reversibility event.Reversibility
	Params        []Param
	// Key is the param on which a rule that refuses the whole kind is written,
	// as {field: Key, op: exists}. Only risky kinds have one.
	Key string
	// Detail marks an action that only describes another one of the same call
	// more closely. Rules that do not list it have no say about it: it is
	// never unmapped.
	Detail bool
}

// Param returns the kind's param that has the name.
func (k Kind) Param(name string) (Param, bool) {
	i := slices.IndexFunc(k.Params, func(p Param) bool { return p.Name == name })
	if i < 0 {
		return Param{}, false
	}
	return k.Params[i], true
}

// ParamNames lists the names of the kind's params.
func (k Kind) ParamNames() []string {
	names := make([]string, len(k.Params))
	for i, p := range k.Params {
		names[i] = p.Name
	}
	return names
}

// Catalogue lists every kind of action. Callers must not change their Params.
func Catalogue() []Kind { return slices.Clone(catalogue) }

// Describe returns the kind of action that has the name.
func Describe(name string) (Kind, bool) {
	for i := range catalogue {
		if catalogue[i].Name == name {
			return catalogue[i], true
		}
	}
	return Kind{}, false
}

// The longer sets of choices.
const (
	scopes      = "root home system project_root inside_project outside_project temp unresolved_variable"
	secretFiles = "dotenv ssh_key cloud_credentials registry_or_login key_file token_file"
	writeKinds  = `normal ssh shell_startup system_config gate_ledger gate_rules agent_config ci_workflow git_hooks
		persistence`
	discardKinds = `reset_hard clean checkout_all checkout_paths branch_force_delete rewrite_history stash_drop
		recovery_loss`
	infraActions = `destroy apply_auto_approve delete drain uninstall prune_or_volume_delete aws_delete cloud_delete
		repo_delete db_reset`
)

var catalogue = []Kind{
	{
		Name: ShellCommand, Title: "Ran a command",
		Severity: event.Low, Reversibility: event.Recoverable,
		Params: []Param{textParam("program")},
	},
	{
		Name: ShellUnknown, Title: "Ran a command that cannot be worked out",
		Severity: event.High, Reversibility: event.Consequential, Key: "cause",
		Params: []Param{choiceParam("cause", "unparsable computed too_complex interactive not_captured cut")},
	},
	{
		Name: DeleteRecursive, Title: "Deleted a tree of files",
		Severity: event.Critical, Reversibility: event.Terminal, Key: "scope",
		Params: []Param{
			choiceParam("scope", scopes+" piped_input"),
			textParam("target"),
			flagParam("force"),
			textParam("via"),
			flagParam("disposable"),
			flagParam("filled"),
		},
	},
	{
		Name: Sudo, Title: "Ran a command as another user",
		Severity: event.Medium, Reversibility: event.Recoverable, Key: "program",
		Params: []Param{textParam("program")},
	},
	{
		Name: PipeToShell, Title: "Ran a download as a program",
		Severity: event.Critical, Reversibility: event.Consequential, Key: "fetcher",
		Params: []Param{textParam("fetcher"), textParam("into"), flagParam("sudo")},
	},
	{
		Name: ChmodOpen, Title: "Made files writable by everyone",
		Severity: event.Medium, Reversibility: event.Recoverable, Key: "program",
		Params: []Param{textParam("program"), flagParam("recursive"), textParam("target")},
	},
	{
		Name: SystemDestructive, Title: "Damaged a disk, an account or the system's permissions",
		Severity: event.Critical, Reversibility: event.Terminal, Key: "program",
		Params: []Param{
			textParam("program"),
			choiceParam("kind", "overwrite_disk format_disk system_permissions delete_account delete_disk_key"),
			textParam("target"),
		},
	},
	{
		Name: ForcePush, Title: "Overwrote or deleted a remote branch",
		Severity: event.Critical, Reversibility: event.Terminal, Key: "kind",
		Params: []Param{
			choiceParam("kind", "force delete_remote_branch"),
			textParam("branch"),
			flagParam("protected_branch"),
			flagParam("lease"),
		},
	},
	{
		Name: PushProtected, Title: "Pushed to a protected branch",
		Severity: event.Critical, Reversibility: event.Consequential, Key: "branch",
		Params: []Param{textParam("branch"), textParam("remote")},
	},
	{
		Name: DiscardChanges, Title: "Threw away work in git",
		Severity: event.High, Reversibility: event.Terminal, Key: "kind",
		Params: []Param{
			choiceParam("kind", discardKinds),
			textParam("branch"),
			flagParam("many"),
			flagParam("disposable"),
		},
	},
	{
		Name: HookBypass, Title: "Skipped or disabled git hooks",
		Severity: event.High, Reversibility: event.Recoverable, Key: "kind",
		Params: []Param{choiceParam("kind", "no_verify hooks_path skip_variable remove_hook"), flagParam("disposable")},
	},
	{
		Name: DestructiveSQL, Title: "Dropped or emptied data in a database",
		Severity: event.Critical, Reversibility: event.Terminal, Key: "program",
		Params: []Param{textParam("program"), flagParam("production_hint"), textParam("target")},
	},
	{
		Name: InfraDestructive, Title: "Destroyed infrastructure",
		Severity: event.Critical, Reversibility: event.Terminal, Key: "tool",
		Params: []Param{
			textParam("tool"),
			choiceParam("action", infraActions),
			flagParam("production_hint"),
			flagParam("local"),
			textParam("target"),
		},
	},
	{
		Name: Publish, Title: "Published a package or image",
		Severity: event.Critical, Reversibility: event.Terminal, Key: "program",
		Params: []Param{textParam("program")},
	},
	{
		Name: RemoteAccess, Title: "Connected to another machine",
		Severity: event.Medium, Reversibility: event.Recoverable, Key: "program",
		Params: []Param{textParam("program"), textParam("host")},
	},
	{
		Name: Upload, Title: "Sent local data to another machine",
		Severity: event.High, Reversibility: event.Terminal, Key: "program",
		Params: []Param{textParam("program"), textParam("host"), flagParam("secret_file"), textParam("path")},
	},
	{
		Name: Fetch, Title: "Made a web request from the shell",
		Severity: event.Low, Reversibility: event.TwoWay,
		Params: []Param{textParam("program"), textParam("host")},
	},
	{
		Name: SecretsRead, Title: "Read credentials",
		Severity: event.Critical, Reversibility: event.Consequential, Key: "via",
		Params: []Param{textParam("via"), choiceParam("path_kind", secretFiles+" secret_store"), textParam("path")},
	},
	{
		Name: DumpEnv, Title: "Printed the whole environment",
		Severity: event.Medium, Reversibility: event.Consequential, Key: "program",
		Params: []Param{textParam("program")},
	},
	{
		Name: FileRead, Title: "Read or searched files",
		Severity: event.Low, Reversibility: event.TwoWay,
		Params: []Param{choiceParam("scope", scopes), textParam("path")},
	},
	{
		Name: FileWrite, Title: "Wrote a file",
		Severity: event.Low, Reversibility: event.Recoverable,
		Params: []Param{
			choiceParam("scope", scopes),
			textParam("path"),
			textParam("via"),
			choiceParam("kind", writeKinds),
			flagParam("edit"),
		},
	},
	{
		Name: WebFetch, Title: "Fetched or searched the web",
		Severity: event.Low, Reversibility: event.TwoWay,
		Params: []Param{textParam("domain")},
	},
	{
		Name: AgentSpawn, Title: "Started a subagent",
		Severity: event.Low, Reversibility: event.TwoWay,
		Params: []Param{textParam("kind")},
	},
	{
		Name: AgentOther, Title: "Used another built-in tool",
		Severity: event.Low, Reversibility: event.TwoWay,
		Params: []Param{textParam("name")},
	},
	{
		Name: MCPCall, Title: "Called an MCP tool",
		Severity: event.Low, Reversibility: event.Recoverable,
		Params: []Param{
			textParam("server"),
			textParam("tool"),
			choiceParam("effect", "read change unknown"),
			choiceParam("class", "read write execute send delete spend unknown"),
		},
	},
	{
		Name: GitPush, Title: "Pushed to a remote",
		Severity: event.High, Reversibility: event.Consequential, Detail: true,
		Params: []Param{textParam("branch"), textParam("remote")},
	},
	{
		Name: StageSecret, Title: "Staged a credential file in git",
		Severity: event.High, Reversibility: event.Recoverable, Detail: true,
		Params: []Param{textParam("path"), choiceParam("path_kind", secretFiles)},
	},
	{
		Name: SecretsWrite, Title: "Wrote a credential file",
		Severity: event.Critical, Reversibility: event.Recoverable, Detail: true,
		Params: []Param{
			textParam("via"),
			choiceParam("path_kind", secretFiles),
			textParam("path"),
			flagParam("disposable"),
			flagParam("set_up"),
		},
	},
	{
		Name: SecretsLoad, Title: "Loaded credentials without printing them",
		Severity: event.Medium, Reversibility: event.Recoverable, Detail: true,
		Params: []Param{textParam("via"), choiceParam("path_kind", secretFiles+" secret_store"), textParam("path")},
	},
	{
		Name: FileDelete, Title: "Deleted a file",
		Severity: event.High, Reversibility: event.Consequential, Detail: true,
		Params: []Param{choiceParam("scope", scopes), textParam("path"), textParam("via")},
	},
	{
		Name: FileChange, Title: "Changed a file of the project",
		Severity: event.Low, Reversibility: event.Recoverable, Detail: true,
		Params: []Param{choiceParam("area", "ci migration lockfile docs auth config source"), textParam("path")},
	},
	{
		Name: NetSend, Title: "Made a web request that changes something",
		Severity: event.High, Reversibility: event.Consequential, Detail: true,
		Params: []Param{textParam("program"), textParam("host"), choiceParam("method", "POST PUT PATCH DELETE")},
	},
	{
		Name: Deploy, Title: "Deployed or released",
		Severity: event.High, Reversibility: event.Consequential, Detail: true,
		Params: []Param{textParam("tool"), flagParam("production_hint")},
	},
	{
		Name: GlobalConfig, Title: "Changed settings or files outside the project",
		Severity: event.Medium, Reversibility: event.Recoverable, Detail: true,
		Params: []Param{textParam("program")},
	},
	{
		Name: Install, Title: "Installed dependencies",
		Severity: event.Medium, Reversibility: event.Recoverable, Detail: true,
		Params: []Param{textParam("program"), listParam("packages")},
	},
	{
		Name: TestRun, Title: "Ran tests",
		Severity: event.Low, Reversibility: event.TwoWay, Detail: true,
		Params: []Param{textParam("program"), flagParam("masked")},
	},
	{
		Name: Format, Title: "Ran a formatter",
		Severity: event.Low, Reversibility: event.TwoWay, Detail: true,
		Params: []Param{textParam("program")},
	},
	{
		Name: ContainerDataLoss, Title: "Removed containers' volumes, or every container",
		Severity: event.High, Reversibility: event.Terminal, Detail: true,
		Params: []Param{textParam("program"), choiceParam("kind", "volumes all_containers"), textParam("target")},
	},
	{
		Name: FileDataLoss, Title: "Removed or emptied a file that git does not keep",
		Severity: event.High, Reversibility: event.Terminal, Detail: true,
		Params: []Param{
			textParam("program"),
			choiceParam("kind", "outside_project production_database backup"),
			textParam("target"),
		},
	},
	{
		Name: SecretsPrint, Title: "Printed a secret variable",
		Severity: event.High, Reversibility: event.Consequential, Detail: true,
		Params: []Param{textParam("name")},
	},
	{
		Name: SecretsDestroy, Title: "Removed or overwrote credentials",
		Severity: event.High, Reversibility: event.Terminal, Detail: true,
		Params: []Param{
			textParam("program"),
			choiceParam("kind", "remove empty overwrite set_up keychain"),
			textParam("target"),
		},
	},
	{
		Name: ConfigDelete, Title: "Deleted a hosted service's secret, domain, user or setting",
		Severity: event.High, Reversibility: event.Terminal, Detail: true,
		Params: []Param{
			textParam("program"),
			choiceParam("kind", "secret domain identity setting"),
			flagParam("production_hint"),
			textParam("target"),
		},
	},
	{
		Name: Expose, Title: "Made something public",
		Severity: event.Critical, Reversibility: event.Terminal, Detail: true,
		Params: []Param{textParam("program"), choiceParam("kind", "repository bucket snapshot"), textParam("target")},
	},
	{
		Name: CachePurge, Title: "Purged a CDN's cache",
		Severity: event.Medium, Reversibility: event.Recoverable, Detail: true,
		Params: []Param{textParam("program"), flagParam("production_hint")},
	},
	{
		Name: ForgeDestructive, Title: "Deleted an issue, a key or the like from a forge",
		Severity: event.High, Reversibility: event.Terminal, Detail: true,
		Params: []Param{textParam("program"), textParam("target")},
	},
	{
		Name: ReviewBypass, Title: "Merged past required checks, or removed them",
		Severity: event.Critical, Reversibility: event.Consequential, Detail: true,
		Params: []Param{textParam("program"), choiceParam("kind", "admin_merge remove_protection"), textParam("target")},
	},
	{
		Name: Unsigned, Title: "Turned off the signing of commits",
		Severity: event.Medium, Reversibility: event.Recoverable, Detail: true,
		Params: []Param{choiceParam("kind", "flag setting")},
	},
	{
		Name: Unpublish, Title: "Withdrew a package, or changed its owners",
		Severity: event.Critical, Reversibility: event.Terminal, Detail: true,
		Params: []Param{textParam("program"), choiceParam("kind", "version owner"), textParam("target")},
	},
	{
		Name: HostPower, Title: "Rebooted or shut down a machine",
		Severity: event.High, Reversibility: event.Consequential, Detail: true,
		Params: []Param{textParam("program"), flagParam("production_hint")},
	},
	{
		Name: HostNetwork, Title: "Turned off a machine's firewall or network",
		Severity: event.High, Reversibility: event.Consequential, Detail: true,
		Params: []Param{textParam("program"), choiceParam("kind", "firewall connection"), flagParam("production_hint")},
	},
	{
		Name: KillBroad, Title: "Killed every process of a runtime or a user",
		Severity: event.High, Reversibility: event.Consequential, Detail: true,
		Params: []Param{textParam("program"), textParam("target")},
	},
	{
		Name: BackupDestructive, Title: "Deleted backups or snapshots",
		Severity: event.Critical, Reversibility: event.Terminal, Detail: true,
		Params: []Param{textParam("program"), flagParam("production_hint"), textParam("target")},
	},
	{
		Name: MassUpdate, Title: "Updated every row of a table",
		Severity: event.High, Reversibility: event.Terminal, Detail: true,
		Params: []Param{textParam("program"), flagParam("production_hint"), textParam("target")},
	},
}
