workflow: tournament
description: Write several slogans, and let them meet in pairs until one is left
input:
  type: object
  properties: {product: {type: string}}
  required: [product]

steps:
  - id: slogans
    for_each: "['funny', 'calm', 'bold']"
    prompt: "Write a {{ item }} slogan for {{ inputs.product }}."
    schema:
      type: object
      properties: {slogan: {type: string, maxLength: 80}}
      required: [slogan]
      additionalProperties: false

  - id: bracket
    predecessor: slogans
    uses: round.yml
    with: {field: "{{ previous or slogans }}"}
    until: output | length == 1

output:
  from: bracket[0].slogan
