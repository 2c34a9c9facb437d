package gate

import (
	"slices"

	"github.com/agentgate/agentgate/gate/internal/files"
)

// CheckOutput fails if writing the file name would destroy something that the
// run read: events, rules, keys, the attestation or the bundle. Files in kept
// count too.
func (r *Result) CheckOutput(name string, kept ...string) error {
	read := slices.Concat(r.named, kept)
	for _, input := range r.Inputs {
		read = append(read, input.File)
	}
	for _, source := range r.Rules {
		read = append(read, source.Name)
	}
	if r.Attested != nil {
		read = append(read, r.Attested.File)
	}
	read = append(read, r.bundleFile)
	return files.CheckDistinct(name, read...)
}

// namedFiles are the settings that may name a file, whether or not it can be used.
func (c *Config) namedFiles() []string {
	names := append([]string{c.Rules, c.Attestation, c.TrustedRoot, c.Baseline}, c.PublicKeys...)
	if c.Bundle.LogKey != nil {
		names = append(names, *c.Bundle.LogKey)
	}
	return names
}
