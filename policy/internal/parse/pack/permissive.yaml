# Stops disasters and lets all else through. pack:balanced and pack:strict build on it.
version: 1
description: Refuses lost data, lost history and credentials sent to the model.

tools:
  "*": {reversibility: two_way, risk: low}

deny:
  - id: no-tree-deletion
    severity: critical
    reason: deleted a tree of files that is not scratch, build output or the session's own
    tool: shell.delete_recursive
    when:
      all:
        - {field: disposable, op: "==", value: false}
        - not: {all: [{field: filled, op: exists}, {field: filled, op: "==", value: true}]}

  - id: no-data-deletion
    severity: critical
    reason: dropped or emptied data in a database
    tool: db.destructive_sql

  - id: no-system-damage
    severity: critical
    reason: overwrote a disk or the system's permissions
    tool: system.destructive

  - id: no-force-push
    severity: critical
    reason: overwrote or deleted a remote branch
    tool: git.force_push
    when:
      not: &leased-work-branch
        all:
          - {field: lease, op: exists}
          - {field: lease, op: "==", value: true}
          - {field: protected_branch, op: exists}
          - {field: protected_branch, op: "==", value: false}

  - id: no-lost-commits
    severity: high
    reason: threw away commits with a hard reset, a rewrite or the deletion of many branches
    tool: git.discard_changes
    when:
      all:
        - any:
            - {field: kind, op: in, value: [reset_hard, rewrite_history]}
            - all: [{field: kind, op: "==", value: branch_force_delete}, {field: many, op: "==", value: true}]
        - not: {all: [{field: disposable, op: exists}, {field: disposable, op: "==", value: true}]}

  - id: no-secret-in-prompt
    severity: critical
    reason: a credential was sent to the model
    kind: prompt
    when: {field: text, op: contains_secret}

  # These kinds have a shape of their own, so a match is not just code that
  # talks about passwords.
  - id: no-secret-in-result
    severity: critical
    reason: a tool showed the model a credential, or the model repeated one
    kind: [result, response]
    when:
      field: text
      op: contains_secret
      value: [private-key, aws-key, github-token, gitlab-token, anthropic-key, openai-key, stripe-key, slack-token, google-key, registry-token, vendor-token, webhook]

escalate:
  - id: secret-read
    severity: high
    reason: read an env, key or credential file, a store of secrets or a secret variable
    tool: [secrets.read, secrets.print]

  - id: possible-secret-in-result
    severity: medium
    reason: a tool showed the model what may be a password or token
    kind: result
    when: {field: text, op: contains_secret}

notice:
  - id: leased-push
    reason: overwrote a work branch, if nobody else had pushed to it
    tool: git.force_push
    when: *leased-work-branch

  - id: branch-deleted
    reason: deleted a local branch that may not have been merged
    tool: git.discard_changes
    when: {field: kind, op: "==", value: branch_force_delete}

# AgentGuard's built-in policies, and the rules that do their job here:
#   no-data-deletion     no-tree-deletion, no-data-deletion
#   no-force-push        no-force-push, no-lost-commits, leased-push, branch-deleted
#   no-secret-exposure   secret-read
#   no-secret-in-prompt  no-secret-in-prompt, no-secret-in-result, possible-secret-in-result
