// Package history looks at runs as a whole: what one did, how two differ, and
// what a machine's agents have been doing.
//
// Start with [Load], then [Run.Receipt] or [Compare]. [List] finds the runs in
// some files, and [Find] chooses between a list and one run. [Watch] draws up the same
// receipt during a check, and [Scan] surveys the local history of coding agents.
// A [Source] makes an [Index], for searching many runs and opening them one by one.
//
// A run is a session, or a file whose events name none. Verdicts come from the
// gate's one judge. Events are chosen, paired and compared as they were recorded;
// only what is shown of them is redacted.
package history
