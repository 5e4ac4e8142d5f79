"""Putting one task's tries on record."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from gatepost.contracts import Verdict
from gatepost.data.json import dumps
from gatepost.engine.budget import Scope
from gatepost.journal import Journal, TaskPath, TryKind, TryRow
from gatepost.models import Message, Wait
from gatepost.repair import Try

_MAY_HOLD_A_KEY = ("messages", "reply", "text", "reasoning", "violations", "fixes", "error", "log")


class TryLog:
    """Writes one task's tries to the journal, with any API key in them masked.

    The accepted try is held back, to be committed with the task's row: a kill leaves both or
    neither.
    """

    def __init__(
        self,
        journal: Journal,
        run_id: str,
        path: TaskPath,
        warn: Callable[[str], None],
        redact: Callable[[str], str],
    ) -> None:
        self.redact = redact
        self.accepted: TryRow | None = None
        self._journal = journal
        self._run_id = run_id
        self._path = path
        self._warn = warn
        self.was_rejected = False
        """Whether the gate sent back the reply of this task's last call."""

    def begin(self, kind: TryKind, attempt: int = 1, *, name: str | None = None) -> TryRow:
        return TryRow(
            run_id=self._run_id,
            path=str(self._path),
            top_step=self._path.step_ids[0],
            kind=kind,
            name=name,
            attempt=attempt,
            started=time.time(),
        )

    def end(self, row: TryRow, outcome: str, verdict: Verdict | Try | None = None) -> None:
        row.outcome = outcome
        row.seconds = time.time() - row.started if row.seconds is None else row.seconds
        if verdict is not None and (verdict.violations or verdict.fixes):
            row.violations = dumps([asdict(violation) for violation in verdict.violations])
            row.fixes = dumps(list(verdict.fixes))
        if outcome == "accepted":
            self.accepted = self._redacted(row)
        else:
            self.write(row)

    def write(self, row: TryRow) -> None:
        self._journal.put_try(self._redacted(row))

    def announce(self, row: TryRow) -> None:
        """A try that has only begun. Its end, or any other commit, syncs it to disk."""
        with self._journal.without_sync():
            self.write(row)

    def warn(self, message: str) -> None:
        self._warn(self.redact(message))

    def wait(self, wait: Wait) -> None:
        if wait.is_long:
            facts = {"model": wait.model, "message": self.redact(str(wait)), "until": wait.until}
            self._journal.add_event(self._run_id, "try", str(self._path), "waiting", **facts)

    def _redacted(self, row: TryRow) -> TryRow:
        for column in _MAY_HOLD_A_KEY:
            if text := getattr(row, column):
                setattr(row, column, self.redact(text))
        return row


class CallRecorder:
    """A model call is on record before it is made, so that a killed one still counts."""

    def __init__(self, log: TryLog, scope: Scope) -> None:
        self._log = log
        self._scope = scope

    def started(self, model: str, attempt: int, messages: Sequence[Message]) -> None:
        self._scope.begin_call()
        self._row = row = self._log.begin("call", attempt)
        row.model, row.repair = model, int(self._log.was_rejected)
        row.messages = _as_json(messages)
        self._log.announce(row)

    def finished(self, try_: Try) -> None:
        row = self._row
        for column in ("decoding", "reply", "error", "input_tokens", "output_tokens", "usd"):
            setattr(row, column, getattr(try_, column))
        if try_.fallback:
            row.decoding = "free, with the constraint dropped"
            row.log = try_.fallback
            row.messages = _as_json(try_.messages)
        row.text = None if try_.text == try_.reply else try_.text
        row.reasoning = try_.reasoning or None
        row.seconds = try_.seconds
        self._log.was_rejected = bool(try_.violations)
        self._scope.end_call(row)
        self._log.end(row, try_.outcome, try_)
        if _lacks_usage(try_) and (warning := self._scope.note_uncounted(try_.model, try_.usd)):
            self.warn(warning)

    def warn(self, message: str) -> None:
        self._log.warn(message)


def _lacks_usage(try_: Try) -> bool:
    is_whole = try_.outcome not in ("error", "cut_off", "refused")
    is_counted = try_.input_tokens or try_.output_tokens or try_.model.startswith("scripted:")
    return is_whole and not is_counted


def _as_json(messages: Sequence[Message]) -> str:
    return dumps([_as_data(message) for message in messages])


def _as_data(message: Message) -> dict[str, Any]:
    data: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        data["tool_calls"] = [asdict(call) for call in message.tool_calls]
    if message.answers:
        data["tool_call_id"] = message.answers.id
    return data
