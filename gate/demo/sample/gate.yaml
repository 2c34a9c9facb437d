# The built-in rules for coding agents, and one of this project's own.
version: 1
extends: pack:coding-agent
deny:
  - id: migrations-are-final
    tool: file.write
    when: {field: path, op: glob, value: "**/migrations/*.sql"}
    reason: A migration that has shipped must not change
