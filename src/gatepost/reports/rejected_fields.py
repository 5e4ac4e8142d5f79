"""Which fields cause the most repairs, across runs."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from typing_extensions import TypedDict

from gatepost.contracts import path_of
from gatepost.data.json import loads
from gatepost.journal import Journal, Search, TaskPath

_INDEX = re.compile(r"\[\d+\]")
_LISTED_FIELDS = 100
_MOST_REPLIES = 5000


@dataclass
class _Tally:
    workflow: str
    step: str
    field: str
    latest: dict[str, str]
    rules: Counter[str]
    runs: set[str]
    repairs: int = 0


class FieldLine(TypedDict):
    """How often one field of one step was at fault, of how many replies, and the latest case."""

    workflow: str
    step: str
    field: str
    latest: dict[str, str]
    rules: list[str]
    runs: int
    repairs: int
    replies: int


class RejectedFields(TypedDict):
    """The fields that were most often at fault, over some runs."""

    runs: int
    replies: int
    rejected: int
    fields: list[FieldLine]


def most_rejected_fields(journal: Journal, newest: int) -> RejectedFields:
    """Over that many runs, worst first. A reply counts once against each field at fault in it."""
    runs = {run.id for run in journal.runs(newest)}
    replies: Counter[tuple[str, str]] = Counter()
    tallies: dict[tuple[str, ...], _Tally] = {}
    rejected = 0
    for run_id, workflow, path, violations in Search(journal).verdicts(_MOST_REPLIES):
        if run_id not in runs:
            continue
        step = "/".join(TaskPath.parse(path).step_ids)
        replies[workflow, step] += 1
        faults = _by_field(loads(violations))
        rejected += bool(faults)
        for key, found in faults.items():
            latest = {"run_id": run_id, "path": path, "message": found[0]["message"]}
            first = _Tally(workflow, step, key[0], latest, Counter(), set())
            tally = tallies.setdefault((workflow, step, *key), first)
            tally.repairs += 1
            tally.rules.update({fault["rule"] for fault in found})
            tally.runs.add(run_id)
    worst = sorted(tallies.values(), key=lambda tally: -tally.repairs)[:_LISTED_FIELDS]
    return {
        "runs": len(runs),
        "replies": replies.total(),
        "rejected": rejected,
        "fields": [
            FieldLine(
                workflow=tally.workflow,
                step=tally.step,
                field=tally.field,
                latest=tally.latest,
                rules=[rule for rule, _ in tally.rules.most_common()],
                runs=len(tally.runs),
                repairs=tally.repairs,
                replies=replies[tally.workflow, tally.step],
            )
            for tally in worst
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
