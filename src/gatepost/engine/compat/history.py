"""A run's finished tasks, read from the journal only as far as an expression asks for them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from gatepost.engine.budget import Scope
from gatepost.journal import TaskPath, TaskRow, Values


class RecordedHistory:
    """A `History`. It keeps what it has read, so ask only about tasks that have settled."""

    def __init__(self, values: Values, path: str, scope: Scope | None = None) -> None:
        self.path = path
        self._values = values
        self._scope = scope
        self._rows: dict[str, TaskRow | None] = {}
        self._read: dict[str, Any] = {}

    @cached_property
    def inputs(self) -> Any:
        return self._scope.inputs if self._scope else self._values.given(self.path)

    @cached_property
    def outer(self) -> RecordedHistory:
        around = self._scope.outer if self._scope else None
        return RecordedHistory(self._values, TaskPath.parse(self.path).scope, around)

    def inside(
        self, step: str, *, item: int | None = None, round: int | None = None
    ) -> RecordedHistory:
        return RecordedHistory(self._values, str(TaskPath(self.path, step, item, round)))

    def succeeded(self, step: str) -> bool:
        row = self._row(step)
        return bool(row and row.status == "accepted")

    def error(self, step: str) -> str | None:
        row = self._row(step)
        return row.error if row and row.status == "tolerated" else None

    def value(self, step: str, *, round: int | None = None) -> Any:
        if round is not None:
            return self._values.value(self._values.row(TaskPath(self.path, step, None, round)))
        if step not in self._read:
            self._read[step] = self._values.value(self._row(step))
        return self._read[step]

    def _row(self, step: str) -> TaskRow | None:
        if step not in self._rows:
            self._rows[step] = self._values.row(TaskPath(self.path, step))
        return self._rows[step]
