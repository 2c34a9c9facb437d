# Uses every key of the rules language.
$schema: ../../docs/rules.schema.json
version: 1
description: all of it
extends: [base.yaml]
default_unknown_tool: deny
max-refused: 0
max-pending: 3
max-unmapped: unlimited
missing-runs: notice
max-unchecked: 0
tools:
  "pay_*":
    description: moves money
    reversibility: two_way
    risk: low
    severity: high
    reason: money
    permission: finance
    class: spend
    fake: true
    spend: {field: cents, divisor: 100, fixed: 1, currency_field: currency, currency: eur}
    deny:
      - id: a
        severity: critical
        reason: too much
        when: {all: [{field: cents, op: ">", value: 5}, {not: {field: to, op: in, value: [x]}}]}
        after: {kind: result, tool: [web], actor: bot, class: read, when: {field: text, op: contains, value: pay}}
    escalate:
      - when: {any: [{field: to, op: matches, value: [a+]}, {field: "*", op: contains_secret, value: [jwt]}, {field: to, op: missing}, {field: to, op: contains_personal, value: [iban]}]}
      - when: {any_item: lines, where: {field: item.sku, op: not_in, earlier: {tool: web, field: result.sku}, same: {item.shop: shop}}}
      - when: {every_item: to, only: address, where: {field: item, op: from, earlier: {kind: prompt, only: address, if_recorded: true}}}
      - when: {sum: cents, op: ">", earlier: {tool: web, actor: bot, class: read, when: {field: a, op: exists}, sum: cents}, same: [to]}
      - when: {sum: cents, op: ">=", value: 5, same: to}
    notice: [{when: {field: to, op: exists}}]
    limits: [{id: b, severity: low, reason: r, field: cents, per: day, max: "100", on_exceed: escalate, scope: agent}]
    approvals: {required: 2, review: true, groups: [g], extra: [{id: c, severity: low, reason: r, when: {field: to, op: "==", value: y}, required: 3}]}
    effect_key: [{field: to, as: payee, norm: text}]
    execution:
      mode: proxy
      url: https://pay.example/do
      method: PUT
      headers: {Accept: json}
      timeout: 5
      compensate: {url: "https://pay.example/undo", method: DELETE, headers: {Accept: json}, timeout: 5}
deny: [{id: d, severity: low, reason: r, kind: [call, prompt], tool: t, actor: a, class: [write], when: {field: p, op: glob, value: "*.pem"}, after: {tool: u}}]
escalate: [{tool: v}]
notice: [{id: n, tool: w, review: false}]
raise: [{rule: n, severity: low}]
lower: [{owner: o, reason: r, expires: 2031-05-06, scope: {tool: v}}]
approvals: {review: false}
caps:
  - {id: e, severity: low, reason: r, calls: 5, per: day, scope: agent, on_exceed: escalate, kind: call, tool: t, actor: a, class: write, when: {field: a, op: exists}}
  - {spend: 2.5, per: session}
agents: [{name: a, allow: [t], deny: [u], upstreams: [s], mode: enforce, caps: {per_run: {writes: 2}, per_day: {spend_usd: 2.5}}}]
loop: {id: f, severity: low, reason: r, repeats: 2, read_repeats: 4, window: 9, cycle_repeats: 2, cycle_length: 3, server: s, verb: [send], ignore: [n], on_exceed: deny, kind: call, tool: t, actor: a, class: write, when: {field: a, op: exists}}
require: [{id: g, severity: low, reason: r, call: {tool: test}, after: {tool: edit}, before: {tool: push}, on_missing: escalate}]
waivers:
  - owner: payments team
    reason: agreed
    expires: 2031-05-06
    scope:
      rule: a
      tool: pay_x
      actor: bot
      when: {field: to, op: exists}
      session: s1
      file: "**/old.jsonl"
      acts: [0123456789abcdef0123456789abcdef]
      calls: [0123456789abcdef0123456789abcdef]
