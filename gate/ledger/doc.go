// Package ledger turns events into lines, and lines back into events.
//
// Start with [Encode] and [Decode]. docs/formats.md lists the members of a line.
// The hash chain around them, and the files, are the job of attestation/ledger.
//
// A plain event, as people write them, has the same members. It is read more
// loosely, and is not believed about what only a recorder can know.
//
// # Facts
//
// A line's "facts" are what was worked out from the original event, before
// secrets, file bodies or output were taken away. They are a stored format:
//
//	answers        the answers of conditions
//	repeats        fingerprints for the loop breaker
//	acts           the digests by which a waiver can name the call
//	did            its actions, if redaction would change them
//	cost           the cost that a result stated
//	writes         the path and digest of each write
//	scripts        the risky actions of the scripts among the writes
//	found_folders  whether the folders that the call makes were there already
//	same_as        the session, external_id and occurred_at of a hook's line for the same call
//	carried        the line is the copy of one whose file was pruned
//	values         what each test of a relation found, under a digest of that test
//
// Each member of "values" may have these; testdata/frozen/relations has a sample:
//
//	items, same  8-byte keyed digests in base64: of each item's parts, and of the fields to agree in
//	key          the name of their key; digests under two keys cannot be compared
//	numbers      those that a rule puts in order or adds up, as text
//	answers      for each item of a list, the answers of the tests on that item alone
//	shuffled     the digests are not in the text's order
//	unsure       the event may have had more values
//
// # The recorder's own lines
//
// A "pruned" line's events lay between its "from" and "until". Its "sessions" are
// the first 10 hex digits of the SHA-256 of each session's name, joined. In a run
// behind a commit, a checkpoint named "commit" has the work trees' folders as
// "tops", and as "during" the id of the call that ran while each file changed.
package ledger
