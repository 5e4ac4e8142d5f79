workflow: item
steps:
  - id: square
    prompt: "Square it: {{ inputs.log }}|{{ inputs.task }}/square|{{ inputs.n }}|"
    schema: {type: object, properties: {n: {type: integer, minimum: 0}}, required: [n]}

  - id: climb
    predecessor: square
    script: echo "$TASK@$ROUND" >> "$LOG"; echo "$ROUND"
    env:
      LOG: "{{ inputs.log }}"
      TASK: "{{ inputs.task }}/climb"
      ROUND: "{{ (previous or 0) + 1 }}"
    schema: {type: integer}
    until: output >= 2

  - id: sum
    predecessor: [square, climb]
    value: "{{ square.n + climb }}"
    schema: {type: integer}
