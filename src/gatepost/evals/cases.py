"""A file of cases: one JSON object a line, with `input` and the `expected` output."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from gatepost._errors import InputError, UsageError
from gatepost.runs import RunOptions, accepted_inputs
from gatepost.workflows import Workflow, at_line, read_case_lines


@dataclass(frozen=True)
class Case:
    """One line of a file of cases: a workflow's inputs, and the output that is expected."""

    data: dict[str, Any]
    """The whole line: any other keys are there for the user's scorers."""
    inputs: str
    """As the journal will hold them."""


def read_cases(path: Path, workflow: Workflow, limit: int | None = None) -> list[Case]:
    """Read and validate the cases before any token is spent. Raises `UsageError` for a bad one."""
    cases = []
    for number, data in islice(read_case_lines(path), limit):
        with at_line(path, number):
            cases.append(_case(data, workflow))
    if not cases:
        raise UsageError("there are no cases; write one JSON object a line", file=path)
    return cases


def _case(data: dict[str, Any], workflow: Workflow) -> Case:
    try:
        return Case(data, accepted_inputs(workflow, data["input"], RunOptions()))
    except InputError as error:
        raise InputError("this case's input was rejected:", error.violations) from None
