# Limits for each session of a server behind "gate mcp". They are meant to stop an agent
# that has run away; raise them if honest work comes near.
caps:
  - {id: mcp-calls, server: "*", calls: 1000, per: session}
  - id: mcp-writes
    server: "*"
    verb: [write, send, delete, spend]
    tool: ["!*_file", "!edit*", "!apply_patch", "!replace_*", "!*_symbol", "!*stdin*"]  # coding takes many of these
    calls: 50
    per: session
    reason: the session has made as many changes as it may
  - {id: mcp-deletes, server: "*", verb: delete, calls: 20, per: session}
  - {id: mcp-sends, server: "*", verb: send, calls: 25, per: session}
  - {id: mcp-spends, server: "*", class: spend, calls: 5, per: session}

# Refuses the fifth round of the same one to four calls, and a call that fills most of the last 30.
loop:
  id: mcp-loop
  server: "*"
  tool: ["!*status*", "!*wait*", "!*sleep*", "!*poll*", "!*stdin*", "!*press_key", "!*scroll*"]  # made to be repeated
  cycle_repeats: 5
  repeats: 20
  read_repeats: 30
  reason: the agent is repeating itself
