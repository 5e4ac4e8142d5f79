"""A run, a piece at a time, so that looking at a large one stays quick."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, cast

from typing_extensions import TypedDict

from gatepost.data.json import dumps, loads
from gatepost.journal import (
    ChildSummary,
    Journal,
    Role,
    RunQueries,
    RunRow,
    TaskPath,
    TaskStatus,
    Values,
)
from gatepost.reports.details import (
    RunSummary,
    TryDetail,
    find_task,
    gist_of_error,
    moment,
    run_summary,
    try_detail,
)
from gatepost.reports.record import Usage, usage_of
from gatepost.reports.status import RunSnapshot, ShownStatus, task_status

PartFilter = TaskStatus | Literal["repaired"]
"""A status, or the parts that had a repair."""

_NAMED_TASKS = 5
_FAILURES: tuple[TaskStatus, ...] = ("failed", "tolerated")
_SHOWN_CHARACTERS = 1_000_000
_ACTIVITY_SHOWN = 200
_NEXT_LEVEL = re.compile(r"\[\d+\]|@\d+|(?:^|/)[^\[@/]+")


class StepOverview(TypedDict):
    """A step in the run's graph. `counts` has its parts by status."""

    id: str
    path: str
    kind: str
    description: str
    after: list[str]
    status: ShownStatus
    items: int | None
    counts: dict[str, int]
    repairs: int


class SomePaths(TypedDict):
    """How many tasks there are, and the first few."""

    count: int
    paths: list[str]


class Overview(RunSummary):
    """A run and its steps, with no value."""

    error: str | None
    scores: dict[str, float]
    last_event: int
    last_alive: str
    """The time of its last event or heartbeat."""
    was_killed: bool
    batch_id: str | None
    steps: list[StepOverview]
    waiting: SomePaths
    failed: SomePaths
    tolerated: SomePaths
    in_flight: SomePaths


class ActivityLine(TypedDict):
    """One thing that a task did. `kind` is the `status` of its event."""

    at: str
    kind: str
    tool: str | None
    text: str


class TaskPage(TypedDict):
    """A task with its own tries. Data comes as JSON text, since a browser rounds long numbers."""

    path: str
    ancestors: list[str]
    role: Role
    status: ShownStatus
    error: str | None
    seconds: float | None
    usage: Usage
    item: str | None
    given: str | None
    value: str | None
    document: str | None
    too_large: list[str]
    """Which of `given` and `value` are left out, to be downloaded."""
    tries: list[TryDetail]
    activity: list[ActivityLine]
    """The latest of it. The event stream has it all."""
    worktree: dict[str, str] | None
    steps: list[StepOverview]
    """Those of the workflow that it uses."""
    skipped_because: str | None
    is_models: bool


class PartLine(TypedDict):
    """One part of a task. `preview` is the gist of its error, or the start of its value."""

    path: str
    role: Role
    status: ShownStatus
    items: int | None
    seconds: float | None
    preview: str | None
    repairs: int


class PartsPage(TypedDict):
    """Some of the items, rounds or steps directly inside a task, and how many there are."""

    total: int
    counts: dict[str, int]
    parts: list[PartLine]


class RunPages:
    """The viewer's pages of one run, as it is when this is made."""

    def __init__(self, journal: Journal, run: RunRow) -> None:
        self._journal = journal
        self._queries = RunQueries(journal, run.id)
        # Read before the rest, so that whoever follows from here misses no change.
        self._last_event, self._last_alive = journal.last_event(run.id)
        self._run = journal.find_run(run.id)
        self._values = Values(journal, run.id)
        self._now = RunSnapshot(journal, self._run)

    def overview(self) -> Overview:
        run, status, waiting = self._run, self._now.status, self._now.waiting
        failed, tolerated = self._queries.failures()
        summary = run_summary(self._journal, run, self._usage(""))
        running_for = time.time() - run.claimed if status == "running" else 0
        return {
            **summary,
            "status": status,
            "seconds": summary["seconds"] + running_for,
            "error": run.error,
            "scores": self._journal.scores(run.id),
            "last_event": self._last_event,
            "last_alive": moment(max(self._last_alive, run.alive or 0)),
            "was_killed": (run.status, status) == ("running", "interrupted"),
            "batch_id": run.batch_id,
            "steps": list(self._steps("", loads(run.steps))),
            "waiting": _some(waiting),
            "failed": _some(failed),
            "tolerated": _some(tolerated),
            "in_flight": _some(self._now.in_flight if status == "running" else []),
        }

    def task(self, name: str) -> TaskPage:
        """The empty name is the run, with its inputs and output."""
        row = self._values.row(name)
        path = TaskPath.parse(name) if row else find_task(self._journal, self._run, name)
        result = row if row and row.status == "accepted" else None
        if result and result.role == "rounds":
            result = self._journal.last_round(self._run.id, name)
        inner = self._listed(path).get("steps", []) if name else []
        given = row.given if row and row.role != "items" else None
        texts = {"given": given, "value": result.value if result else None}
        too_large = [key for key, text in texts.items() if len(text or "") > _SHOWN_CHARACTERS]
        return TaskPage(
            path=name,
            ancestors=[str(up) for up in path.ancestors()][::-1],
            role=row.role if row else "task",
            status=task_status(self._now, name, row.status if row else None),
            error=row.error if row else None,
            seconds=row.finished - row.started if row and row.finished else None,
            usage=self._usage(name),
            item=self._item(path),
            given=None if "given" in too_large else texts["given"],
            value=None if "value" in too_large else texts["value"],
            document=result.document if result and "value" not in too_large else None,
            too_large=too_large,
            tries=[try_detail(one) for one in self._journal.tries(self._run.id, name)],
            activity=[
                ActivityLine(at=moment(e.at), kind=e.status, tool=e.name, text=e.message or "")
                for e in self._journal.activity(self._run.id, name, _ACTIVITY_SHOWN)
            ],
            worktree=self._values.worktree(row) if row and row.role != "items" else None,
            steps=list(self._steps(name, inner)) if row and row.role == "workflow" else [],
            skipped_because=self._why_skipped(path) if row and row.status == "skipped" else None,
            is_models=self._listed(path).get("kind") == "prompt",
        )

    def troubles(self, limit: int, offset: int) -> PartsPage:
        """The tasks that failed, at any depth, whether or not that was tolerated."""
        found = dict(zip(_FAILURES, self._queries.failures(), strict=True))
        paths = [path for each in found.values() for path in each]
        parts = map(self._queries.part, paths[offset : offset + limit])
        return PartsPage(
            total=len(paths),
            counts={status: len(each) for status, each in found.items() if each},
            parts=[self._line(part, 0) for part in parts],
        )

    def _usage(self, name: str) -> Usage:
        count = partial(self._journal.spent, self._run.id, name)
        return usage_of(self._queries.remembered(("spent", name), count))

    def _listed(self, path: TaskPath) -> dict[str, Any]:
        """The step, as the run's row lists it. Earlier releases listed no inner ones."""
        step: dict[str, Any] = {"steps": loads(self._run.steps)}
        for step_id in path.step_ids:
            step = next((each for each in step.get("steps", ()) if each["id"] == step_id), {})
        return step

    def _why_skipped(self, path: TaskPath) -> str | None:
        step = self._listed(path)
        for other in () if step.get("join") or path.item is not None else step.get("after", ()):
            if (row := self._values.row(TaskPath(path.scope, other))) and row.status != "accepted":
                fate = "was skipped" if row.status == "skipped" else "failed"
                return f'it comes after "{other}", which {fate}'
        if (item := self._item(path)) == "null" or (item == '""' and not step.get("when")):
            return "its item is empty"
        return f"its condition was false: {step['when']}" if step.get("when") else None

    def parts(self, name: str, only: PartFilter | None, limit: int, offset: int) -> PartsPage:
        """Those in flight come first."""
        flying = [p for p in self._now.in_flight if str(TaskPath.parse(p).parent) == name]
        counts = Counter(self._queries.statuses(name)) + Counter(running=len(flying))
        repairs = self._repairs_inside(name)
        first = list(repairs) if only == "repaired" else flying if only in (None, "running") else []
        page = [self._queries.part(path) for path in first[offset : offset + limit]]
        if only != "repaired":
            page += self._queries.parts(name, only, limit - len(page), max(offset - len(first), 0))
        return PartsPage(
            total=counts.total(),
            counts=counts + Counter(repaired=len(repairs)),
            parts=[self._line(part, repairs[part.path]) for part in page],
        )

    def _line(self, part: ChildSummary, repairs: int) -> PartLine:
        status = task_status(self._now, part.path, part.status)
        line = part._asdict() | {"status": status, "repairs": repairs}
        del line["error"]
        if part.error:
            line["preview"] = gist_of_error(part.error)
        return cast(PartLine, line)

    def _repairs_inside(self, name: str) -> Counter[str]:
        """For each direct part of a task, its own repairs and those of all that it holds."""
        repairs: Counter[str] = Counter()
        for path, count in self._queries.repairs().items():
            if path.startswith(name) and (level := _NEXT_LEVEL.match(path, len(name))):
                repairs[path[: level.end()]] += count
        return repairs

    def _steps(self, scope: str, steps: list[dict[str, Any]]) -> Iterator[StepOverview]:
        repairs = self._repairs_inside(scope) if steps else Counter()
        for step in steps:
            path = str(TaskPath(scope, step["id"]))
            row = self._values.row(path)
            progress = {
                "status": task_status(self._now, path, row.status if row else None),
                "items": row.items if row else None,
                "counts": self._queries.statuses(path) if row else {},
                "repairs": repairs[path],
            }
            own = {key: step[key] for key in ("id", "kind", "description", "after")}
            yield cast(StepOverview, own | progress | {"path": path})

    def _item(self, path: TaskPath) -> str | None:
        if path.item is None:
            return None
        # A resume may have listed fewer items than there are tries on record for.
        items = (self._values.given(path.whole_step) or [])[path.item :]
        return dumps(items[0]) if items else None


def _some(paths: list[str]) -> SomePaths:
    return SomePaths(count=len(paths), paths=paths[:_NAMED_TASKS])
