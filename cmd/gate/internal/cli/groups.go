package cli

import "github.com/spf13/cobra"

// The groups in which help lists the commands.
const (
	GroupStart    = "start"
	GroupRuns     = "runs"
	GroupRecord   = "record"
	GroupEvidence = "evidence"
	GroupCalled   = "called"
)

// Groups gives them in order, with what a newcomer needs first.
func Groups() []*cobra.Group {
	return []*cobra.Group{
		{ID: GroupStart, Title: "Start here:"},
		{ID: GroupRuns, Title: "Rules and runs:"},
		{ID: GroupRecord, Title: "Recording and guarding:"},
		{ID: GroupEvidence, Title: "Evidence:"},
		{ID: GroupCalled, Title: "Run by other programs:"},
	}
}
