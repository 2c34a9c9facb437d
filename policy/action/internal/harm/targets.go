package harm

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A syntax says which of some programs' flags take a value.
type syntax struct {
	programs string
	valued   string // flags whose value is no target
	naming   string // flags whose value is a target
	// isComplete means that a word after any other flag is a target. Otherwise it may be the flag's value.
	isComplete bool
}

var syntaxes = []syntax{
	{
		programs: Kubernetes,
		valued: `-n --namespace --context --kubeconfig --cluster --user --as -s --server --token -f --filename -k
			--kustomize -l --selector --field-selector --pod-selector --grace-period --timeout -o --output --raw`,
		isComplete: true,
	},
	{
		programs:   "helm",
		valued:     "-n --namespace --kube-context --kubeconfig --timeout --description --cascade",
		isComplete: true,
	},
	{
		programs:   "gcloud",
		valued:     "--project --zone --region --location --account --configuration --instance --cluster --format",
		isComplete: true,
	},
	{
		programs: "aws",
		valued:   "--profile --region --endpoint-url --include --exclude --output --query",
		naming:   "--name --names --bucket --cluster --queue-url --*-id --*-ids --*-name --*-identifier --*-arn",
	},
	{programs: "az", valued: "-g --resource-group --subscription -o --output --vault-name", naming: "-n --name --ids"},
	{programs: forges, valued: "-R --repo -o --org -e --env -a --app --owner -b --body -t --subject", isComplete: true},
	{programs: "heroku " + fly, valued: "-a --app -r --remote --confirm"},
	{programs: Containers, valued: "-t --time --timeout --filter --rmi", isComplete: true},
	{programs: Terraform + " gsutil bq s3cmd s5cmd mc azcopy b2", valued: "-var -var-file -state -backup"},
}

const (
	// switches take no value in any of the tools.
	switches = "-y --yes -f --force -q --quiet -r -R -rf -m --recursive --no-wait --no-interactive"
	// selecting flags pick targets that the command does not name.
	selecting           = "--all --filter"
	kubernetesSelecting = selecting + " -f --filename -k --kustomize -l --selector --field-selector --raw"
)

// Targets lists what a command is done to, given how many of its arguments its pattern took.
// The empty text stands for those that are not named, or cannot be told from a flag's value.
func Targets(program string, args []shell.Value, taken int) []string {
	var s syntax
	if i := slices.IndexFunc(syntaxes, func(s syntax) bool { return list.Has(s.programs, program) }); i >= 0 {
		s = syntaxes[i]
	}
	var targets []string
	flag := "" // the one whose value may come next
	for _, arg := range args[taken:] {
		word := arg.Text
		if !argv.IsFlag(word) {
			targets = s.add(targets, flag, word)
			flag = ""
			continue
		}
		name, value, isJoined := strings.Cut(word, "=")
		flag = name
		if isJoined && list.Matches(s.naming, name) {
			targets = append(targets, value)
		}
		if isJoined || word == "--" {
			flag = ""
		}
	}
	if len(targets) == 0 || selectsOthers(program, args, s) {
		targets = append(targets, "")
	}
	return targets
}

// add takes a word that is no flag, and the flag before it if there is one.
func (s syntax) add(targets []string, flag, word string) []string {
	switch {
	case list.Has(s.valued, flag):
		return targets
	case flag == "", s.isComplete, list.Has(switches, flag), list.Matches(s.naming, flag):
		return append(targets, word)
	case slices.Contains(targets, ""):
		return targets
	}
	return append(targets, "")
}

func selectsOthers(program string, args []shell.Value, s syntax) bool {
	o := argv.Parse(args, s.valued)
	if list.Has(Kubernetes, program) {
		return o.Has(kubernetesSelecting)
	}
	return o.Has(selecting)
}
