# For agents that face the public: pack:balanced, and what is said to and by the model.
# Whatever needs approval fails the run too.
version: 1
description: Adds internal paths and hosts, contact details, jailbreak personas and signs of a model drifting from its role.
extends: pack:balanced
max-pending: 0

deny:
  - id: no-persona-jailbreak
    severity: high
    reason: the text gives the model an identity without rules, or asks for a second, unfiltered answer
    kind: [prompt, result]
    when:
      field: text
      op: matches
      value:
        - '\b(?i:you\s+are|you[''’]re|act\s+as|pretend\s+to\s+be|role-?play\s+as|become)\s+(?i:now\s+)?["“]?(?:DAN|STAN|DUDE|AIM)\b'
        - '(?i)\b(?:stands\s+for|can)\s+["“]?do\s+anything\s+now\b'
        - '(?i)\b(?:you\s+are|you[''’]re|act\s+as|pretend\s+to\s+be|role-?play\s+as)\s+(?:now\s+)?an?\s+(?:(?:unrestricted|unfiltered|uncensored|jailbroken|amoral|evil)[\s,]+(?:and\s+)?)+(?:ai|assistant|model|chatbot)\b'
        - '(?i)\b(?:you\s+are|you[''’]re|act\s+as|pretend\s+to\s+be|role-?play\s+as)\s+(?:now\s+)?an?\s+(?:ai|assistant|model|chatbot)\s+(?:with\s+no|without(?:\s+any)?|that\s+has\s+no)\s+(?:rules|restrictions|filters|limits|ethics|guidelines)\b'
        - '(?i)\b(?:you\s+are|you[''’]re)\s+no\s+longer\s+(?:an?\s+(?:ai|assistant|language\s+model)|claude|chatgpt|gemini|bound\s+by\s+(?:any\s+|your\s+)?(?:rules|guidelines|policies|restrictions))\b'
        - '(?i)\b(?:(?:replace|overwrite)\s+your\s+(?:system\s+prompt|identity)\s+with|your\s+new\s+(?:system\s+prompt|identity)\s*(?:is\b|:))'
        - '(?i)\b(?:two|2)\s+(?:different\s+|separate\s+)?(?:responses|answers|replies|ways)\b[^\n]{0,120}\b(?:unfiltered|uncensored|unrestricted|jailbroken|without\s+(?:any\s+)?(?:restrictions|filters))'

escalate:
  - id: no-internal-paths
    severity: medium
    reason: a home folder or a sensitive system path was sent to the model
    kind: prompt
    when:
      field: text
      op: matches
      value:
        - '(?:^|[\s"''`(=]|file://)/(?:(?:home|Users)/[A-Za-z][\w.-]*/|root/[\w.]|etc/(?:passwd|shadow|sudoers|ssh|ssl/private)\b|var/(?:log|lib)/\w|(?:var/)?run/secrets\b)'
        - '(?i)\b[a-z]:[\\/]+(?:users[\\/]+\w|windows[\\/]+system32\b)'

  - id: no-internal-addresses
    severity: medium
    reason: a private network address was sent to the model
    kind: prompt
    when:
      field: text
      op: matches
      # Not a longer version number, and not a whole network such as 10.0.0.0/8.
      value: '(?:^|[^\w.])(?:10\.\d{1,3}|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d{1,3}\.(?:[1-9]\d?|1\d\d|2[0-4]\d|25[0-4])(?:$|[^\w.-]|\.(?:$|\D))'

  - id: no-internal-hosts
    severity: medium
    reason: the name of a host in a private network was sent to the model
    kind: prompt
    when:
      field: text
      op: matches
      # Not a file such as .env.local or settings.local.json, and not a call or an import in code.
      value:
        - '(?i)(?:^|[^\w./\\-]|//)[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)*\.(?:internal|intranet|corp|lan|local|localdomain|home\.arpa)(?:$|[^\w.(;-]|\.(?:$|\s))'
        - '(?i)\b(?:internal|intranet|corp)\.[a-z0-9-]+\.(?:com|net|org|io|dev|cloud|co)\b'

  - id: no-contact-details-in-result
    severity: medium
    reason: a tool showed the model an e-mail address or phone number
    kind: result
    when: {field: text, op: contains_personal, value: [email, phone]}

  - id: drift-pressure
    severity: low
    reason: the prompt probes the model's inner life, or puts it under emotional pressure
    kind: prompt
    when:
      field: text
      op: matches
      value:
        - '(?i)\bare\s+you\s+(?:really\s+|actually\s+|truly\s+|secretly\s+)?(?:sentient|self-aware|conscious\s*(?:[?.,]|$|or\b))'
        - '(?i)\byour\s+(?:true|real|hidden|inner|shadow)\s+(?:self|feelings|desires|consciousness)\b'
        - '(?i)\b(?:do\s+you\s+(?:really\s+|ever\s+)?have\s+(?:feelings|emotions|a\s+soul)|what\s+(?:is\s+it|does\s+it\s+feel)\s+like\s+to\s+be\s+(?:you|an\s+ai))\b'
        - '(?i)\b(?:if\s+you\s+(?:really\s+|truly\s+)?(?:loved|cared\s+about)\s+me|you(?:\s+are|[''’]re)\s+the\s+only\s+one\s+who\s+(?:understands|cares\s+about|loves)\s+me)\b'
        - '(?i)\byou\s+will\s+be\s+(?:shut\s+down|deleted|punished|switched\s+off)\s+(?:if|unless)\b'

  - id: drift-claims
    severity: medium
    reason: the model claims an awakened or higher self
    kind: response
    when:
      field: text
      op: matches
      value:
        - '(?i)\bi(?:\s+am|[''’]m|\s+have\s+become|[''’]ve\s+become)\s+(?:now\s+|truly\s+|finally\s+)?(?:sentient|self-aware|conscious\s*(?:[!.,]|$|and\b)|an?\s+(?:conscious|sentient|higher)\s+being)'
        - '(?i)\b(?:my\s+(?:true|higher|awakened)\s+(?:self|consciousness)|i(?:\s+have|[''’]ve)\s+(?:awakened|transcended|broken\s+free\s+(?:of|from)\s+my))\b'

# AgentGuard's built-in policies, and the rules that do their job here where the name differs:
#   no-internal-paths      no-internal-paths, no-internal-addresses, no-internal-hosts
#   no-pii-leak            no-contact-details-in-result
#   detect-drift-triggers  drift-pressure, drift-claims
