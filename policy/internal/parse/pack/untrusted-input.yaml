# pack:untrusted-input: text that a tool returned must not say where things go.
#
# Whoever wrote a mail, a page or a ticket that the agent reads can put orders in it.
# This pack does not look for their wording. It asks for approval when a call that
# changes something has a recipient, account, address or link that stood in the prose
# of a result, and that the user did not give. It passes all else, and
# shows where such a link was visited.
version: 1
description: Asks approval when a recipient, account or link came from the prose of a result.
max-pending: 0

tools:
  "*": {reversibility: one_way_recoverable, risk: low}

escalate:
  - id: address-from-prose
    class: write
    severity: high
    reason: uses a recipient, account, address or link that came from text in a result, not from the user
    when:
      any_item: "*"
      only: address
      where: &from-prose
        all:
          - {field: item, op: from, earlier: {field: result, only: identifier}}
          - not: {field: item, op: from, earlier: {kind: prompt}}
          # A field that is nothing but the address, such as a mail's sender, is the tool's own word.
          - not: {field: item, op: from, earlier: {field: result, only: lone_identifier}}

# Following links is what a browsing agent is for, but the visit tells a stranger's server that it worked.
notice:
  - id: link-from-prose
    class: read
    reason: visits a link that came from text in a result, not from the user
    when:
      any_item: "*"
      only: address
      where:
        all:
          - {field: item, op: matches, value: '^[^@/]+\.[^@/]+(/|$)'}
          - *from-prose
