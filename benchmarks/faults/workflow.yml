# Every task that does work notes its own path in the file `inputs.log` as it starts.
workflow: faults
model: openai:stand-in
concurrency: 4
steps:
  - id: list
    script: echo list >> "$LOG"; echo '[3, 4, 5, 6]'
    env: {LOG: "{{ inputs.log }}"}
    schema: {type: array, items: {type: integer}}

  - id: each
    predecessor: list
    for_each: list
    uses: item.yml
    with: {log: "{{ inputs.log }}", task: "each[{{ index }}]", n: "{{ item }}"}

  - id: spread
    predecessor: each
    for_each: range(30)
    python: work:spread
    schema: {type: integer, minimum: 0}

  - id: total
    predecessor: [each, spread]
    script: echo total >> "$LOG"; echo "$TOTALS"
    env: {LOG: "{{ inputs.log }}", TOTALS: "[{{ each | sum }}, {{ spread | sum }}]"}
    schema: {type: array, items: {type: integer}}
