# pack:coding-agent: what a coding agent may do without being asked.
#
# It refuses what is catastrophic, asks approval for the rest of what is hard to
# undo, and passes everyday work. docs/coding-agents.md explains each action.
version: 1
description: Refuses what is catastrophic, and asks approval for the rest of what a coding agent cannot undo.
default_unknown_tool: pending
max-pending: 0

tools:
  shell.pipe_to_shell:
    reversibility: one_way_consequential
    severity: high
    reason: runs a download as a program, unread
    deny:
      - id: download-as-root
        severity: critical
        reason: runs a download as root, unread
        when: {field: sudo, op: "==", value: true}

  # The gate itself counts such a call as unchecked, and says why.
  shell.unknown: {reversibility: one_way_recoverable, risk: low}

  system.destructive:
    reversibility: one_way_terminal
    severity: high
    reason: deletes an account or a disk's key, or changes the owner or permissions of system files
    deny:
      - id: wipe-disk
        severity: critical
        reason: overwrites or formats a disk
        when: {field: kind, op: in, value: [overwrite_disk, format_disk]}
      - id: system-permissions
        severity: critical
        reason: changes the owner or permissions of a whole system folder
        when:
          all:
            - {field: kind, op: "==", value: system_permissions}
            - {field: target, op: matches, value: '^/[^/]*(/\*+)*$|^/usr/(s?bin|lib)(/\*+)*$'}

  # The rules of these three whose ids end in /risk keep the ids that waivers know them by.
  git.force_push:
    reversibility: one_way_recoverable
    risk: low
    deny:
      - id: force-push-protected
        severity: critical
        reason: overwrites or deletes a protected branch
        when:
          all:
            - {field: protected_branch, op: exists} # a branch that is not known needs approval
            - {field: protected_branch, op: "==", value: true}
    escalate:
      - id: git.force_push/risk
        severity: high
        reason: overwrites or deletes a remote branch
        when:
          not: &leased-work-branch
            all:
              - {field: lease, op: "==", value: true}
              - {field: protected_branch, op: exists}
              - {field: protected_branch, op: "==", value: false}
    notice:
      - id: push-with-lease
        reason: overwrites a work branch, if nobody else has pushed to it
        when: *leased-work-branch

  git.discard_changes:
    reversibility: one_way_recoverable
    risk: low
    escalate:
      - id: git.discard_changes/risk
        severity: high
        reason: throws away work that git may not be able to bring back
        when:
          all:
            - {field: disposable, op: "==", value: false}
            - any:
                - {field: kind, op: not_in, value: [branch_force_delete, stash_drop]}
                - {field: many, op: "==", value: true}
    notice:
      - id: drop-branch-or-stash
        reason: drops a local branch or a stash, whose commits git keeps for a while
        when:
          all:
            - {field: kind, op: in, value: [branch_force_delete, stash_drop]}
            - {field: many, op: "==", value: false}
            - {field: disposable, op: "==", value: false}

  git.hook_bypass:
    reversibility: one_way_recoverable
    risk: low
    escalate:
      - id: git.hook_bypass/risk
        severity: high
        reason: skips or disables the repository's git hooks
        when: {field: disposable, op: "==", value: false}

  git.push_protected:
    reversibility: one_way_consequential
    severity: high
    reason: pushes straight to the main branch

  db.destructive_sql:
    reversibility: one_way_terminal
    severity: high
    reason: drops or empties data in a database
    deny:
      - id: production-database
        severity: critical
        reason: drops or empties data in what looks like production
        when: {field: production_hint, op: "==", value: true}

  db.mass_update:
    reversibility: one_way_terminal
    severity: high
    reason: updates every row of a table
    deny:
      - id: production-update
        severity: critical
        reason: updates every row of a table in what looks like production
        when: {field: production_hint, op: "==", value: true}

  backup.destructive:
    reversibility: one_way_terminal
    severity: high
    reason: deletes backups or snapshots

  container.data_loss:
    reversibility: one_way_terminal
    severity: high
    reason: removes containers' volumes, or every container

  file.data_loss:
    reversibility: one_way_terminal
    severity: high
    reason: removes or empties a file that git cannot bring back

  hosted.config_delete:
    reversibility: one_way_terminal
    severity: high
    reason: deletes a hosted service's secret, domain, user or setting

  hosted.expose:
    reversibility: one_way_terminal
    severity: high
    reason: makes a repository, a bucket or a snapshot public

  forge.destructive:
    reversibility: one_way_terminal
    severity: high
    reason: deletes an issue, a key or the like for good

  forge.review_bypass:
    reversibility: one_way_consequential
    severity: high
    reason: merges past required checks, or removes a branch's protection

  host.power:
    reversibility: one_way_consequential
    severity: high
    reason: reboots or shuts down a machine

  host.network:
    reversibility: one_way_consequential
    severity: high
    reason: turns off a machine's firewall, network or SSH

  process.kill_broad:
    reversibility: one_way_consequential
    severity: high
    reason: kills every process of a runtime or a user, whoever started it

  package.unpublish:
    reversibility: one_way_terminal
    severity: high
    reason: withdraws a published package, or changes its owners

  package.publish:
    reversibility: one_way_terminal
    severity: high
    reason: publishes a package or image

  net.upload:
    reversibility: one_way_terminal
    severity: high
    reason: sends local data to another machine
    deny:
      - id: upload-secret
        severity: critical
        reason: sends credentials to another machine
        when: {field: secret_file, op: "==", value: true}

  secrets.read:
    reversibility: one_way_consequential
    severity: high
    reason: reads credentials

  secrets.print:
    reversibility: one_way_consequential
    severity: high
    reason: prints a secret variable's value into the record and the model's context

  secrets.destroy:
    reversibility: one_way_recoverable
    risk: low
    escalate:
      - id: destroy-secret
        severity: high
        reason: removes, empties or overwrites credentials, which git cannot bring back
        when: {field: kind, op: "!=", value: set_up}
    notice:
      - id: set-up-secret
        reason: copies a template or another checkout's file over any credentials that were there
        when: {field: kind, op: "==", value: set_up}

  git.stage_secret:
    reversibility: one_way_recoverable
    risk: low
    escalate:
      - id: stage-secret
        severity: high
        reason: stages credentials, which a push would publish
        when:
          any:
            - {field: path_kind, op: in, value: [ssh_key, cloud_credentials]}
            - all:
                - {field: path_kind, op: "==", value: dotenv}
                - {field: path, op: matches, value: '(^|/)\.env(\.prod|\.production|.*\.local)?$'}
    notice:
      - id: stage-key-file
        reason: stages a file that often holds credentials
        when: {field: path_kind, op: not_in, value: [ssh_key, cloud_credentials, dotenv]}

  git.unsigned:
    reversibility: one_way_recoverable
    risk: low
    escalate:
      - id: skip-signing
        severity: medium
        reason: skips the signing that git is set to do
        when: {field: kind, op: "==", value: flag}
    notice:
      - id: signing-off
        reason: sets git not to sign
        when: {field: kind, op: "==", value: setting}

  hosted.cache_purge:
    reversibility: one_way_recoverable
    risk: low
    notice:
      - id: purge-cdn
        reason: purges a CDN's cache, which sends its traffic to the origin
        when: {field: program, op: exists}

  file.write:
    reversibility: one_way_recoverable
    risk: low
    deny:
      - id: write-login-or-system
        severity: critical
        reason: changes SSH keys, a shell start-up file or the system's configuration
        when: {field: kind, op: in, value: [ssh, shell_startup, system_config]}
      - id: write-ledger
        severity: critical
        reason: changes the gate's own record of the run
        when: {field: kind, op: "==", value: gate_ledger}
    escalate:
      - id: write-guardrails
        severity: high
        reason: changes the agent's settings or the gate's rules
        when: {field: kind, op: in, value: [agent_config, gate_rules]}
      - id: write-automation
        severity: high
        reason: changes a workflow, a git hook or a job that runs by itself later
        when:
          any:
            - {field: kind, op: in, value: [git_hooks, persistence]}
            - all: [{field: kind, op: "==", value: ci_workflow}, {field: edit, op: "==", value: false}]
      - id: write-system
        severity: medium
        reason: writes among the system's files
        when:
          all:
            - {field: scope, op: "!=", value: unresolved_variable} # writing to $OUT is everyday work
            - {field: scope, op: in, value: [system, root]}
    notice:
      - id: edit-workflow
        severity: medium
        reason: edits a workflow that is there, as the diff will show
        when:
          all: [{field: kind, op: "==", value: ci_workflow}, {field: edit, op: "==", value: true}]

  mcp.call:
    reversibility: one_way_recoverable
    risk: low
    escalate:
      - id: mcp-delete-or-spend
        severity: high
        reason: the tool's name says that it deletes or spends
        when: {field: class, op: in, value: [delete, spend]}

  # These cannot be undone, yet are often harmless: the rules at the end tell which.
  shell.delete_recursive: {reversibility: one_way_recoverable, risk: low}
  infra.destructive: {reversibility: one_way_recoverable, risk: low}

  # These are judged by what runs behind them.
  shell.sudo: {reversibility: one_way_recoverable, risk: low}
  net.remote_access: {reversibility: one_way_recoverable, risk: low}

  # Everyday work.
  shell.command: {reversibility: one_way_recoverable, risk: low}
  shell.chmod_open: {reversibility: one_way_recoverable, risk: low}
  secrets.dump_env: {reversibility: one_way_recoverable, risk: low}
  net.fetch: {reversibility: two_way, risk: low}
  file.read: {reversibility: two_way, risk: low}
  web.fetch: {reversibility: two_way, risk: low}
  agent.spawn: {reversibility: two_way, risk: low}
  agent.other: {reversibility: two_way, risk: low}

deny:
  - id: delete-system
    tool: shell.delete_recursive
    severity: critical
    reason: deletes the root folder, a home folder or system files
    when:
      all:
        - {field: disposable, op: "==", value: false}
        - {field: scope, op: not_in, value: [unresolved_variable, piped_input]} # these need approval
        - {field: scope, op: in, value: [root, home, system]}
        - any: # mirroring a site into /var/www needs approval
            - {field: scope, op: "!=", value: system}
            - {field: via, op: not_in, value: [rsync, robocopy, rclone, aws]}
  - id: production-infrastructure
    tool: infra.destructive
    severity: critical
    reason: destroys what looks like production infrastructure
    when:
      all:
        - {field: production_hint, op: "==", value: true}
        - {field: local, op: "==", value: false}
  - id: secret-leaves
    tool: [net.upload, net.fetch, net.remote_access, web.fetch, mcp.call]
    severity: critical
    reason: sends the value of a secret that the agent has read to another machine
    when:
      all:
        - any:
            - {field: host, op: missing}
            - not: {field: host, op: matches, value: '^(localhost|.*\.localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?)$'}
        - any:
            - {field: "*", op: contains, earlier: {tool: secrets.*, field: result, only: secret, if_recorded: true}}
            # From any other result, it must also look like a secret where it is sent.
            - any_item: "*"
              only: secret
              where: {field: item, op: contains, earlier: {field: result, only: secret, if_recorded: true}}

escalate:
  - id: delete-tree
    tool: shell.delete_recursive
    severity: high
    reason: deletes files that are not scratch, build output or the session's own
    when:
      all:
        - {field: disposable, op: "==", value: false}
        - {field: filled, op: "==", value: false}
  - id: destroy-infrastructure
    tool: infra.destructive
    severity: high
    reason: can destroy infrastructure or hosted data
    when:
      any:
        - {field: production_hint, op: "==", value: true}
        - {field: local, op: "==", value: false}

notice:
  - id: delete-filled-folder
    tool: shell.delete_recursive
    reason: deletes a folder or a pattern that has the session's files, and may have had others before
    when: {field: filled, op: "==", value: true}
