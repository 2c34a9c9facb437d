package action

import (
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/tools"
)

// An Operand is one text that a file or web tool is given, for rules that search
// raw text and know just one agent's names for tools and arguments. It has four fields:
//
//   - Use is a [Use], and Role a [Role].
//   - Text is as the call has it. In a call that was read from a ledger it may be or hold a marker.
//   - Lost means that the record lacks it.
type Operand = effect.Operand

// A Use is what a file or web tool does, whichever agent's it is.
type Use = effect.Use

// The uses. Deleting a file or moving it away both writes and edits it.
const (
	ReadsFile     = effect.ReadsFile
	WritesFile    = effect.WritesFile // creates or replaces it
	EditsFile     = effect.EditsFile
	FindsFiles    = effect.FindsFiles // by their names
	SearchesFiles = effect.SearchesFiles
	ListsFolder   = effect.ListsFolder
	FetchesPage   = effect.FetchesPage
)

// A Role is what an operand is to its tool.
type Role = effect.Role

// The roles.
const (
	AnyRole      = effect.AnyRole      // of an operand that is lost, and may have had any
	Path         = effect.Path         // as written
	RelativePath = effect.RelativePath // the same from the project's folder, if that is another text
	Pattern      = effect.Pattern      // what is looked for
	URL          = effect.URL
	Content      = effect.Content // of a file that is written
	OldText      = effect.OldText // of an edit
	NewText      = effect.NewText
)

// Operands returns those of a file or web tool's call, or of a patch that a
// shell tool hands to apply_patch. It is safe for concurrent use.
func Operands(c Call) []Operand { return tools.Operands(c.forTools()) }

// ToolsFor returns the names of the tools that may have a use. In those of MCP tools, * stands for the server.
func ToolsFor(use Use) []string { return tools.NamesFor(use) }
