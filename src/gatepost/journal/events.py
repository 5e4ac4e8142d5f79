"""What happens in a run. An event is written to the journal first, and told from there."""

from dataclasses import dataclass
from typing import Any, Literal

from gatepost.data.json import loads
from gatepost.journal.rows import TaskRow, TryKind, TryRow

EventKind = Literal["run", "task", "try", "activity"]


@dataclass(frozen=True)
class Event:
    """A run, a task or a try has a new status, or a task has done something.

    The fields after `at` are set where they apply.
    """

    seq: int
    """Counted from 1 within the run, without gaps."""
    kind: EventKind
    path: str | None
    """The task's, such as `each[17]/review`. None for the run."""
    status: str
    """A task that begins is `running`, and a call that begins `unfinished`.

    An activity is `stderr`; an agent's `conversation`, `said`, `tool`, `result`, `tool_error` or
    `denied`; or a worktree's `commit` or `undone`.
    """
    at: float
    """Seconds since 1970."""
    items: int | None = None
    """The length of a `for_each`."""
    try_kind: TryKind | None = None
    name: str | None = None
    """The tool or the hook that was tried."""
    call: str | None = None
    """The id that an agent's tool call shares with its result."""
    model: str | None = None
    tokens: int = 0
    repair: bool = False
    """The call was made after a rejected one."""
    violations: int = 0
    confidence: float | None = None
    message: str | None = None
    """The error, the first violation, what a call waits for, or an activity's text."""
    until: float | None = None
    """When a call that is `waiting` will be sent again."""


def task_facts(row: TaskRow) -> dict[str, Any]:
    return _given(items=row.items, message=row.error)


def try_facts(row: TryRow) -> dict[str, Any]:
    faults, details = loads(row.violations), loads(row.details) if row.details else {}
    first = faults and ": ".join(filter(None, (faults[0]["path"], faults[0]["message"])))
    return _given(
        try_kind=row.kind,
        name=row.name,
        model=row.model,
        # A call that is ruled on later has told of its tokens already.
        tokens=None if details.get("ruled") else row.input_tokens + row.output_tokens or None,
        repair=bool(row.repair) or None,
        violations=len(faults) or None,
        confidence=(details.get("confidence") or {}).get("overall"),
        message=row.error or first or None,
    )


def _given(**facts: Any) -> dict[str, Any]:
    return {name: fact for name, fact in facts.items() if fact is not None}
