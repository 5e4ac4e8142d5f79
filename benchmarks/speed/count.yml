workflow: count
input: {type: object, properties: {steps: {type: integer}}, required: [steps]}
steps:
  - id: count
    python: work:add_one
    schema: {type: object, properties: {n: {type: integer}}, required: [n]}
    until: output.n >= inputs.steps
    max_iterations: 100000
