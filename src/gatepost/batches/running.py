"""Running a batch: each entry gets a run, unless an earlier one still stands."""

import hashlib
import os
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from gatepost._errors import ConflictError, InputError, ModelError, UsageError
from gatepost.batches.entries import Over
from gatepost.batches.entry import BatchEntry
from gatepost.batches.results import Results
from gatepost.batches.versions import Version
from gatepost.batches.watching import Tally, Watcher
from gatepost.data.digest import digest
from gatepost.data.json import dumps, loads
from gatepost.data.limits import DOCUMENT_BYTES
from gatepost.data.text import to_utf8
from gatepost.engine import DEFAULT_CONCURRENCY, check_data
from gatepost.journal import Batches, BatchRow, Journal, Member, Spent
from gatepost.runs import (
    Owner,
    RunOptions,
    Series,
    accepted_inputs,
    new_run,
    own_prepared_run,
    own_remade_run,
    own_run,
)
from gatepost.workflows import Budget, Prompt, Read, Workflow


class Batch:
    """Raises `UsageError` as it is made, for a model that could not be set up."""

    def __init__(
        self,
        journal: Journal,
        workflow: Workflow,
        over: Over,
        options: RunOptions,
        watcher: Watcher,
    ) -> None:
        self._journal = journal
        self._batches = Batches(journal)
        self._workflow = workflow
        self._watcher = watcher
        is_path = isinstance(over, str | os.PathLike)
        self._source = os.path.abspath(str(over)) if is_path else ""  # noqa: PTH100 (folds `..`)
        self.id = f"batch-{digest(str(workflow.path.resolve()), self._source)[:12]}"
        spent = self._batches.spent(self.id) if workflow.budget != Budget() else None
        self._series = Series(workflow, replace(options, observer=watcher), spent)
        self._version = Version.of(workflow, self._series.settings)
        self._model_run = new_run(workflow, self._series.settings, None)
        self._takes_files = any(
            isinstance(step.action, Read)
            or (isinstance(step.action, Prompt) and step.action.attach)
            for _, step in workflow.every_step()
        )
        self._results = Results(journal, workflow)

    async def run(self, entries: list[BatchEntry]) -> tuple[Tally, str | None]:
        """Gives each entry its `run_id` or its `error`. Also says why it stopped early, if so."""
        if not self._journal.claim(self.id):
            raise ConflictError("this batch is running in another process; wait for that to end")
        try:
            return await self._run(entries)
        finally:
            self._journal.release(self.id)

    async def _run(self, entries: list[BatchEntry]) -> tuple[Tally, str | None]:
        tally, series = Tally(len(entries)), self._series
        work = self._plan(entries, tally)
        refused = [
            [at, e.shown, e.error] for at, e in enumerate(entries) if e.error and not e.run_id
        ]
        self._batches.note(self.id, refused=refused)
        self._watcher.on_rows(tally)
        stop: str | None = None

        async def do(planned: _Planned) -> None:
            nonlocal stop
            entry = planned.entry
            before = self._journal.spent(entry.run_id) if entry.run_id else Spent()
            try:
                ending = await series.drive(self._owner(planned))
            except UsageError as error:  # Of this row's own inputs, or of its finished tasks.
                entry.error = str(error)
                self._count(entry, "failed", tally)
                return
            entry.run_id, entry.error = ending.run.id, ending.run.error
            tally.spent.add(ending.spent, less=before)
            self._count(entry, ending.run.status, tally)
            stop = stop or (ending.run.error if ending.is_fatal else None)
            try:
                series.require_answers()
            except ModelError as error:
                stop = stop or str(error)

        width = series.settings.concurrency or self._workflow.concurrency or DEFAULT_CONCURRENCY
        # The rows under way go on, since their calls have been paid for.
        await series.each(takewhile(lambda _: stop is None, work), do, width)
        self._batches.note(self.id, stopped=stop)
        return tally, stop

    def _count(self, entry: BatchEntry, status: str, tally: Tally) -> None:
        if status != "succeeded" and entry.run_id and self._results.is_reviewed(entry.run_id):
            status = "succeeded"
        if status in ("failed", "cancelled"):
            status, entry.error = "failed", entry.error or "its run was cancelled"
            self._watcher.on_failure(entry)
        tally.statuses[status] += 1
        self._watcher.on_rows(tally)

    def _plan(self, entries: list[BatchEntry], tally: Tally) -> list["_Planned"]:
        earlier = self._record_version(len(entries))
        members, work = self._batches.members(self.id), []
        placed: dict[str, int] = {}
        for position, (entry, given, key) in enumerate(self._keyed(entries)):
            if entry.error:
                tally.statuses["failed"] += 1
                self._watcher.on_failure(entry)
                continue
            planned = _Planned(entry, position, given, key)
            member = members.get(f"{self._version.id}:{key}")
            if member is None or self._has_changed_files(member):
                planned.source = self._source_for(key, earlier, members)
            else:
                entry.run_id, placed[member.run_id] = member.run_id, position
                if status := self._standing_status(member):
                    tally.statuses[status] += 1
                    tally.kept += 1
                    continue
            work.append(planned)
        moved = ((each.run_id, placed.get(each.run_id), each.position) for each in members.values())
        self._batches.place((run_id, now) for run_id, now, before in moved if now != before)
        # Rows that always fail, and so stop the batch, must not keep the others from their turn.
        return sorted(work, key=self._last_tried)

    def _last_tried(self, planned: "_Planned") -> float:
        run_id = planned.entry.run_id
        return self._journal.find_run(run_id).claimed if run_id else 0

    def _record_version(self, rows: int) -> list[Version]:
        """Gives the other versions that the batch has run under, newest first."""
        batch = self._batches.get(self.id) or BatchRow(
            id=self.id,
            workflow=self._workflow.name,
            file=self._model_run.file,
            source=self._source,
            created=time.time(),
        )
        versions = loads(batch.details or "{}").get("versions", {})
        versions.pop(self._version.id, None)
        now = versions | {self._version.id: self._version.steps}
        self._batches.put(replace(batch, details=dumps({"versions": now, "rows": rows})))
        return [Version(*pair) for pair in reversed(versions.items())]

    def _keyed(self, entries: list[BatchEntry]) -> Iterator[tuple[BatchEntry, str, str]]:
        """With the accepted inputs, and a key that stays the same wherever the row moves."""
        seen: Counter[str] = Counter()
        for entry in entries:
            given = key = ""
            try:
                if not entry.error:
                    given = accepted_inputs(self._workflow, entry.inputs, self._series.options)
                    key = digest(given, entry.file and _file_digest(entry.file))
                    seen[key] += 1
            except InputError as error:
                entry.error = "; ".join(map(str, error.violations))
                entry.shown = {str(k): _showable(v) for k, v in entry.shown.items()}
            yield entry, given, f"{key}-{seen[key]}"

    def _standing_status(self, member: Member) -> str | None:
        if member.status == "succeeded" or self._results.is_reviewed(member.run_id):
            return "succeeded"
        is_waiting = member.status == "waiting" and self._journal.waiting(member.run_id)
        return "waiting" if is_waiting else None

    def _has_changed_files(self, member: Member) -> bool:
        """Those that its steps took in. One that has gone since is no cause to run again."""
        if not self._takes_files:
            return False
        rows = self._journal.tasks(member.run_id)
        files = (pair for row in rows for pair in (row.noted("files") or {}).items())
        return any(_file_digest(Path(name)) not in (known, None) for name, known in files)

    def _source_for(
        self, key: str, earlier: list[Version], members: dict[str, Member]
    ) -> tuple[str, set[str]] | None:
        """The row's run under an earlier version, and those of its steps that still hold."""
        for version in earlier:
            member = members.get(f"{version.id}:{key}")
            if member and not self._has_changed_files(member):
                kept = self._version.shared_with(version)
                return (member.run_id, kept) if kept else None
        return None

    def _owner(self, planned: "_Planned") -> Owner:
        journal, workflow, options = self._journal, self._workflow, self._series.options
        if planned.entry.run_id:
            return own_run(journal, planned.entry.run_id, options, wait=True, workflow=workflow)
        run = replace(
            self._model_run,
            id=secrets.token_hex(6),
            created=(now := time.time()),
            claimed=now,
            batch_id=self.id,
            batch_key=f"{self._version.id}:{planned.key}",
            batch_position=planned.position,
        )
        planned.entry.run_id = run.id
        if planned.source:
            return own_remade_run(journal, run, workflow, planned.given, options, *planned.source)
        return own_prepared_run(journal, run, workflow, planned.given, options)


@dataclass(slots=True)
class _Planned:
    entry: BatchEntry
    position: int
    given: str
    key: str
    source: tuple[str, set[str]] | None = None


def _file_digest(path: Path) -> str | None:
    """None if it cannot be read, which its run then reports."""
    try:
        with path.open("rb") as stream:
            if (size := os.fstat(stream.fileno()).st_size) > DOCUMENT_BYTES.value:
                return f"{size} {path.stat().st_mtime_ns}"
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None


def _showable(value: Any) -> Any:
    """A program's row may hold what is no data, such as a date or NaN."""
    return value if check_data(None, value).ok else to_utf8(str(value)).decode()
