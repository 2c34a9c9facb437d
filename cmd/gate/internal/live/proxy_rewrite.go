package live

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/policy/routing"
)

// rewriteFlags are those of gate proxy that let it change requests.
type rewriteFlags struct {
	compacts                   bool
	compaction                 llm.Compaction
	routingFile, classifierURL string
}

func (f *rewriteFlags) addFlags(cmd *cobra.Command) {
	cli.AddSettings(cmd,
		setting.Switch("compaction", "shorten old tool output in long conversations", &f.compacts),
		cli.Amount("compaction-budget", "TOKENS", "compact only requests larger than this (default 60000)",
			&f.compaction.Budget, countUnits, "60000"),
		serverSetting("compaction-url", "an Ollama server that summarises what is still too long", &f.compaction.URL),
		setting.Text("compaction-model", "NAME", "the model that writes those summaries", &f.compaction.Model),
		setting.Text("routing-config", "FILE", "tiers of models, to choose one for each conversation", &f.routingFile),
		serverSetting("classifier-url", "the server that rates a prompt's difficulty, for those tiers", &f.classifierURL))
}

func serverSetting(name, usage string, target *string) setting.Setting {
	return setting.Setting{Name: name, Value: "URL", Usage: usage, Set: func(text string) error {
		*target = text
		_, err := routing.ParseAddress(text)
		return err
	}}
}

func (f *rewriteFlags) apply(config *llm.Config) error {
	switch {
	case !f.compacts && f.compaction != llm.Compaction{}:
		return cli.Usage("--compaction-budget, --compaction-url and --compaction-model need --compaction")
	case (f.compaction.URL == "") != (f.compaction.Model == ""):
		return cli.Usage("a summariser needs both --compaction-url and --compaction-model")
	case f.routingFile == "" && f.classifierURL != "":
		return cli.Usage("--classifier-url needs --routing-config")
	}
	if f.compacts {
		config.Compaction = &f.compaction
	}
	if f.routingFile == "" {
		return nil
	}
	data, err := os.ReadFile(f.routingFile)
	if err != nil {
		return err
	}
	config.Routing, err = routing.Parse(f.routingFile, data, f.classifierURL)
	if err == nil && !config.Routing.Enabled {
		cli.Stderr().Line(`gate proxy: nothing is routed, since %s does not say "enabled: true"`, f.routingFile)
	}
	return err
}
