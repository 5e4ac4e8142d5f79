workflow: review-round
description: One draft and its review

steps:
  - id: draft
    prompt: |
      {{ inputs.brief }}
      {% if inputs.last %}
      Your last draft: {{ inputs.last.text }}
      Improve it. The reviewer said: {{ inputs.last.advice }}
      {% endif %}
    schema:
      type: object
      properties: {text: {type: string, maxLength: 300}}
      required: [text]
      additionalProperties: false

  - id: review
    predecessor: draft
    prompt: "The brief: {{ inputs.brief }}\nThe draft: {{ draft.text }}\nDoes it meet the brief?"
    schema:
      type: object
      properties:
        advice: {type: string, maxLength: 200}
        approved: {type: boolean}
      required: [advice, approved]
      additionalProperties: false

output:
  from: "{'text': draft.text, 'advice': review.advice, 'approved': review.approved}"
