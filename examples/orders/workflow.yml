workflow: orders
description: Read café orders, and hand the doubtful ones to a person
model: [local:HuggingFaceTB/SmolLM2-135M-Instruct, human]

input:
  type: object
  required: [messages]
  properties:
    messages: {type: array, items: {type: string}}

steps:
  - id: order
    for_each: inputs.messages
    prompt: "Order: {{ item }}"
    schema:
      type: object
      properties:
        drink: {type: string, description: The drink}
        name: {type: string, description: Who it is for}
        table: {type: integer, description: The table's number}
      additionalProperties: false
    checks:
      - {quote: drink, from: item}
      - {quote: name, from: item}
    min_confidence: 0.8
