workflow: venues
description: Extract a venue's record from a description that a person wrote
max_retries: 2

input:
  type: object
  required: [text]
  properties:
    text: {type: string}

steps:
  - id: venue
    prompt: |
      Extract the venue's details from the description. Leave out whatever the description does not state.

      {{ inputs.text }}
    schema: ../../../shared/venues/venue.xsd
    checks:
      - {quote: name, from: inputs.text}
      - {quote: near, from: inputs.text}
    examples:
      - input:
          text: >-
            Close to Harbour Books in the city centre, The Copper Kettle is a cheap coffee shop
            with French food. Children are welcome.
        output:
          name: The Copper Kettle
          kind: coffee shop
          food: French
          area: city centre
          family_friendly: true
          near: Harbour Books
      - input:
          text: Saffron House serves Indian food at high prices and is rated 3 out of 5.
        output: {name: Saffron House, food: Indian}
      - input:
          text: >-
            There is a pub by the river called The Old Anchor. It has good reviews, but it is not
            family-friendly.
        output: {name: The Old Anchor, kind: pub, area: riverside, family_friendly: false}
