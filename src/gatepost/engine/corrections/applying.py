"""Finding the reviews that hold for a task, and making its value from them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gatepost.confidence import Confidence
from gatepost.contracts import Keys
from gatepost.data.json import dumps, loads, loads_exact
from gatepost.data.parts import ABSENT, format_path, is_same, part_at, with_part
from gatepost.engine.acceptance import Accepted, check_data, gives_text, result_of
from gatepost.engine.corrections.basis import Bases, Basis, form_digest, form_for
from gatepost.engine.corrections.merging import Merged, Versions, merge
from gatepost.journal import ReviewRow, Reviews, RunRow, TaskPath, TaskRow, exact_value
from gatepost.workflows import EvaluationError, Prompt, Step, render_prompt

if TYPE_CHECKING:
    from gatepost.engine.context import RunContext

_SHOWN_CHARACTERS = 80


@dataclass
class Applied:
    """A task's value with its reviews applied."""

    merged: Merged
    result: Accepted | None
    """None if the contract rejects the value, as when it lacks a field that is now required."""
    reviews: list[ReviewRow]
    """Those that gave some of it, the latest first."""
    notes: list[str] = field(default_factory=list)
    is_same_prompt: bool = True
    """Whether the latest was made under the prompt and the earlier values that there are now."""

    @cached_property
    def _unsettled(self) -> list[str]:
        """The paths of the parts that still have the model's values."""
        return [format_path(keys) for keys in (*self.merged.unreviewed, *self.merged.contested)]

    def doubts_left(self, row: TaskRow) -> dict[str, str]:
        """Return what the source says against those fields that still have the model's values."""
        doubts: dict[str, str] = row.noted("doubts") or {}
        return {name: why for name, why in doubts.items() if not self.settles(name)}

    def settles(self, field: str) -> bool:
        """Say whether the field at this path has a person's value."""
        return not _is_among(field, self._unsettled)

    def confidence_left(self, confidence: Confidence | None) -> Confidence | None:
        """Return the model's confidence in the fields that still have its values."""
        if not (confidence and self._unsettled):
            return None
        if "" in self._unsettled:
            return confidence
        fields = {
            name: chance for name, chance in confidence["fields"].items() if not self.settles(name)
        }
        return Confidence(overall=math.prod(fields.values()), fields=fields) if fields else None


def _is_among(name: str, parts: list[str]) -> bool:
    return any(each in (name, "") or name.startswith((f"{each}.", f"{each}[")) for each in parts)


def model_answer(row: TaskRow | None) -> Any:
    """Return the value that a task's own work gave, or its draft, or `ABSENT`."""
    if row is None:
        return ABSENT
    details = loads_exact(row.details or "{}")
    if "model_answer" in details:
        return loads_exact(details["model_answer"]) if details["model_answer"] else ABSENT
    return exact_value(row.value, row.document) if row.value else details.get("draft", ABSENT)


def occurrence_of(run: RunRow) -> int:
    """Return which of a batch's identical rows this run is for, counting from 1."""
    return int(run.batch_key.rpartition("-")[2]) if run.batch_key else 1


class RunReviews:
    """Applies the reviews that may hold for one run to its tasks."""

    def __init__(self, context: RunContext, reviews: Sequence[ReviewRow]) -> None:
        self._context = context
        self._bases = Bases(context)
        self._by_step: dict[tuple[str, ...], list[ReviewRow]] = defaultdict(list)
        for review in reviews:
            self._by_step[tuple(TaskPath.parse(review.path).step_ids)].append(review)
        self.matched: set[int | None] = set()
        """The ids of the reviews that have been found to hold for some task."""

    def is_about(self, path: TaskPath) -> bool:
        return tuple(path.step_ids) in self._by_step

    def apply(self, path: TaskPath, row: TaskRow | None, answer: Any) -> Applied | None:
        """Merge the task's reviews with `answer`, the model's. Returns None if it has none."""
        if not (reviews := self._by_step.get(tuple(path.step_ids))):
            return None
        step, basis = self._context.step(path), self._bases.of(path, row)
        holding = [review for review in reviews if self._holds(review, path, row, basis)]
        if not holding:
            return None
        self.matched.update(review.id for review in holding)
        latest, *older = sorted(holding, key=lambda r: self._rank(r, path, basis), reverse=True)
        is_same_question = not self._is_asked_otherwise(latest, basis) and (
            latest.noted("form") == form_digest(step.contract)
        )
        if is_same_question and not latest.noted("unseen"):
            data = exact_value(latest.value, latest.document)
            if result := _gated(step, data):
                return Applied(Merged(result.data), result, [latest])
        applied = self._merged(step, basis, [latest, *older], answer)
        applied.is_same_prompt = not self._is_asked_otherwise(latest, basis)
        if answer is ABSENT and not applied.is_same_prompt:
            applied.notes.append("the prompt has changed since this was filled in")
        return applied

    def _holds(self, review: ReviewRow, path: TaskPath, row: TaskRow | None, basis: Basis) -> bool:
        noted, own = loads(review.details or "{}"), TaskPath.parse(review.path)
        if "read" not in noted:
            return own == path
        is_last_round = bool(path.round and not (row and row.again) and noted.get("last_round"))
        if _rounds(own) != _rounds(path) and not is_last_round:
            return False
        if any(basis.read.get(name, sha) != sha for name, sha in noted["read"].items()):
            return False
        is_own = review.run_id == self._context.run.id
        return is_own or noted["inputs"] == basis.inputs or self._has_same_prompt(review, path, row)

    def _has_same_prompt(self, review: ReviewRow, path: TaskPath, row: TaskRow | None) -> bool:
        """Say whether the inputs that differ are ones that the task does not read."""
        action = self._context.step(path).action
        with suppress(EvaluationError):
            if row and isinstance(action, Prompt):
                before = review.prompt or render_prompt(action, loads_exact(review.inputs))
                return before == row.prompt
        return False

    def _rank(self, review: ReviewRow, path: TaskPath, basis: Basis) -> tuple[Any, ...]:
        """Rank a review: identical rows or items each keep their own, and else the latest wins."""
        is_own_row = (review.noted("occurrence") or 1) == occurrence_of(self._context.run)
        is_own_item = TaskPath.parse(review.path).item == path.item
        return is_own_row, is_own_item, not self._is_asked_otherwise(review, basis), review.id

    def _is_asked_otherwise(self, review: ReviewRow, basis: Basis) -> bool:
        return review.noted("asked") not in (None, basis.asked)

    def _merged(self, step: Step, basis: Basis, reviews: list[ReviewRow], answer: Any) -> Applied:
        merged, used = self._layered(step, basis, reviews, answer, [])
        result = _gated(step, merged.value)
        if not result and answer is not ABSENT:
            # The fields at fault give way first, and if that is not enough, the whole record.
            violations = check_data(step.contract, merged.value).violations
            whole: list[Keys] = [()]
            for refused in ([tuple(each.keys or ()) for each in violations], whole):
                if not result:
                    merged, used = self._layered(step, basis, reviews, answer, refused)
                    result = _gated(step, merged.value)
        notes = [
            f"{_named(keys)} was reviewed as {_shown(value)}, but its question has changed"
            for keys, value in merged.contested.items()
        ]
        notes += [
            f"{_named(keys)} was corrected to {_shown(value)}, but is no longer a field"
            for keys, value in merged.dropped.items()
        ]
        if answer is ABSENT and merged.unreviewed and not reviews[0].noted("unseen"):
            notes.append(f"nobody has filled in {', '.join(map(_named, merged.unreviewed))}")
        return Applied(merged, result, used, notes)

    def _layered(
        self, step: Step, basis: Basis, reviews: list[ReviewRow], answer: Any, refused: list[Keys]
    ) -> tuple[Merged, list[ReviewRow]]:
        """Take each field from the first of the reviews that is about it."""
        merged, used = self._merge(step, basis, reviews[0], answer, refused), reviews[:1]
        for review in reviews[1:]:
            # The items of two reviews' lists need not be the same ones.
            wanted = [keys for keys in merged.unreviewed if all(isinstance(k, str) for k in keys)]
            if not wanted:
                break
            older = self._merge(step, basis, review, answer, refused)
            for keys in wanted:
                if any(_is_within(keys, other) for other in older.unreviewed):
                    continue
                merged.value = with_part(merged.value, keys, part_at(older.value, keys))
                merged.unreviewed.remove(keys)
                merged.unreviewed += [
                    other for other in older.unreviewed if _is_within(other, keys)
                ]
                merged.contested |= {
                    k: v for k, v in older.contested.items() if _is_within(k, keys)
                }
                used = used if review in used else [*used, review]
        return merged, used

    def _merge(
        self, step: Step, basis: Basis, review: ReviewRow, answer: Any, refused: list[Keys]
    ) -> Merged:
        draft = ABSENT if review.draft is None else loads_exact(review.draft)
        form = (key := review.noted("form")) and Reviews(self._context.journal).form(key)
        merged = merge(
            Versions(draft, loads_exact(review.value), answer),
            (form, form_for(step.contract)),
            prompt_changed=self._is_asked_otherwise(review, basis),
            unseen=list(map(tuple, review.noted("unseen") or ())),
            refused=refused,
        )
        # An XML document may hold more than its data, so one that says the same is kept.
        for document in (exact_value(review.value, review.document), answer):
            if hasattr(document, "xml") and is_same(document, merged.value):
                merged.value = document
                break
        return merged


def _gated(step: Step, data: Any) -> Accepted | None:
    if data is ABSENT:
        return None
    if step.contract is None and gives_text(step):
        return Accepted("text", dumps(data)) if isinstance(data, str) else None
    verdict = check_data(step.contract, data)
    return result_of(step.contract, verdict) if verdict.ok else None


def _rounds(path: TaskPath) -> list[int]:
    return [each.round for each in (path, *path.ancestors()) if each.round]


def _is_within(keys: Keys, outer: Keys) -> bool:
    return keys[: len(outer)] == outer


def _named(keys: Keys) -> str:
    return format_path(keys) or "this"


def _shown(value: Any) -> str:
    text = "empty" if value is None else dumps(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[: _SHOWN_CHARACTERS - 1]}\u2026"
