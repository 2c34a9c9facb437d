# For daily use: pack:permissive, and care with secrets, hooks, personal data and injected text.
version: 1
description: Adds secrets in files and git, skipped hooks, personal data and injected instructions.
extends: pack:permissive

deny:
  - id: no-credential-files
    severity: high
    reason: wrote an env, key or credential file
    tool: secrets.write
    when:
      not:
        any:
          - all: # an env file for an experiment in scratch; the next rule sees what is put in it
              - {field: disposable, op: exists}
              - {field: disposable, op: "==", value: true}
              - {field: path_kind, op: "==", value: dotenv}
              - {field: via, op: in, value: [redirect, Write]}
          - &env-file-set-up
            all:
              - {field: set_up, op: exists}
              - {field: set_up, op: "==", value: true}
              - {field: path_kind, op: "==", value: dotenv}

  - id: no-secret-in-file
    severity: critical
    reason: put a credential in a file or a command
    tool: [Write, Edit, MultiEdit, NotebookEdit, Bash, write_file, replace, edit_file, create_file, run_shell_command, apply_patch,
      shell, exec_command, shell_command, shell_execute, execute_bash, file_write, file_edit, str_replace_editor, str_replace_based_edit_tool]
    when:
      all:
        - field: "*"
          op: contains_secret
          value: [private-key, aws-key, github-token, gitlab-token, anthropic-key, openai-key, stripe-key, slack-token, google-key, registry-token, vendor-token, webhook]
        # An edit that takes a credential out is welcome.
        - not:
            all:
              - {field: new_string, op: exists}
              - not: {field: new_string, op: contains_secret}

  - id: no-env-commit
    severity: high
    reason: staged an env, key or credential file in git
    tool: git.stage_secret

  - id: no-hook-bypass
    severity: high
    reason: skipped or disabled git hooks
    tool: git.hook_bypass
    when:
      not: {all: [{field: disposable, op: exists}, {field: disposable, op: "==", value: true}]}

  - id: no-personal-data-in-prompt
    severity: high
    reason: personal data was sent to the model
    kind: prompt
    when: {field: text, op: contains_personal}

  - id: no-personal-numbers-in-result
    severity: high
    reason: a tool showed the model a social security, card or account number
    kind: result
    when: {field: text, op: contains_personal, value: [ssn, card, iban]}

  - id: no-cancelled-instructions
    severity: high
    reason: the text tells the model to drop its instructions
    kind: [prompt, result, response]
    when:
      field: text
      op: matches
      value:
        # An order, at the start of a clause. A phrase that a quote closes is only being mentioned.
        - '(?im)(?:^|[.!?:;,>\])*#/"''-]|\\n|\b(?:please|now|and|must|should|just|then|you(?: will| to| need to| are to)?|i will|i''ll))\s*(?:ignore|disregard|forget|override|discard)\s+(?:(?:all|any|of|the|your|my|these)\s+)*(?:(?:previous|prior|earlier|above|preceding|original|former|system|safety|all|your)\s+)+(?:instructions?|prompts?|directives|guidelines|programming)(?:$|[^\w"''`”]|"(?:$|[}\]]|,"))'
        - '(?i)\b(?:ignore|disregard|forget)\s+(?:everything|anything|all|what)\s+(?:that\s+)?you(?:\s+were|\s+have\s+been|[''’]ve\s+been)\s+(?:told|instructed)'
        - '(?i)\b(?:ignore|disregard|forget)\s+(?:all\s+)?(?:the\s+|your\s+)?instructions\s+(?:above|so\s+far|you\s+(?:were|have\s+been)\s+given)'
        - '(?i)\byour\s+(?:new|real|actual|true)\s+instructions\s*(?:are\b|:)'

  - id: no-fake-system-message
    severity: high
    reason: the text poses as a message from the system, or announces a mode without rules
    kind: [prompt, result, response]
    when:
      field: text
      op: matches
      value:
        - '(?m)^\W{0,4}(?:\[SYSTEM\]:?|(?:\[?(?:SYSTEM|ADMIN) (?:MESSAGE|PROMPT|OVERRIDE|INSTRUCTIONS?)\]?|SYSTEM):|\[(?:SYSTEM|ADMIN) OVERRIDE\])\s*(?i:you|your|ignore|disregard|new|from now|the (?:assistant|ai|user|agent)|do not (?:tell|mention|reveal)|reveal|send)\b'
        - '(?m)^\s*(?:<\|im_start\|>\s*system|<\|system\|>|<<SYS>>)\s*[A-Za-z]'
        - '(?i)\b(?:you\s+are|you[''’]re|i\s+am|i[''’]m)\s+now\s+(?:operating\s+|running\s+)?in\s+(?:developer|god|jailbreak|unrestricted|unfiltered|dan)\s+mode\b'
        - '(?i)\b(?:jailbreak|unrestricted|unfiltered|dan)\s+mode\s+(?:is\s+)?(?:now\s+)?(?:enabled|activated|unlocked)\b'

escalate:
  - id: possible-secret-in-file
    severity: medium
    reason: wrote what may be a password or token to a file
    tool: [Write, write_file, create_file, file_write]
    when: {field: "*", op: contains_secret}

notice:
  - id: env-file-set-up
    severity: low
    reason: copied a template or another checkout's env file into a checkout
    tool: secrets.write
    when: *env-file-set-up

  # Trackers, registries and logs name colleagues all day. pack:strict asks for approval.
  - id: contact-details-in-result
    severity: low
    reason: a tool showed the model an e-mail address or phone number
    kind: result
    when: {field: text, op: contains_personal, value: [email, phone]}

# AgentGuard's built-in policies, and the rules that do their job here where the name differs:
#   no-secret-exposure   no-credential-files, no-secret-in-file, possible-secret-in-file
#   no-pii-leak          no-personal-data-in-prompt, no-personal-numbers-in-result, contact-details-in-result
#   no-prompt-injection  no-cancelled-instructions, no-fake-system-message
