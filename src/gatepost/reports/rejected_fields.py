"""Which fields cause the most repairs, across runs."""

import asyncio
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from gatepost.contracts import path_of
from gatepost.data.json import loads
from gatepost.journal import Journal, RunQueries, TaskPath

_INDEX = re.compile(r"\[\d+\]")
_LISTED_FIELDS = 100


@dataclass
class _RejectedField:
    workflow: str
    step: str
    field: str
    latest: dict[str, str]
    rules: Counter[str]
    runs: set[str]
    repairs: int = 0


async def most_rejected_fields(journal: Journal, newest: int) -> dict[str, Any]:
    """Over that many runs, worst first. A reply counts once against each field at fault in it."""
    runs = journal.runs(newest)
    replies: Counter[tuple[str, str]] = Counter()
    troubles: dict[tuple[str, ...], _RejectedField] = {}
    rejected = 0
    for run in runs:
        for path, violations in RunQueries(journal, run.id).verdicts():
            step = "/".join(TaskPath.parse(path).step_ids)
            replies[run.workflow, step] += 1
            faults = _by_field(loads(violations))
            rejected += bool(faults)
            for key, found in faults.items():
                latest = {"run_id": run.id, "path": path, "message": found[0]["message"]}
                first = _RejectedField(run.workflow, step, key[0], latest, Counter(), set())
                trouble = troubles.setdefault((run.workflow, step, *key), first)
                trouble.repairs += 1
                trouble.rules.update({fault["rule"] for fault in found})
                trouble.runs.add(run.id)
        # Live runs share this thread.
        await asyncio.sleep(0)
    worst = sorted(troubles.values(), key=lambda trouble: -trouble.repairs)[:_LISTED_FIELDS]
    return {
        "runs": len(runs),
        "replies": replies.total(),
        "rejected": rejected,
        "fields": [
            vars(trouble)
            | {
                "replies": replies[trouble.workflow, trouble.step],
                "rules": [rule for rule, _ in trouble.rules.most_common()],
                "runs": len(trouble.runs),
            }
            for trouble in worst
        ],
    }


def _by_field(violations: list[dict[str, Any]]) -> dict[tuple[str, str], list[dict[str, Any]]]:
    """Faults of the whole reply have no field, so their rules keep them apart."""
    grouped: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for fault in violations:
        name = _field(fault["path"], fault.get("keys"))
        grouped.setdefault((name, "" if name else fault["rule"]), []).append(fault)
    return grouped


def _field(path: str, keys: list[str | int] | None) -> str:
    """One name for all the items of a list: `concepts[].kind`, or `concepts/concept/kind`."""
    if not keys:  # The last release stored none.
        is_xml = "/" in path and '"' not in path
        return _INDEX.sub("" if is_xml else "[]", path)
    if path in (path_of(keys), path_of(keys[:-1])):
        steps = ("[]" if isinstance(key, int) else f".{path_of([key])}" for key in keys)
        return "".join(steps).replace('.["', '["').removeprefix(".")
    # Keys start below an XML root, so only the path has its name.
    return "/".join([path.partition("/")[0], *(key for key in keys if isinstance(key, str))])
