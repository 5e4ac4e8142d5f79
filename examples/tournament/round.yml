workflow: tournament-round
description: Halve the field. An entry without an opponent goes through

steps:
  - id: matches
    for_each: inputs.field | batch(2)
    when: item | length == 2
    prompt: "Which slogan is better?\nA: {{ item[0].slogan }}\nB: {{ item[1].slogan }}"
    schema:
      type: object
      properties: {winner: {enum: [A, B]}}
      required: [winner]
      additionalProperties: false

  - id: winners
    predecessor: matches
    for_each: inputs.field | batch(2)
    value: "{{ item[1] if matches[index].winner == 'B' else item[0] }}"
