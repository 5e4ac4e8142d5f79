"""A served folder whose runs hold every kind of task and try that the viewer shows."""

import json

from support.schemas import COUNT, INVOICE_XSD

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script></pre>"

NOTES_SCHEMA = """
type: object
required: [title, concepts]
properties:
  title: {type: string}
  concepts:
    type: array
    items:
      type: object
      required: [name, kind, confidence]
      properties:
        name: {type: string}
        kind: {enum: [claim, method, tool]}
        confidence: {type: number, maximum: 1}
"""


def notes(title, kind="method", confidence=0.9):
    concepts = [
        {"name": "Write-ahead log", "kind": kind, "confidence": confidence},
        {"name": "SQLite", "kind": "tool", "confidence": 0.8},
    ]
    lines = ",\n".join(f"    {json.dumps(concept)}" for concept in concepts)
    return f'{{\n  "title": "{title}",\n  "concepts": [\n{lines}\n  ]\n}}'


REPLIES = {
    "concepts[0]": [notes("Checkpoints")],
    "concepts[1]": [
        notes("How a journal survives a crash", "idea", 90),
        notes("How a journal survives a crash"),
    ],
    "concepts[2]": [notes("Locks", "thing"), notes("Locks")],
    "summary": ["Three articles on storage."],
    "bill": [
        "Here:\n<invoice>\n<total>many</total><line>tea</line>\n</invoice>",
        "No document at all.",
        "<invoice><total>12345678901234567890.10</total><line>tea</line></invoice>",
    ],
    "hostile": [
        json.dumps({"say": f"🙂🙂{HOSTILE}", "n": HOSTILE}, ensure_ascii=False),
        json.dumps({"say": HOSTILE, "n": 1, HOSTILE: "javascript:alert(3)"}),
    ],
    "review": ['{"n": "one"}', '{"n": 1}', '{"n": 2}'],
}

FILES = {
    "replies.yml": json.dumps(REPLIES),
    "notes.schema.yaml": NOTES_SCHEMA,
    "invoice.xsd": INVOICE_XSD,
    "notes.yml": """
        workflow: reading-notes
        model: scripted:replies.yml
        steps:
          - {id: fetch, script: "echo '[1, 2, 3]'", schema: {type: array}}
          - id: concepts
            predecessor: fetch
            for_each: fetch
            prompt: List the concepts in article {{ item }}.
            schema: notes.schema.yaml
          - {id: summary, predecessor: concepts, prompt: Sum these up., schema: text}
          - {id: approve, predecessor: summary, human: Save these notes?}
          - {id: save, predecessor: [concepts, approve], value: "{{ concepts }}"}
    """,
    "odd.yml": """
        workflow: odd
        model: scripted:replies.yml
        steps:
          - {id: bill, prompt: Write a bill., schema: invoice.xsd}
          - {id: hostile, prompt: Say anything., schema: {properties: {n: {type: integer}}}}
          - {id: ask, predecessor: hostile, human: "{{ hostile.say }}"}
          - {id: each, for_each: range(1), uses: inner.yml}
    """,
    "inner.yml": f"""
        workflow: inner
        model: scripted:replies.yml
        steps: [{{id: review, prompt: Count it., schema: {COUNT}, until: output.n == 2}}]
    """,
    "asks.yml": f"""
        workflow: asks
        steps: [{{id: each, for_each: range(1), human: How many?, schema: {COUNT}}}]
    """,
    "stalls.yml": """
        workflow: stalls
        steps:
          - {id: first, script: cat "$PIPE", env: {PIPE: "{{ inputs.pipe }}"}}
          - {id: second, predecessor: first, value: done}
    """,
    "large.yml": """
        workflow: large
        steps:
          - id: each
            for_each: range(10000)
            value: "{{ item if item != 7777 else 'odd' }}"
            schema: {type: integer}
            on_error: continue
    """,
}


def fill(project):
    for name, text in FILES.items():
        project.write(name, text)
    return project.folder


def settled(server, name):
    run_id = server.start(name)
    server.settled(run_id)
    return run_id
