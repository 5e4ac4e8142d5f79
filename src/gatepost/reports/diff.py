"""How two runs differ, field by field."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from gatepost.journal import Journal, Values
from gatepost.reports.record import read_record

_ABSENT = object()


def diff_runs(journal: Journal, left: str, right: str) -> list[dict[str, Any]]:
    return list(differences(_comparable(journal, left), _comparable(journal, right)))


def differences(left: Any, right: Any, path: str = "") -> Iterator[dict[str, Any]]:
    """Each has `path`, and `left` and `right` unless that side has nothing there."""
    if isinstance(left, dict) and isinstance(right, dict):
        for key in left | right:
            inner = f"{path}.{key}" if path else key
            yield from differences(left.get(key, _ABSENT), right.get(key, _ABSENT), inner)
    elif isinstance(left, list) and isinstance(right, list):
        for index, (one, other) in enumerate(zip_longest(left, right, fillvalue=_ABSENT)):
            yield from differences(one, other, f"{path}[{index}]")
    elif left != right or isinstance(left, bool) != isinstance(right, bool):
        sides = {"left": left, "right": right}
        yield {"path": path} | {name: side for name, side in sides.items() if side is not _ABSENT}


def _comparable(journal: Journal, run_id: str) -> dict[str, Any]:
    record = read_record(journal, run_id, exact=True)
    steps = {
        step_id: {"status": step.status} | ({} if step.value is None else {"value": step.value})
        for step_id, step in record.steps.items()
    }
    inputs = Values(journal, run_id).given("")
    return {"status": record.status, "inputs": inputs, "steps": steps, "output": record.output}
