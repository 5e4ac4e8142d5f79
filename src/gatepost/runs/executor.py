"""Performing one task and committing its row. Every driver uses this."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from gatepost._json import dumps
from gatepost.models import ModelPool
from gatepost.runs import composites
from gatepost.runs.choices import Choices
from gatepost.runs.code_steps import run_code
from gatepost.runs.context import RunContext
from gatepost.runs.failures import FatalError, TaskError, listing
from gatepost.runs.gate import Gate, Result, check_data
from gatepost.runs.hooks import Hooks
from gatepost.runs.journal import TaskState
from gatepost.runs.model_steps import ModelSteps
from gatepost.runs.observer import Observer
from gatepost.runs.paths import ROOT, TaskPath
from gatepost.runs.planner import Outcome, State, Task, is_unit, role_of
from gatepost.runs.rows import FINISHED, TaskRow
from gatepost.runs.sight import Sight
from gatepost.runs.tries import TryLog
from gatepost.workflows import EvaluationError, Human, Prompt, Uses


def recorded_outcome(row: TaskRow | TaskState) -> Outcome | None:
    """What the planner may take as known from a row."""
    if row.status in FINISHED:
        return Outcome(State(row.status), again=bool(row.again))
    if row.status == "running" and row.role != "task":
        return Outcome(State.OPEN, items=row.items or 0)
    return None


def accept(row: TaskRow, result: Result, sight: Sight | None) -> None:
    if sight:
        until = sight.step.until
        row.again = int(bool(until and not until.holds(sight.names | {"output": result.data})))
        row.gate_digest = sight.step.gate_digest
    row.status = "accepted"
    row.format, row.value, row.document = result.format, result.value, result.document


class Executor:
    def __init__(
        self, context: RunContext, choices: Choices, pool: ModelPool, observer: Observer
    ) -> None:
        self._context = context
        self._journal = context.journal
        self._run_id = context.run.id
        self._has_workers = bool(choices.temporal)
        self._models = ModelSteps(context.journal, choices, pool)
        self._redact: Callable[[str], str] = pool.redact
        self._observer = observer
        self._hooks = Hooks(context, observer, pool.redact)

    async def perform(
        self, task: Task, before_failing: Callable[[], Awaitable[None]] | None = None
    ) -> Outcome:
        """The row is on disk when this returns. Raises only what the journal or the caller does."""
        await self._hooks.catch_up()
        path = task.path
        row = self._row(task)
        if row.status in FINISHED:
            return self._settled(row)
        log = TryLog(self._journal, self._run_id, path, self._observer, self._redact)
        failure = None
        try:
            if task.action == "skip":
                row.status = "skipped"
            elif task.action == "close":
                await self._close(task, row, log)
            else:
                await self._start(path, row, log)
        except (TaskError, EvaluationError) as error:
            if before_failing:
                await before_failing()
            failure = self._fail(task, row, error)
        if not self._commit(row, log):
            return self._settled(self._journal.task(self._run_id, row.path) or row)
        await self._hooks.after(row)
        if row.status != "running":
            self._context.settled(path, row)
        return failure or recorded_outcome(row) or Outcome(State.WAITING)

    def give_up(self, task: Task, error: TaskError) -> Outcome:
        """Fail a task that no worker could settle."""
        row = self._row(task)
        log = TryLog(self._journal, self._run_id, task.path, self._observer, self._redact)
        failure = self._fail(task, row, error)
        if self._commit(row, log) and failure:
            return failure
        return self._settled(self._row(task))

    def _row(self, task: Task) -> TaskRow:
        path = task.path
        if self._may_have_row(task) and (row := self._journal.task(self._run_id, str(path))):
            return row
        return TaskRow(
            run_id=self._run_id,
            path=str(path),
            parent=str(path.parent),
            step=path.step,
            item=path.item,
            round=path.round,
            status="running",
            work_digest=self._context.step(path).work_digest,
            started=time.time(),
        )

    def _may_have_row(self, task: Task) -> bool:
        """The planner runs no task that the owner has settled, but workers and people write too."""
        if task.action != "run" or self._has_workers:
            return True
        return isinstance(self._context.step(task.path).action, Human)

    def _settled(self, row: TaskRow) -> Outcome:
        """Another process got there first, as a person's answer may."""
        outcome = recorded_outcome(row)
        assert outcome
        return outcome

    def _commit(self, row: TaskRow, log: TryLog) -> bool:
        if row.status not in ("running", "waiting"):
            row.finished = time.time()
        with self._journal.transaction():
            if log.accepted:
                self._journal.put_try(log.accepted)
            written = self._journal.put_task(row)
            if written:
                self._hooks.owe(row, log)
            elif log.accepted:
                # Another worker got there first.
                log.accepted.outcome = "superseded"
                self._journal.put_try(log.accepted)
        if log.accepted:
            self._observer.tried(log.accepted)
        if written:
            self._observer.wrote(row)
        return written

    def _fail(self, task: Task, row: TaskRow, error: Exception) -> Outcome | None:
        row.error = self._redact(str(error))
        fatal = isinstance(error, FatalError)
        step = None if task.path == ROOT else self._context.step(task.path)
        if step and step.tolerant and is_unit(step, task.path) and not fatal:
            row.status = "tolerated"
            return None
        row.status = "failed"
        cause = task.failure.cause if task.failure else row.path
        return Outcome(State.FATAL if fatal else State.FAILED, cause=cause)

    async def _start(self, path: TaskPath, row: TaskRow, log: TryLog) -> None:
        sight = self._context.sight(path)
        step, action = sight.step, sight.step.action
        if is_unit(step, path) and _is_passed_over(sight):
            row.status = "skipped"
            return
        role = role_of(step, path)
        if role == "items":
            items = composites.list_items(sight)
            row.given, row.items = dumps(items), len(items)
        elif role != "rounds":
            require_input(sight)
            if isinstance(action, Uses):
                row.given = composites.inputs_for(action, sight)
            else:
                await self._run_with_restarts(sight, row, log)
        row.role = role

    async def _run_with_restarts(self, sight: Sight, row: TaskRow, log: TryLog) -> None:
        for _ in range(sight.step.restarts):
            try:
                return await self._run(sight, row, log)
            except FatalError:
                raise
            except (TaskError, EvaluationError):
                await asyncio.sleep(sight.step.pause)
        return await self._run(sight, row, log)

    async def _run(self, sight: Sight, row: TaskRow, log: TryLog) -> None:
        action, gate = sight.step.action, Gate(sight, self._run_id)
        if isinstance(action, Human):
            if row.status == "refused":
                raise TaskError(row.error)
            row.status, row.given = "waiting", dumps(action.question.render(sight.names).strip())
            row.work_digest = sight.step.work_digest
            return
        if sight.path == TaskPath(step=sight.step.id):
            # So that others can see the step at work. Items and rounds are spared the write.
            self._commit(row, log)
        async with sight.scope.in_time():
            await self._hooks.before(sight, log)
            if isinstance(action, Prompt):
                result = await self._models.run(action, sight, gate, log, row)
            else:
                assert not isinstance(action, Uses)
                result = await run_code(action, sight, gate, log)
        accept(row, result, sight)

    async def _close(self, task: Task, row: TaskRow, log: TryLog) -> None:
        if task.failure:
            cause = self._journal.task(self._run_id, task.failure.cause)
            assert cause
            kind = FatalError if task.failure.state == State.FATAL else TaskError
            raise kind(f"{cause.path}: {cause.error}")
        if row.role == "workflow":
            await self._leave(task.path, row, log)
            return
        if row.role == "items":
            composites.require_a_survivor(self._context, row)
        else:
            composites.require_an_end(self._context, row)
        row.status = "accepted"

    async def _leave(self, path: TaskPath, row: TaskRow, log: TryLog) -> None:
        result = composites.output_of(self._context, row.path)
        sight = None if path == ROOT else self._context.sight(path)
        if sight and (sight.step.contract or sight.step.checks):
            gate, attempt = Gate(sight, self._run_id), log.begin()
            verdict = await gate.check_data(result.data)
            if not verdict.ok:
                attempt.reply = result.document or result.value
                log.end(attempt, "rejected", verdict)
                raise TaskError(listing("its output was rejected", verdict.violations))
            result = gate.result(verdict) if sight.step.contract else result
        accept(row, result, sight)


def _is_passed_over(sight: Sight) -> bool:
    is_gap = sight.path.item is not None and sight.own["item"] is None
    return is_gap or (sight.step.when is not None and not sight.step.when.holds(sight.names))


def require_input(sight: Sight) -> None:
    if sight.step.input and not (verdict := check_data(sight.step.input, sight.payload)).ok:
        raise TaskError(listing("what the step sees fails its `input`", verdict.violations))
