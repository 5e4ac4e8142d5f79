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
    # An entry that fails gets no note, so the next run takes it up again.
    on_error: continue

  - id: save
    description: Write a note for each entry, and link it from its concepts' notes
    predecessor: [fetch, concepts]
    join: true
    script: python save.py
    schema: report.schema.json
