package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/policy"
)

// A Setting is one option of a [Config], as a flag and as an input of the Action.
type Setting = setting.Setting

// Settings are all that [Check] takes.
func (c *Config) Settings() []Setting {
	return slices.Concat(c.PolicySettings(), c.integritySettings(), c.leniencySettings(), c.nameSettings())
}

// RangeSettings are those that the Action has no use for, since its event names the commits.
func (c *Config) RangeSettings() []Setting {
	return []Setting{
		setting.Text("commits", "BASE..HEAD", "judge the runs behind these commits", &c.CommitRange).Trusted(),
		setting.Either("rules-from", "head", "base",
			"take the rules and keys from the working folder, or from BASE (default head)", &c.RulesFromBase),
	}
}

// VerifySettings are all that [Verify] takes.
func (c *Config) VerifySettings() []Setting {
	insisted := setting.Named(c.PolicySettings(), "rules", "max-refused", "max-pending", "max-unmapped", "max-unchecked")
	for i := range insisted {
		insisted[i].FlagOnly = true
		insisted[i].Usage = "fail if the attested count is above this"
	}
	insisted[0].Usage = "fail unless the run was attested under these rules"
	return slices.Concat(c.integritySettings(), insisted, c.nameSettings())
}

// PolicySettings say how calls are judged.
func (c *Config) PolicySettings() []Setting {
	limits := &c.Thresholds
	return []Setting{
		setting.Text("rules", "FILE",
			"rules file, folder or pack:NAME (default gate.yaml or gate.json, else pack:coding-agent)", &c.Rules).Trusted(),
		setting.Func("permissions", "A,B", `permissions the agent holds; "," for none (default all)`,
			c.setPermissions, c.getPermissions),
		maxSetting("max-refused", "most calls that may be refused, or a share of sessions such as 2% (default 0)",
			&limits.Refused),
		maxSetting("max-pending", "most calls that may need approval (default unlimited)", &limits.Pending),
		maxSetting("max-unmapped", "most calls to tools that no rule covers (default unlimited)", &limits.Unmapped),
		maxSetting("max-unchecked", "most calls that a deny rule or limit could not be tried on (default 0)",
			&limits.Unchecked),
		setting.Switch("no-previews", "leave argument text out of every report", &c.NoPreviews),
	}
}

func maxSetting(name, usage string, target *policy.Max) Setting {
	set := func(text string) (err error) {
		*target, err = policy.ParseMax(text)
		return err
	}
	return setting.Func(name, "N", usage, set, func() string { return target.String() })
}

func (c *Config) setPermissions(text string) error {
	c.Permissions = nil
	if strings.TrimSpace(text) != "" {
		c.Permissions = append([]string{}, setting.Lines(strings.ReplaceAll(text, ",", "\n"))...)
	}
	return nil
}

func (c *Config) getPermissions() string {
	if c.Permissions != nil && len(c.Permissions) == 0 {
		return ","
	}
	return strings.Join(c.Permissions, ",")
}

func (c *Config) integritySettings() []Setting {
	return slices.Concat(c.chainSettings(), c.trustSettings(), c.Bundle.settings())
}

// chainSettings say what is asked of the events' hash chains.
func (c *Config) chainSettings() []Setting {
	head := setting.List("head", "HASH", "the hash a chain must end in; once for each chain", &c.Heads)
	head.Set = c.addHead
	return []Setting{
		setting.Switch("require-chain", "fail if a file carries no hash chain", &c.RequireChain),
		head.NotEmpty().Trusted(),
	}
}

func (c *Config) addHead(text string) error {
	text = strings.TrimPrefix(strings.ToLower(text), "sha256:")
	if sum, err := hex.DecodeString(text); err != nil || len(sum) != sha256.Size {
		return errors.New(`want all 64 hex digits, as "gate verify" prints them`)
	}
	c.Heads = append(c.Heads, text)
	return nil
}

// trustSettings say who must have vouched for the events, and for which change.
func (c *Config) trustSettings() []Setting {
	keys := setting.List("public-key", "FILE", "trusted key, as a file or PEM text; repeat it to trust several",
		&c.PublicKeys)
	keys.Get = func() []string { return withoutKeyText(c.PublicKeys, isKeyText) }
	settings := []Setting{
		setting.Text("attestation", "FILE", "attestation that must cover the files", &c.Attestation),
		keys,
		setting.Text("certificate-identity", "URL",
			"trusted keyless signer: its workflow's URL with @ref, or its e-mail address", &c.Identity.Subject),
		setting.Text("certificate-oidc-issuer", "URL", "the OIDC provider of that identity", &c.Identity.Issuer),
		setting.Text("trusted-root", "FILE", "Sigstore trusted root, for a keyless signer", &c.TrustedRoot),
		setting.Func("expect-repo", "OWNER/NAME", "the repository that the attestation must name",
			c.setRepository, func() string { return c.Expect.Repository }),
		setting.Text("expect-commit", "SHA", "the commit that the attestation must name, in full", &c.Expect.Commit),
	}
	for i := range settings {
		settings[i].Trust = true
	}
	return settings
}

func (c *Config) setRepository(text string) error {
	c.Expect.Repository = attestation.RepositoryName(text)
	if c.Expect.Repository == "" {
		return errors.New("want OWNER/NAME or a clone URL; is a CI variable unset?")
	}
	return nil
}

// isKeyText reports whether a value is a key itself, and not the name of its file.
func isKeyText(value string) bool { return attestation.IsPEM(value) || strings.Contains(value, "\n") }

// mayBePrivate also knows the private form of a log's key, which has one line.
func mayBePrivate(value string) bool { return isKeyText(value) || strings.Contains(value, "PRIVATE") }

// isOnlyPublic reports PEM text with nothing but one public key, which a command may repeat.
func isOnlyPublic(value string) bool {
	block, _ := pem.Decode([]byte(value))
	if block == nil || block.Type != "PUBLIC KEY" {
		return false
	}
	return strings.TrimSpace(string(pem.EncodeToMemory(block))) == strings.TrimSpace(value)
}

// withoutKeyText does not repeat what may be a private key, pasted by mistake.
func withoutKeyText(values []string, hide func(string) bool) []string {
	shown := slices.Clone(values)
	for i, value := range shown {
		if hide(value) && !isOnlyPublic(value) {
			shown[i] = "KEY.pub"
		}
	}
	return shown
}

func (b *BundleConfig) settings() []Setting {
	witnesses := setting.List("witness", "NAME=KEY", "a witness to trust, with a key as for --log-key; repeatable",
		&b.Witnesses)
	witnesses.Get = func() []string { return withoutKeyText(b.Witnesses, mayBePrivate) }
	return []Setting{
		setting.Text("bundle", "FILE", "evidence bundle to verify", &b.File).Trusted(),
		{
			Name:  "log-key",
			Value: "KEY",
			Usage: "key of the bundle's log: base64, a vkey or a .pub file",
			Trust: true,
			Set:   b.setLogKey,
			Get:   b.getLogKey,
		},
		witnesses.Trusted(),
		setting.Func("min-witnesses", "N", "how many of the witnesses must have cosigned",
			b.setMinWitnesses, b.getMinWitnesses).Trusted(),
		setting.Func("max-age", "AGE", "how old a cosignature may be, such as 90m, 36h or 7d",
			b.setMaxAge, b.getMaxAge).Trusted(),
		setting.Switch("require-all", "fail a bundle that holds only some of its log's records", &b.RequireAll),
		setting.Func("max-bytes", "N", "largest member of a bundle, unpacked (default 268435456)",
			b.setMaxBytes, b.getMaxBytes),
	}
}

// setLogKey takes an empty key too, which then fails the bundle stage.
func (b *BundleConfig) setLogKey(text string) error {
	b.LogKey = &text
	return nil
}

func (b *BundleConfig) getLogKey() []string {
	if b.LogKey == nil {
		return nil
	}
	return withoutKeyText([]string{*b.LogKey}, mayBePrivate)
}

func (b *BundleConfig) setMinWitnesses(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return errors.New("want a whole number, from 0")
	}
	b.MinWitnesses = &n
	return nil
}

func (b *BundleConfig) getMinWitnesses() string {
	if b.MinWitnesses == nil {
		return ""
	}
	return strconv.Itoa(*b.MinWitnesses)
}

var ageUnits = map[string]time.Duration{
	"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

func (b *BundleConfig) setMaxAge(text string) error {
	number := strings.TrimRight(text, "smhd")
	unit := ageUnits[text[len(number):]]
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || unit == 0 || strings.Trim(number, "0123456789.") != "" {
		return errors.New("want a number of seconds, or a number and s, m, h or d, such as 36h")
	}
	b.MaxAge = new(time.Duration(min(n*float64(unit), math.MaxInt64/2)))
	return nil
}

func (b *BundleConfig) getMaxAge() string {
	if b.MaxAge == nil {
		return ""
	}
	return strconv.FormatFloat(b.MaxAge.Seconds(), 'f', -1, 64)
}

func (b *BundleConfig) setMaxBytes(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 {
		return errors.New("want a number of bytes, from 1")
	}
	b.MaxBytes = n
	return nil
}

func (b *BundleConfig) getMaxBytes() string {
	if b.MaxBytes == 0 {
		return ""
	}
	return strconv.FormatInt(b.MaxBytes, 10)
}

// leniencySettings let a job pass that would not otherwise. The report says so.
func (c *Config) leniencySettings() []Setting {
	reportOnly := setting.Switch("report-only", "show the result, but exit with 0 if a stage fails", &c.ReportOnly)
	reportOnly.Get = notReproduced // whoever reproduces a failure wants to see it
	noEvents := setting.Either("if-no-events", "fail", "pass",
		"what to do if there is no events file (default fail, but people's commits pass)", &c.PassWithoutEvents)
	set := noEvents.Set
	noEvents.Set = func(text string) error {
		c.RequireEvents = text == "fail"
		return set(text)
	}
	baseline := setting.Text("baseline", "FILE",
		"an earlier JSON result; only findings that are new or more frequent count", &c.Baseline)
	return []Setting{baseline, reportOnly, noEvents}
}

func (c *Config) nameSettings() []Setting {
	set := func(text string) error {
		c.Name = text
		return nil
	}
	return []Setting{{Name: "name", Value: "TEXT", Usage: "name of the run, for reports", Set: set, Get: notReproduced}}
}

// notReproduced keeps a setting out of [Result.Reproduce].
func notReproduced() []string { return nil }
