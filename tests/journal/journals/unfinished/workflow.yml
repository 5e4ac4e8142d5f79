workflow: unfinished
model: scripted:replies.yml
concurrency: 1
steps:
  - {id: ask, prompt: Name a number, schema: {type: integer}, cache: true}
  - {id: name, predecessor: ask, human: "Who wants {{ ask }}?", schema: text}
  - id: each
    predecessor: name
    for_each: range(3)
    env: {N: "{{ item }}", WHO: "{{ name }}"}
    script: '[ "$N" != 1 ] || [ -z "$STALL" ] || sleep 60; echo "$N" >> ran; echo "$WHO$N"'
