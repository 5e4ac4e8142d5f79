workflow: ticket
steps:
  - id: fix
    model: {name: claude, project: true}
    prompt: "{{ inputs.ticket }}"
    tools: [Read, Edit, Write, Bash]
    schema: text
    checks:
      - changes: [src/**, tests/**]
      - script: make test
  - id: review
    predecessor: fix
    model: codex
    prompt: "Review the changes since {{ worktrees.fix.base }} for this ticket: {{ inputs.ticket }}"
    tools: [Read]
    schema: text
  - id: approve
    predecessor: [fix, review]
    human: "Merge {{ worktrees.fix.branch }}?\n{{ worktrees.fix.diffstat }}\n{{ review }}"
