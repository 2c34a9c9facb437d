package view

import (
	"slices"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// Record says what a run rests on: its files, their chains, and the rules that judged it.
func Record(run *history.Run) []document.Section {
	checked := run.Checked()
	own := run.Files()
	isOwn := func(file string) bool { return slices.Contains(own, file) }
	inputs := slices.DeleteFunc(slices.Clone(checked.Inputs), func(i trace.Input) bool { return !isOwn(i.File) })
	chains := slices.DeleteFunc(slices.Clone(checked.Chains), func(c chain.Chain) bool {
		return !slices.ContainsFunc(c.Files, isOwn)
	})
	return []document.Section{
		document.Table("Files", inputs, maxRows, inputRow,
			document.Left("Format"), document.Right("Records"), document.Left("Chained"), document.Left("File")),
		document.Table("Chains", chains, maxRows, chainRow,
			document.Right("Files"), document.Right("Records"), document.Left("Head")),
		document.Table("Rules", checked.Rules, maxRows, rulesRow, document.Left("Name"), document.Left("SHA-256")),
	}
}

func inputRow(input trace.Input) []document.Cell {
	chained := redact.Const("no")
	if input.Chained {
		chained = redact.Const("yes")
	}
	return []document.Cell{
		document.Textf("%s", input.Format), document.Number(input.Records), document.Text(chained),
		document.Code(redact.String(input.File)),
	}
}

func chainRow(c chain.Chain) []document.Cell {
	return []document.Cell{document.Number(len(c.Files)), document.Number(c.Length), document.Code(redact.String(c.Head))}
}

func rulesRow(source policy.Source) []document.Cell {
	return []document.Cell{document.Code(redact.String(source.Name)), document.Code(redact.String(source.SHA256))}
}
