workflow: review
description: Draft and review, round after round, until the reviewer approves
input:
  type: object
  properties: {brief: {type: string}}
  required: [brief]

steps:
  - id: rounds
    uses: round.yml
    with: {brief: "{{ inputs.brief }}", last: "{{ previous }}"}
    until: output.approved
    max_iterations: 3

output:
  from: rounds.text
