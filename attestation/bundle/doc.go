// Package bundle makes and verifies evidence bundles, in agentdryrun's format.
//
// A bundle is a zip with the records of an append-only log, a proof of each, a
// checkpoint that the log signed, and cosignatures of witnesses. Start with
// [Verify], which needs no network. A [Log] makes bundles from ledgers.
//
// Success means that the pinned key signed these records, that the pinned
// witnesses saw no other history, and that the recorded approvals were enough.
// It does not show that everything was recorded, or that the people named are
// the ones who approved.
//
// # What fails a bundle
//
// agentdryrun's own verifier does not object to the cases after a †. It also counts
// approvals only before some kinds of execution, where Verify counts them before any.
//
//   - A member is absent, or has not the digest that the manifest lists.
//   - The pinned key did not sign the checkpoint, or the manifest names another key, origin or size.
//   - A record's proof does not lead to the checkpoint. It is repeated or out of order, is not
//     canonical JSON, or has another number, tenant or predecessor.
//   - Records are missing although the scope is "all" or all were required; † none is left.
//   - The log did not sign a witnessed checkpoint, or that is no proven prefix of the main
//     tree; † it is of another origin.
//   - Too few witnesses count; † two names have one key, or one has the log's; † under a
//     greatest age, a cosignature is dated over five minutes ahead.
//   - A policy has not its stated hash; † no applied change of its own activated it, unless
//     the log was set up with it (its "via" is "provision").
//   - A change was applied without its quorum; † its approvals came too late, it was rejected
//     or never proposed, or it states a lower quorum than the log was set up with.
//   - An approval is repeated, by the proposing agent, or from outside the policy's groups;
//     † the proposal asks for fewer than the policy demands.
//   - An action ran that was never proposed, was denied, or lacked approvals; † it was approved
//     or run before its proposal, was rejected, had expired or had run already.
//
// The manifest's scope is not signed, so only the number of proven records makes a bundle
// complete. In a partial one, a change or proposal that is not there is only a note. So is a
// cosignature that does not verify, which is then not counted.
//
// # The records that a Log writes
//
//	tenant.created    a new log: the key, and a quorum of 1
//	change.proposed, change.applied, policy.activated
//	                  the first rules and each change of them, in full, with secrets redacted
//	action.observed   a judged line: id, tool, agent, session, outcome, decision (allow, pending
//	                  or deny), approvals_required, approved_by, reasons, rules, also, notices,
//	                  waived, policy_hash, params_digest and line
//	ledger.event      any other line: the same, with its kind and without a verdict
//	ledger.revised    a call that the same rules now judge more strictly; the old record stays
//	ledger.missing    a ledger that was left out, with its last line
//
// "line" is the ledger line's seq, hash and prev. "params_digest" is the SHA-256 of the redacted
// arguments as canonical JSON. A line that holds an unredacted secret is rejected, so that no
// secret stands behind a digest.
//
// # In gate's JSON result
//
// "bundle" has origin, size, root, signer, records_verified, complete, witnesses, witnessed_up_to,
// observed, actions, changes and covers_events. Problems and notes are in "stages.bundle".
//
// # Limits
//
// A bundle may have 64 members, 1 MiB in manifest.json and in checkpoints.json, 8 MiB in a line of
// records.jsonl, and a million tools and groups in all policies and approvals. Members are streamed,
// and never written to disk. Checking stops after 100 problems. A Log writes no record over 2 MiB.
package bundle
