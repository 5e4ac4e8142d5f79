"""One model over all cases, each an ordinary run."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from gatepost._errors import ModelError, UsageError
from gatepost.data.digest import digest
from gatepost.engine import Observer, RunSettings, find_step
from gatepost.evals.cases import Case
from gatepost.evals.scoring import Leaves, Scorers, score
from gatepost.journal import Journal, TaskPath, TryRow, exact_value
from gatepost.models import ModelPool
from gatepost.reports import RunRecord, read_record
from gatepost.runs import RunOptions, drive, own_new_run, own_run
from gatepost.system.concurrency import run_all
from gatepost.workflows import Workflow

_UNANSWERED_CASES = 3
"""A model that has answered nothing in this many cases is out of reach, not bad at the task."""


class _Watch(Observer):
    def __init__(self) -> None:
        self.answered = False
        self.errors: dict[str, str] = {}

    def tried(self, row: TryRow) -> None:
        if row.model and row.reply is not None:
            self.answered = True
        elif row.model and row.error:
            self.errors[row.run_id] = row.error


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Run again under the same `name`, it keeps the runs that ended and resumes the others."""

    journal: Journal
    workflow: Workflow
    cases: Sequence[Case]
    scorers: Scorers
    name: str
    base_url: str | None
    concurrency: int
    on_case: Callable[[RunRecord], None]

    def check_model(self, model: str | None) -> None:
        RunOptions(model=model, base_url=self.base_url).choices(self.workflow, RunSettings())

    async def of(self, model: str | None) -> dict[str, Any]:
        watch = _Watch()
        options = RunOptions(model=model, base_url=self.base_url, observer=watch)
        choices = options.choices(self.workflow, RunSettings())
        run_ids = [f"{self.name}-{digest(model)[:4]}-{n + 1}" for n in range(len(self.cases))]
        records: dict[str, RunRecord] = {}
        turns = asyncio.Semaphore(self.concurrency)

        async def run_case(run_id: str, case: Case, pool: ModelPool) -> None:
            async with turns:
                await self._run(run_id, case, options, pool)
                records[run_id] = read_record(self.journal, run_id, exact_value)
                self.on_case(records[run_id])
                if not watch.answered and len(watch.errors) >= min(_UNANSWERED_CASES, len(run_ids)):
                    raise ModelError(f"no call was answered: {watch.errors.popitem()[1]}")

        async with aclosing(choices.pool(self.workflow)) as pool:
            await run_all(run_case(*pair, pool) for pair in zip(run_ids, self.cases, strict=True))
        used = dict.fromkeys(map(str, choices.models_of(self.workflow)))
        label = model or ", ".join(used) or "no model"
        return {"model": label} | self._totals([records[run_id] for run_id in run_ids])

    async def _run(self, run_id: str, case: Case, options: RunOptions, pool: ModelPool) -> None:
        journal, earlier = self.journal, self.journal.run(run_id)
        if earlier is None:
            owner = own_new_run(journal, self.workflow, case.data["input"], options, run_id)
        elif self._is_outdated(run_id, case):
            raise UsageError(
                f"the workflow or the case has changed since run {run_id}; use a new --run-id"
            )
        elif earlier.status == "succeeded" or (
            earlier.status == "failed" and self._was_judged(run_id)
        ):
            return
        else:
            owner = own_run(journal, run_id, options)
        async with owner as context:
            await drive(context, options.observer, pool)

    def _is_outdated(self, run_id: str, case: Case) -> bool:
        root = self.journal.task(run_id, "")
        for state in self.journal.states(run_id):
            step = find_step(self.workflow, TaskPath.parse(state.path))
            if state.path and not (
                step
                and state.work_digest == step.work_digest
                and state.gate_digest in (None, step.gate_digest)
            ):
                return True
        return root is None or root.given != case.inputs

    def _was_judged(self, run_id: str) -> bool:
        """False if the run failed because its last model call got no answer."""
        calls = [one for one in self.journal.tries_within(run_id) if one.model]
        return not calls or calls[-1].reply is not None

    def _totals(self, records: list[RunRecord]) -> dict[str, Any]:
        every: dict[str, list[float]] = {"valid": [], "exact": []}
        leaves = Leaves()
        for record, case in zip(records, self.cases, strict=True):
            valid = record.status == "succeeded"
            scores, own = score(record.output, case.data, self.scorers, valid=valid)
            self.journal.put_scores(record.run_id, scores)
            leaves += own
            for name, value in scores.items():
                every.setdefault(name, []).append(value)
        means: dict[str, float | None] = {name: fmean(v) for name, v in every.items() if v}
        # Over all leaves, not the mean of the cases' own.
        means |= leaves.scores(without_leaves=means.get("exact"))
        costs = [record.usage.usd for record in records if record.usage.usd is not None]
        counts = ("calls", "input_tokens", "output_tokens")
        usage = {count: sum(record.usage[count] for record in records) for count in counts}
        return {
            "cases": len(records),
            "valid": int(sum(every["valid"])),
            "exact": int(sum(every["exact"])),
            "field_f1": means["field_f1"],
            "unordered_f1": means["unordered_f1"],
            "scores": means,
            "usage": usage | {"usd": sum(costs) if costs else None},
            "seconds": round(sum(self.journal.find_run(r.run_id).seconds for r in records), 3),
            "outputs": [record.output for record in records],
            "run_ids": [record.run_id for record in records],
        }
