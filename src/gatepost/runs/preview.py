"""A run as a person sees it in a table: with its reviews, and with drafts where it has no value."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

from gatepost.contracts import Contract, Keys
from gatepost.data.json import loads
from gatepost.data.parts import ABSENT, differing_keys, format_path, leaves_of, part_at, with_part
from gatepost.engine import Applied, Corrected, TaskError, find_step, model_answer, result_of
from gatepost.journal import Journal, Reviews, RunRow, TaskPath, TaskRow
from gatepost.reports import best_doubted
from gatepost.tables import Columns, nested
from gatepost.workflows import EvaluationError, Human, Prompt, Step, Workflow, name_of

_APPROVAL = {"type": "object", "properties": {"approved": {"type": "boolean"}}}


def output_step(workflow: Workflow) -> Step | None:
    """Return the step whose value is the workflow's output, unchanged, if there is one."""
    if workflow.output is None:
        return list(workflow.steps.values())[-1]
    name = workflow.output.source.strip("{} \n")
    return next((step for step in workflow.steps.values() if name_of(step.id) == name), None)


def columns_of(step: Step) -> Columns:
    """Return the columns of a step's value."""
    return _columns(step.contract, isinstance(step.action, Human) and step.action.approval)


@lru_cache(maxsize=64)
def _columns(contract: Contract | None, is_approval: bool) -> Columns:
    return Columns.of(Contract.load(_APPROVAL) if is_approval else contract)


def draft_of(journal: Journal, row: TaskRow, step: Step) -> Any:
    """Return the best answer that met the contract, of a task that has no value, or `ABSENT`."""
    if (draft := model_answer(row)) is not ABSENT or not isinstance(step.action, Prompt):
        return draft
    return _best_reply(journal, row, step)[0]


def faults_of_draft(journal: Journal, row: TaskRow, step: Step) -> list[Keys]:
    """Return the fields for which a failed task's draft was rejected."""
    if row.status != "failed" or model_answer(row) is not ABSENT:
        return []
    violations = loads(_best_reply(journal, row, step)[1])
    return [tuple(each["keys"]) for each in violations if each.get("keys")]


def _best_reply(journal: Journal, row: TaskRow, step: Step) -> tuple[Any, str]:
    """Return the data of the best reply that met the contract, and its violations as JSON."""
    doubted = best_doubted(journal, row.run_id, row.path)
    tries = (one for one in reversed(journal.tries(row.run_id, row.path)) if one.model)
    rejected = (
        (one.text or one.reply, one.violations) for one in tries if one.outcome == "rejected"
    )
    for text, violations in [(doubted[0] if doubted else None, "[]"), *rejected]:
        if text and step.contract is None:
            return text, violations
        if text and step.contract and (verdict := step.contract.check(text)).ok:
            return result_of(step.contract, verdict).data, violations
    return ABSENT, "[]"


class Preview:
    """Computes a run's output from its tasks' values, and finds which part came from which."""

    def __init__(self, journal: Journal, run: RunRow, workflow: Workflow) -> None:
        self.journal, self.run, self.workflow = journal, run, workflow
        self.reviews = Reviews(journal).of_run(run)
        self._output_step = output_step(workflow)

    @cached_property
    def values(self) -> Corrected:
        return Corrected(self.journal, self.run, self.workflow, self.reviews, is_preview=True)

    @property
    def applied(self) -> dict[str, Applied]:
        """By path, the reviewed tasks that have been read so far."""
        return self.values.applied if self.reviews else {}

    @cached_property
    def _rows(self) -> list[TaskRow]:
        return list(self.journal.tasks(self.run.id))

    @cached_property
    def tasks(self) -> dict[TaskPath, TaskRow]:
        """The rows of the tasks that do work, as they are stored. Of a loop, its last round."""
        rows = (row for row in self._rows if row.role == "task" and not row.again)
        found = ((TaskPath.parse(row.path), row) for row in rows)
        return {path: row for path, row in found if find_step(self.workflow, path)}

    @property
    def tolerated(self) -> list[TaskRow]:
        return [row for row in self._rows if row.status == "tolerated"]

    def unreached_model_tasks(self) -> list[TaskPath]:
        """Return the model tasks that a failure kept from starting, which a person may fill in."""
        steps = self.workflow.steps.values() if self.run.status == "failed" else ()
        asking = (s for s in steps if isinstance(s.action, Prompt) and not (s.for_each or s.until))
        return [path for step in asking if not self.values.stored(path := TaskPath(step=step.id))]

    def step(self, path: TaskPath) -> Step:
        step = find_step(self.workflow, path)
        assert step
        return step

    @cached_property
    def drafts(self) -> dict[str, Any]:
        """By path, the best that there is for each task that waits or has failed."""
        drafts = {}
        for path, row in self.tasks.items():
            if row.status in ("waiting", "failed") and self._accepted(path) is ABSENT:
                draft = draft_of(self.journal, row, self.step(path))
                applied = self.values.reviews.apply(path, row, draft)
                if applied:
                    self.values.applied[row.path] = applied
                drafts[row.path] = applied.merged.value if applied else draft
        return {path: draft for path, draft in drafts.items() if draft is not ABSENT}

    def value_of(self, path: TaskPath) -> Any:
        """Return a task's value with its reviews, or else its draft, or else `ABSENT`."""
        value = self._accepted(path)
        return self.drafts.get(str(path), ABSENT) if value is ABSENT else value

    def _accepted(self, path: TaskPath) -> Any:
        with suppress(TaskError, EvaluationError):
            if (row := self.values.row(path)) and row.status == "accepted":
                return self.values.value(row)
        return ABSENT

    def output_with(self, assumed: Mapping[str, Any]) -> Any:
        """Return the output as it would be if these tasks had these values, or else None."""
        for blanks in ({}, self._blanks) if self._blanks else ({},):
            values = self.values.variant(
                is_preview=True, assumed=blanks | self.drafts | dict(assumed)
            )
            with suppress(TaskError, EvaluationError):
                return values.output().data
        return None

    @cached_property
    def _blanks(self) -> dict[str, Any]:
        """A record of nulls for each step that a waiting run has no value for."""
        steps = self.workflow.steps.values() if self.run.status == "waiting" else ()
        unanswered = (s for s in steps if self._accepted(TaskPath(step=s.id)) is ABSENT)
        names = {step.id: columns_of(step).names() for step in unanswered if not step.for_each}
        return {step: nested((name, None) for name in own) for step, own in names.items() if own}

    def place_in_output(self, path: TaskPath) -> Keys | None:
        """Return where a task's value stands in the output, if it goes there as it is."""
        if self._output_step and path.whole_step == TaskPath(step=self._output_step.id):
            return () if path.item is None else (path.item,)
        return None

    def outputs_from(self, path: TaskPath, field: str) -> Iterator[str]:
        """Yield the parts of the output that one field of a task goes into.

        Steps may rename and compute, so the field is changed, and the outputs are compared.
        """
        if (start := self.place_in_output(path)) is not None:
            yield f"{format_path(start)}.{field}".strip(".").replace(".[", "[")
            return
        value = self.value_of(path)
        keys = _keys_of(field, value)
        for other in _other_values(part_at(value, keys)):
            changed = self.output_with({str(path): with_part(value, keys, other)})
            if changed is not None:
                differing = differing_keys(self._unchanged_output, changed)
                yield from (format_path(each) for each in differing)
                return

    @cached_property
    def _unchanged_output(self) -> Any:
        return self.output_with({})


def _keys_of(field: str, value: Any) -> Keys:
    """Return the keys of a field that is spelt as in a confidence. It may be absent."""
    present = (keys for keys, _ in leaves_of(value) if format_path(keys) == field)
    parts = re.findall(r"\[(\d+)\]|([^.\[]+)", field)
    return next(present, tuple(name or int(index) for index, name in parts))


def _other_values(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | Decimal):
        return [value + 1]
    return [f"?{value}?"] if isinstance(value, str) else ["?", 1]
