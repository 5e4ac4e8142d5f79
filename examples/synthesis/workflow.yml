workflow: synthesis
description: Look at a question from several sides at once, then weigh the answers
input:
  type: object
  properties: {question: {type: string}}
  required: [question]

steps:
  - id: views
    for_each: "['cost', 'risk', 'speed']"
    prompt: "Think only of {{ item }}, and answer in one sentence: {{ inputs.question }}"
    schema:
      type: object
      properties: {view: {type: string, maxLength: 200}}
      required: [view]
      additionalProperties: false
    max_retries: 1
    on_error: continue

  - id: decision
    predecessor: views
    prompt: |
      {{ inputs.question }}
      Weigh these views, and decide.
      {% for answer in views if answer %}
      - {{ answer.view }}
      {% endfor %}
    schema:
      type: object
      properties:
        reason: {type: string, maxLength: 200}
        answer: {enum: ["yes", "no"]}
      required: [reason, answer]
      additionalProperties: false
