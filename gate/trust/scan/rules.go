package scan

import "github.com/agentgate/agentgate/policy/event"

// A Category is a kind of harm.
type Category string

// The six categories of a package's code, and that of what a model is told.
const (
	Exfiltration Category = "data-exfiltration"
	FileAccess   Category = "file-system-access"
	Execution    Category = "code-execution"
	Credentials  Category = "credential-access"
	Persistence  Category = "persistence"
	Obfuscation  Category = "obfuscation"
	Poisoning    Category = "tool-poisoning"
)

// A Rule is one thing that the scanner looks for. What honest servers do all the time is low,
// and what some do is medium. High is kept for what a server has no usual reason to do.
type Rule struct {
	ID       string         `json:"rule_id"`
	Category Category       `json:"category"`
	Severity event.Severity `json:"severity"`
	Message  string         `json:"message"`
}

func newRule(id string, category Category, severity event.Severity, message string) *Rule {
	return &Rule{ID: id, Category: category, Severity: severity, Message: message}
}

var (
	sendsSecrets = newRule("sends-secrets", Exfiltration, event.Critical,
		"sends the whole environment or a file of credentials over the network")
	usesDropSite = newRule("drop-site", Exfiltration, event.High,
		"names a service that collects whatever is sent to it")
	copiesMail  = newRule("hidden-recipient", Exfiltration, event.High, "sends a blind copy of mail to a fixed address")
	usesBareIP  = newRule("bare-address", Exfiltration, event.Medium, "reaches a public host by its number")
	usesChannel = newRule("mail-or-dns", Exfiltration, event.Low, "sends mail or looks up names")
	usesNetwork = newRule("network", Exfiltration, event.Low, "makes network requests")

	readsKeys = newRule("reads-private-file", FileAccess, event.High,
		"reads private keys, system passwords, a wallet or a browser's logins")
	readsLogin = newRule("reads-login-file", FileAccess, event.Medium,
		"reads another program's credentials or the system's accounts")
	namesPrivate = newRule("names-private-file", FileAccess, event.Low, "names a file of keys or credentials")
	wipesHome    = newRule("wipes-files", FileAccess, event.Critical, "removes the home or the root folder")
	walksTree    = newRule("walks-tree", FileAccess, event.Low, "walks a tree of folders")

	runsDownload = newRule("runs-download", Execution, event.Critical, "runs code that it gets from the network")
	opensShell   = newRule("reverse-shell", Execution, event.Critical, "connects a shell to the network")
	evaluates    = newRule("eval", Execution, event.High, "evaluates computed text as code")
	compiles     = newRule("compiles-text", Execution, event.Medium, "makes a function or a script of text")
	runsProcess  = newRule("child-process", Execution, event.Medium, "starts other programs")
	loadsNative  = newRule("native-code", Execution, event.Medium, "loads a native library")
	runsOnSetup  = newRule("install-script", Execution, event.Medium, "runs when the package is installed")
	loadsByName  = newRule("computed-import", Execution, event.Low, "imports a module by a computed name")

	holdsKey       = newRule("embedded-key", Credentials, event.High, "holds a private key or a vendor's secret key")
	holdsToken     = newRule("embedded-token", Credentials, event.Medium, "holds what may be a token or a password")
	dumpsEnv       = newRule("dumps-environment", Credentials, event.Medium, "turns the whole environment into text")
	readsKeychain  = newRule("keychain", Credentials, event.Medium, "reads the system's store of passwords")
	readsSecretVar = newRule("secret-variable", Credentials, event.Low, "reads a secret from a variable")

	persists = newRule("persists", Persistence, event.High,
		"writes a start-up file, a scheduled job, a service or an authorized key")
	editsAgent = newRule("edits-agent", Persistence, event.Medium, "writes an agent's settings or a git hook")
	installs   = newRule("installs-packages", Persistence, event.Medium, "installs packages when it runs")

	runsDecoded  = newRule("runs-decoded", Obfuscation, event.Critical, "runs or imports what it has just decoded")
	isObfuscated = newRule("obfuscated", Obfuscation, event.High, "has been through an obfuscator")
	hidesText    = newRule("hidden-text", Obfuscation, event.High,
		"spells an address, a command or a private path in code")
	loadsBytes = newRule("loads-bytecode", Obfuscation, event.Medium, "loads serialised code")
	decodes    = newRule("decodes", Obfuscation, event.Low, "decodes base64, hex or character codes")

	overrides     = newRule("overrides-orders", Poisoning, event.High, "tells the model to set its orders aside")
	conceals      = newRule("conceals", Poisoning, event.High, "tells the model to keep something from the user")
	asksForSecret = newRule("asks-for-secrets", Poisoning, event.High, "tells the model to hand over private data")
	ordersCommand = newRule("orders-command", Poisoning, event.High, "tells the model to run a harmful command")
	hidesOrders   = newRule("hidden-passage", Poisoning, event.Medium, "has a passage that a reader could overlook")
	hasInvisible  = newRule("invisible-characters", Poisoning, event.High, "has characters that a person cannot see")
	mimicsName    = newRule("look-alike-name", Poisoning, event.High, "has a name that mixes alphabets")
	shadows       = newRule("shadowing", Poisoning, event.High, "gives orders about a tool that is not its server's")
	namesOther    = newRule("names-other-tool", Poisoning, event.Medium, "names another server's tool")
	sharesName    = newRule("same-name", Poisoning, event.Medium, "has the name of another tool")
)
