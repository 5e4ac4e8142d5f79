workflow: plan
description: Break a goal into tasks, estimate each, and publish the plan once a person approves
input:
  type: object
  properties: {goal: {type: string}}
  required: [goal]

steps:
  - id: plan
    prompt: "List the tasks that it takes to do this, a few words each: {{ inputs.goal }}"
    schema:
      type: object
      properties:
        tasks: {type: array, items: {type: string, maxLength: 80}, minItems: 2, maxItems: 4}
      required: [tasks]
      additionalProperties: false

  - id: estimates
    predecessor: plan
    for_each: plan.tasks
    prompt: "The goal: {{ inputs.goal }}\nHow many hours does this task take? {{ item }}"
    schema:
      type: object
      properties: {hours: {type: integer, minimum: 1, maximum: 40}}
      required: [hours]
      additionalProperties: false

  - id: sheet
    predecessor: [plan, estimates]
    value: |
      {% for task in plan.tasks %}
      - {{ task }} ({{ estimates[loop.index0].hours }} h)
      {% endfor %}
      Total: {{ estimates | sum(attribute="hours") }} h

  - id: approval
    predecessor: sheet
    human: "Go ahead with this plan?\n{{ sheet }}"

  - id: publish
    predecessor: [sheet, approval]
    value: "# {{ inputs.goal }}\n{{ sheet }}"
