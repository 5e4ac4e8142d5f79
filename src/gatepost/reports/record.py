"""A run's record: what `--json` prints and `gatepost.run` returns."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from gatepost.data.json import loads
from gatepost.journal import Journal, RunStatus, Spent, TaskPath, TaskRow, Values
from gatepost.reports.status import status_of

_STEP_STATUS = {"accepted": "succeeded", "tolerated": "failed", "refused": "failed"}


class _Fields(dict[str, Any]):
    """Plain data whose keys can be read as attributes too."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            try:
                return self[name]
            except KeyError:
                raise AttributeError(name) from None


class Usage(_Fields):
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float | None


class StepRecord(_Fields):
    status: str
    value: Any
    errors: list[dict[str, Any]]
    calls: int


class RunRecord(_Fields):
    """The state of a run. A dict, whose keys can be read as attributes too."""

    run_id: str
    workflow: str
    status: RunStatus
    output: Any
    error: str | None
    usage: Usage
    steps: dict[str, StepRecord]
    waiting: list[dict[str, str]]
    scores: dict[str, float]


def plain_value(value: str, document: str | None) -> Any:
    return loads(value)


def read_record(
    journal: Journal, run_id: str, parse: Callable[[str, str | None], Any] = plain_value
) -> RunRecord:
    run = journal.find_run(run_id)
    status, values = status_of(journal, run), Values(journal, run.id, parse)
    spent = journal.spent_by_step(run.id)
    waiting = [] if status == "cancelled" else journal.waiting(run.id)
    waiting_steps = {TaskPath.parse(row.path).step_ids[0] for row in waiting}
    steps = {}
    for step_id in (step["id"] for step in loads(run.steps)):
        row = values.row(TaskPath(step=step_id))
        steps[step_id] = StepRecord(
            status=_step_status(row, status, step_id in waiting_steps),
            value=values.value(row),
            errors=values.errors(row),
            calls=spent.get(step_id, Spent()).calls,
        )
    return RunRecord(
        run_id=run.id,
        workflow=run.workflow,
        status=status,
        output=values.value(values.row("")),
        error=run.error,
        usage=Usage(asdict(journal.spent(run.id))),
        steps=steps,
        waiting=[_Fields(path=row.path, question=loads(row.given or '""')) for row in waiting],
        scores=journal.scores(run.id),
    )


def _step_status(row: TaskRow | None, run_status: RunStatus, is_waiting: bool) -> str:
    if row is None:
        return "pending"
    if row.status not in ("running", "waiting"):
        return _STEP_STATUS.get(row.status, row.status)
    if is_waiting:
        return "waiting"
    return run_status if run_status in ("running", "cancelled") else "interrupted"
