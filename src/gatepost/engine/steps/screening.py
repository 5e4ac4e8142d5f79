"""Deciding which of a model's answers a person sees, under `max_error` and `audit`."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gatepost.confidence import RISK, Confidence, ErrorControl, Selection, doubtful_fields
from gatepost.data.digest import digest
from gatepost.data.json import dumps
from gatepost.engine.judging import answer_digest, error_control
from gatepost.engine.task_inputs import TaskInputs
from gatepost.journal import Journal, PredictionRow, Predictions, Reviews, RunRow, TaskRow
from gatepost.models import Model, ModelSpec, reply_settings
from gatepost.workflows import Prompt


class _Standard(NamedTuple):
    """What one model was held to. A task that waits keeps these, to tell when they change."""

    model: str
    training: str | None
    scope: str
    max_error: float | None
    risk: float
    threshold: float | None

    def control(self, journal: Journal) -> ErrorControl:
        assert self.max_error
        return error_control(journal, self.scope, self.max_error, self.risk)


class Answer(NamedTuple):
    """Holds one model's best valid answer to a task."""

    model: str
    value: Any
    confidence: Confidence | None
    has_passed: bool


class Screening:
    """Sets the thresholds for one task, and puts its models' answers on record."""

    def __init__(
        self,
        journal: Journal,
        run: RunRow,
        workflow_id: str,
        inputs: TaskInputs,
        models: Sequence[tuple[ModelSpec, Model]],
    ) -> None:
        step, prompt = inputs.step, inputs.step.action
        assert isinstance(prompt, Prompt)
        self._journal, self._run, self._inputs, self._prompt = journal, run, inputs, prompt
        self._workflow_id, self._models = workflow_id, {model.name: model for _, model in models}
        self._standards: list[_Standard] = []
        risk = RISK / max(len(models), 1)
        for spec, model in models:
            training = model.tuning.id if model.tuning else None
            # A later model sees other questions once an earlier one has begun to pass some.
            before = [each.scope for each in self._standards if each.threshold is not None]
            asked = step.id, step.work_digest, step.gate_digest
            scope = digest(workflow_id, asked, training or str(spec), reply_settings(spec), before)
            own = _Standard(model.name, training, scope, prompt.max_error, risk, None)
            threshold = own.control(journal).threshold if own.max_error else prompt.min_confidence
            self._standards.append(own._replace(threshold=threshold))

    @property
    def thresholds(self) -> dict[str, float]:
        """By each model's name, the confidence that it needs under `max_error`."""
        held = (each for each in self._standards if each.max_error)
        return {each.model: math.inf if each.threshold is None else each.threshold for each in held}

    def record(
        self, row: TaskRow, case_digest: str, answers: Sequence[Answer]
    ) -> list[PredictionRow]:
        """Give a task its place in the queue, and return the rows to commit with it."""
        standards = {each.model: each for each in self._standards}
        rows = [self._row(standards[each.model], case_digest, each) for each in answers]
        if chosen := next((each for each in rows if each.selection), None):
            row.turn = chosen.cohort + chosen.draw
        passed = next((each for each in rows if each.passed), None)
        if passed and passed.selection:
            row.note(audit=True)
        if self._prompt.max_error:
            row.note(standards=[each._asdict() for each in self._standards])
            if passed:
                row.note(threshold=standards[passed.model].threshold)
        return rows

    def _row(self, standard: _Standard, case_digest: str, answer: Answer) -> PredictionRow:
        run, path, now = self._run, str(self._inputs.path), time.time()
        about, tuning = run.subject or run.id, self._models[answer.model].tuning
        earlier = standard.max_error and Predictions(self._journal).one(standard.scope, about, path)
        is_learnt = bool(tuning and case_digest in tuning.seen_cases)
        selection: Selection | None = None
        if _lot("audit", self._workflow_id, about, path) < self._prompt.audit:
            selection = "drawn"
        # One that was once held back for its confidence is no longer typical.
        was_screened = earlier and earlier.max_error and earlier.selection != "all"
        if standard.max_error and standard.threshold is None and not was_screened:
            selection = "all"
        return PredictionRow(
            scope=standard.scope,
            about=about,
            path=path,
            run_id=run.id,
            workflow_id=self._workflow_id,
            workflow=self._inputs.scope.workflow.name,
            step=self._inputs.step.id,
            model=answer.model,
            chain=dumps(list(self._models)),
            answer=answer_digest(answer.value),
            confidence=answer.confidence["overall"] if answer.confidence else None,
            learnt=int(is_learnt),
            cohort=earlier.cohort if earlier else Reviews(self._journal).last_id(),
            batch_id=run.batch_id,
            batch_position=run.batch_position,
            draw=_lot("order", self._workflow_id, about, path),
            selection=None if is_learnt else selection,
            passed=int(answer.has_passed),
            max_error=standard.max_error,
            risk=standard.risk,
            created=now,
            updated=now,
        )


def _lot(*keys: str) -> float:
    """Draw a number from 0 to 1 that stays the same for one task. A workflow's id is random."""
    return int(digest(*keys)[:12], 16) / 16**12


def has_other_standards(
    journal: Journal, row: TaskRow, training_of: Callable[[Path], str | None]
) -> bool:
    """Say whether a task that waits would now be held to another threshold, or have a new model."""
    return any(
        (row.doubt is not None and each.control(journal).threshold != each.threshold)
        or (each.training and each.training != training_of(Path(each.model.removeprefix("local:"))))
        for each in _standards_of(row)
    )


def why_it_waits(journal: Journal, row: TaskRow) -> str | None:
    """Give the reason why a model task waits. Under `max_error`, that changes with each review."""
    standards = () if row.doubt is None else _standards_of(row)
    told = (_explained(each, each.control(journal), row) for each in standards)
    return "; ".join(told) or row.noted("reason")


def _explained(standard: _Standard, control: ErrorControl, row: TaskRow) -> str:
    state = control.explain(standard.model)
    if control.threshold is not None and control.threshold != standard.threshold:
        return f"{state} by now; run it again to have that applied"
    return state if control.threshold is None else f"{state}, and this has {row.doubt or 0:g}"


def _standards_of(row: TaskRow) -> Iterator[_Standard]:
    return (_Standard(**each) for each in row.noted("standards") or ())


def doubt_of(prompt: Prompt, row: TaskRow) -> float | None:
    """Return the confidence of an answer that a person should review, or 0 if it has none."""
    confidence = row.noted("confidence")
    is_doubtful = confidence and doubtful_fields(confidence, threshold_of(prompt, row))
    if not (is_doubtful or any(map(row.noted, ("partly_read", "doubts", "audit")))):
        return None
    return float(confidence["overall"]) if confidence else 0


def threshold_of(prompt: Prompt, row: TaskRow) -> float | None:
    """Return the confidence below which a field of a task's answer is doubtful."""
    threshold: float | None = row.noted("threshold")
    return prompt.min_confidence if threshold is None else threshold
