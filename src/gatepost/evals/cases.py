"""A file of cases: one JSON object a line, with `input` and the `expected` output."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from gatepost._errors import InputError, UsageError, did_you_mean
from gatepost.contracts import parse_json
from gatepost.data.json import loads_exact
from gatepost.data.text import read_text
from gatepost.runs import RunOptions, accepted_inputs
from gatepost.workflows import Workflow


@dataclass(frozen=True)
class Case:
    """One line of a file of cases: a workflow's inputs, and the output that is expected."""

    data: dict[str, Any]
    """The whole line: any other keys are there for the user's scorers."""
    inputs: str
    """As the journal will hold them."""


def read_cases(path: Path, workflow: Workflow, limit: int | None = None) -> list[Case]:
    """Read and validate the cases before any token is spent. Raises `UsageError` for a bad one."""
    lines = (pair for pair in enumerate(read_text(path).split("\n"), 1) if pair[1].strip())
    cases = []
    for number, line in islice(lines, limit):
        try:
            cases.append(_case(line, workflow))
        except UsageError as error:
            raise UsageError(error.message, file=path, line=number) from None
    if not cases:
        raise UsageError("there are no cases; write one JSON object a line", file=path)
    return cases


def _case(line: str, workflow: Workflow) -> Case:
    parsed = parse_json(line)
    if parsed.text is None:
        raise InputError("a case is one JSON object on one line:", parsed.violations)
    data = loads_exact(parsed.text)
    if not isinstance(data, dict) or "input" not in data:
        raise UsageError('a case is an object with "input", and usually "expected"')
    if "expected" not in data:
        for key in data:
            if hint := did_you_mean(key, ["expected"]):
                raise UsageError(f'unknown key "{key}"{hint}')
    try:
        return Case(data, accepted_inputs(workflow, data["input"], RunOptions()))
    except InputError as error:
        raise InputError("this case's input was rejected:", error.violations) from None
