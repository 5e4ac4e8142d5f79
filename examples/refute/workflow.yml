workflow: refute
description: Find a bug in some code, and report it only if a second look cannot refute it
input:
  type: object
  properties: {code: {type: string}}
  required: [code]

steps:
  - id: finding
    prompt: "Name the worst bug in this code, and quote its line.\n\n{{ inputs.code }}"
    schema:
      type: object
      properties:
        line: {type: string, maxLength: 120}
        claim: {type: string, maxLength: 200}
      required: [line, claim]
      additionalProperties: false
    checks:
      - {quote: line, from: inputs.code}

  - id: refuter
    predecessor: finding
    prompt: |
      {{ inputs.code }}

      A reviewer says of the line `{{ finding.line }}`: {{ finding.claim }}
      Try to show that the reviewer is wrong.
    schema:
      type: object
      properties:
        argument: {type: string, maxLength: 200}
        verdict: {enum: [refuted, stands]}
      required: [argument, verdict]
      additionalProperties: false

  - id: report
    predecessor: [finding, refuter]
    when: refuter.verdict == "stands"
    value: "{{ finding.line }}: {{ finding.claim }}"

output:
  from: report | default("No finding survived.")
