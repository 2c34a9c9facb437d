version: 1
tools:
  "*": {reversibility: two_way, risk: low}
  refund:
    reversibility: one_way_recoverable
    risk: low
    deny: [{when: {field: amount, op: ">", value: 5000}}]
    escalate: [{when: {field: amount, op: ">", value: 500}}]
