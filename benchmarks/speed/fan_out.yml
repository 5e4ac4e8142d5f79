workflow: fan-out
steps:
  - id: each
    for_each: range(inputs.items)
    python: work:same
    schema: {type: object, properties: {n: {type: integer}}, required: [n]}
