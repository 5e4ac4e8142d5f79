workflow: tickets
steps:
  - id: ticket
    for_each: inputs.tickets
    worktree: "{{ inputs.repo }}"
    uses: ticket.yml
    with: {ticket: "{{ item }}"}
    on_error: continue
  - id: merge
    predecessor: ticket
    cwd: "{{ inputs.repo }}"
    env: {APPROVED: "{{ worktrees.ticket | select | map(attribute='commit') | join(' ') }}"}
    script: for commit in $APPROVED; do git merge --no-edit $commit || exit; done
