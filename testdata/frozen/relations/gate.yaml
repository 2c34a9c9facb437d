version: 1
max-pending: 0 # a call that needed a person's approval, and had none, fails the run
tools:
  lookup_order: {reversibility: two_way, risk: low}
  query_db: {reversibility: two_way, risk: low}
  refund:
    reversibility: one_way_recoverable
    risk: low
    deny:
      - id: order-not-looked-up
        reason: the order was not looked up first
        when: {field: order, op: not_in, earlier: {tool: lookup_order, field: result.order}}
      - id: more-than-the-total
        reason: the refunds add up to more than the order cost
        when:
          sum: amount
          op: ">"
          earlier: {tool: lookup_order, field: result.total}
          same: {order: result.order}
    escalate:
      - id: large-refund
        reason: a refund above 500 needs a person
        when: {field: amount, op: ">", value: 500}
  send_mail:
    reversibility: one_way_recoverable
    risk: low
    deny:
      - id: unknown-recipient
        reason: a recipient is neither a colleague nor the customer of an order that was looked up
        when:
          any_item: to
          only: mailbox
          where:
            all:
              - &outside {not: {field: item, op: matches, value: '^[^@]*@shop\.example$'}}
              - {field: item, op: not_in, earlier: {tool: lookup_order, field: result.email, only: mailbox}}
      - id: database-leak
        reason: a value from the database goes to someone outside
        when:
          all:
            - {any_item: to, only: mailbox, where: *outside}
            - {field: body, op: contains, earlier: {tool: query_db, field: result}}
