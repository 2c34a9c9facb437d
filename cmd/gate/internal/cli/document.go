package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/report"
	"github.com/agentgate/agentgate/gate/setting"
)

// DocumentFormat is the flag that chooses how a document is printed.
func DocumentFormat(format *string) setting.Setting {
	formats := append(document.Formats(), "html")
	help := "what to print: " + strings.Join(formats, ", ") + " (default text)"
	return OneOf("format", "F", help, func(chosen string) { *format = chosen }, formats...)
}

// PrintDocument writes to standard output, by default as text.
func PrintDocument(d *document.Document, format string) error {
	if format == "html" {
		return report.WriteDocument(os.Stdout, d)
	}
	return d.Write(os.Stdout, cmp.Or(format, "text"), WantsColour(os.Stdout))
}
