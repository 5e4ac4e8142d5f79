workflow: knowledge
description: Turn the new entries of a watchlist of feeds into linked Markdown notes

input:
  type: object
  additionalProperties: false
  properties:
    watchlist:
      description: A file of feeds, one a line. By default watchlist.txt, beside this file.
      type: string
      minLength: 1
    notes:
      description: The folder for the notes. By default notes, beside this file.
      type: string
      minLength: 1
    limit:
      description: The most entries to take from one feed in one run. By default 10.
      type: integer
      minimum: 1

steps:
  - id: fetch
    description: Read the feeds, and keep the entries that have no note yet
    script: python fetch.py
    schema: entries.schema.json
    timeout: 600

  - id: concepts
    description: Extract one entry's concepts
    predecessor: fetch
    for_each: fetch.entries
    prompt: concepts.md
    schema: concepts.xsd
    checks:
      - {quote: "concept[].evidence", from: item.text}
    examples:
      - input:
          item:
            title: Why bread rises
            text: >-
              Dough rises because of fermentation. In fermentation, yeast turns sugar into gas.
              The gas is held in by gluten, a stretchy net of proteins that forms during kneading.
        output:
          summary: Bread rises because yeast makes gas and the dough traps it.
          concept:
            - name: Fermentation
              definition: The process by which yeast makes gas from sugar.
              evidence: In fermentation, yeast turns sugar into gas.
            - name: Gluten
              definition: A net of proteins that traps gas in dough.
              evidence: >-
                The gas is held in by gluten, a stretchy net of proteins that forms during kneading.
    # An entry that fails gets no note, so the next run takes it up again.
    on_error: continue

  - id: save
    description: Write a note for each entry, and link it from its concepts' notes
    predecessor: [fetch, concepts]
    join: true
    script: python save.py
    schema: report.schema.json
