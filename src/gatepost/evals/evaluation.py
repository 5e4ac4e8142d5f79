"""One model over all cases, each an ordinary run."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from gatepost._errors import ModelError, UsageError
from gatepost.data.digest import digest
from gatepost.engine import Observer, RunSettings, models_of, pool_for
from gatepost.evals.breakdown import by_field, coverage
from gatepost.evals.cases import Case
from gatepost.evals.own_output import Given, models_own_output
from gatepost.evals.scoring import Leaves, Scorers, score
from gatepost.journal import Event, Journal
from gatepost.models import HUMAN
from gatepost.reports import RunRecord, read_record
from gatepost.runs import RunOptions, has_changed, own_new_run, own_run, run_to_end
from gatepost.system.concurrency import run_all
from gatepost.workflows import Workflow

_UNANSWERED_CASES = 3
"""A model that has answered nothing in this many cases is out of reach, not bad at the task."""


class _Watch(Observer):
    """Notes whether any call gets an answer, and says each warning once."""

    def __init__(self) -> None:
        self.answered = False
        self.errors: list[str] = []
        self._said: set[str] = set()
        self.on_event = self._note

    def _note(self, event: Event) -> None:
        if event.model and event.status == "error":
            self.errors.append(event.message or "")
        elif event.model and event.status not in ("unfinished", "waiting"):
            self.answered = True

    def warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            super().warn(message)


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A workflow over cases. Under a `name` used before, it goes on with that one's runs."""

    journal: Journal
    workflow: Workflow
    cases: Sequence[Case]
    scorers: Scorers
    name: str
    base_url: str | None
    concurrency: int
    on_case: Callable[[RunRecord], None]

    def check_model(self, model: str | None) -> None:
        RunOptions(model=model, base_url=self.base_url).settings(self.workflow, RunSettings())

    async def of(self, model: str | None) -> dict[str, Any]:
        watch = _Watch()
        options = RunOptions(
            model=model, base_url=self.base_url, observer=watch, is_evaluation=True
        )
        settings = options.settings(self.workflow, RunSettings())
        run_ids = [f"{self.name}-{digest(model)[:4]}-{n + 1}" for n in range(len(self.cases))]
        for run_id, case in zip(run_ids, self.cases, strict=True):
            self._require_unchanged(run_id, case, settings)
        label = self._label(model, settings, watch)
        records: dict[str, RunRecord] = {}
        turns = asyncio.Semaphore(self.concurrency)

        async def run_case(run_id: str, case: Case, shared: RunOptions) -> None:
            async with turns:
                records[run_id] = await self._run(run_id, case, shared)
                self.on_case(records[run_id])
                if watch.errors and not watch.answered:
                    unanswered = sum(record.status == "failed" for record in records.values())
                    if unanswered >= min(_UNANSWERED_CASES, len(run_ids)):
                        raise ModelError(f"no call was answered: {watch.errors[-1]}")

        async with aclosing(pool_for(settings, self.workflow)) as pool:
            shared = replace(options, pool=pool)
            await run_all(run_case(*pair, shared) for pair in zip(run_ids, self.cases, strict=True))
        return {"model": label} | self._totals([records[run_id] for run_id in run_ids])

    def _label(self, model: str | None, settings: RunSettings, observer: Observer) -> str:
        """The models that the steps ask, which need not be the one that was named."""
        used = dict.fromkeys(models_of(settings, self.workflow))
        if model and settings.chosen_models[0] not in (*used, HUMAN):
            observer.warn(f"{model} is never called, since no step leaves its model to --model")
        elif model:
            return model
        return ", ".join(dict.fromkeys(map(str, used))) or "no model"

    def _require_unchanged(self, run_id: str, case: Case, settings: RunSettings) -> None:
        if not (earlier := self.journal.run(run_id)):
            return
        root = self.journal.task(run_id, "")
        is_same_case = root is not None and root.given == case.inputs
        if not is_same_case or has_changed(self.journal, earlier, self.workflow, settings):
            raise UsageError(
                f"the workflow or the case has changed since run {run_id}; use a new --run-id"
            )

    async def _run(self, run_id: str, case: Case, options: RunOptions) -> RunRecord:
        journal, earlier = self.journal, self.journal.run(run_id)
        if earlier is None:
            owner = own_new_run(journal, self.workflow, case.data["input"], options, run_id)
        elif earlier.status == "succeeded" or (
            earlier.status == "failed" and self._was_judged(run_id)
        ):
            return read_record(journal, run_id, exact=True)
        else:
            owner = own_run(journal, run_id, options)
        return await run_to_end(owner, exact=True)

    def _was_judged(self, run_id: str) -> bool:
        """False if the run failed because its last model call got no answer."""
        calls = [one for one in self.journal.tries_within(run_id) if one.model]
        return not calls or calls[-1].reply is not None

    def _totals(self, records: list[RunRecord]) -> dict[str, Any]:
        every: dict[str, list[float]] = {"valid": [], "exact": []}
        leaves = Leaves()
        given = [models_own_output(self.journal, self.workflow, record) for record in records]
        for record, case, one in zip(records, self.cases, given, strict=True):
            scores, own = score(one.output, case.data, self.scorers, valid=one.is_valid)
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
            **self._breakdown(given, every["exact"]),
            "scores": means,
            "usage": usage | {"usd": sum(costs) if costs else None},
            "seconds": round(sum(self.journal.find_run(r.run_id).seconds for r in records), 3),
            "outputs": [one.output for one in given],
            "run_ids": [record.run_id for record in records],
        }

    def _breakdown(self, given: list[Given], exact: list[float]) -> dict[str, Any]:
        confidences = [one.confidence for one in given]
        known = [index for index, case in enumerate(self.cases) if "expected" in case.data]
        covered = coverage([confidences[index] for index in known], list(map(bool, exact)))
        pairs = ((given[index].output, self.cases[index].data["expected"]) for index in known)
        share = covered.share if covered else None
        return {"confidences": confidences, "coverage": share, **by_field(pairs)}
