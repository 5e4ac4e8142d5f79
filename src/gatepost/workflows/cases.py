"""Cases: inputs with their right answers, as `eval`, `examples` and `learn` all read them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gatepost._errors import InputError, UsageError, did_you_mean
from gatepost.contracts import Contract, parse_json
from gatepost.data.json import loads_exact
from gatepost.data.text import read_text
from gatepost.repair import Example, ExampleIndex, accept_example
from gatepost.workflows.compiled import EvaluationError, Names, Prompt
from gatepost.workflows.templates import render_prompt


@dataclass(frozen=True)
class WorkedCase:
    """A case as one step meets it: its prompt, its accepted answer, and the names that it reads."""

    example: Example
    names: Names


def read_case_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """One JSON object a line, each with its line's number. Raises `UsageError`."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            with at_line(path, number):
                data = _parsed(line)
            yield number, data


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(error.message, file=path, line=number) from None


def _parsed(line: str) -> dict[str, Any]:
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
    return data


def read_worked_cases(
    path: Path, step_id: str, prompt: Prompt, contract: Contract | None
) -> list[WorkedCase]:
    """Those of the file that name no other step. Raises `UsageError` for the first bad one."""
    cases = []
    for number, data in read_case_lines(path):
        if data.get("step", step_id) == step_id:
            with at_line(path, number):
                cases.append(worked_case(data, prompt, contract))
    return cases


def worked_case(data: dict[str, Any], prompt: Prompt, contract: Contract | None) -> WorkedCase:
    """Raises `UsageError` if it gives no prompt, or its answer fails the contract."""
    if "expected" not in data:
        raise UsageError('this case needs "expected", the answer to learn from')
    given, sees = data["input"], data.get("sees", {})
    if not isinstance(sees, dict):
        raise UsageError('"sees" must be an object of the names that the prompt reads')
    names = {"inputs": given} | (given if isinstance(given, dict) else {}) | sees
    try:
        text = (
            data["prompt"] if isinstance(data.get("prompt"), str) else render_prompt(prompt, names)
        )
    except EvaluationError as error:
        raise UsageError(f"the prompt cannot be rendered with this case's input: {error}") from None
    if prompt.appended and "prompt" not in data and names.keys().isdisjoint(prompt.appended):
        raise UsageError(f'the prompt is followed by "{prompt.appended[0]}", which this case lacks')
    try:
        return WorkedCase(accept_example(text, data["expected"], contract), names)
    except InputError as error:
        raise InputError("this case's `expected` breaks the contract:", error.violations) from None


class CasePool:
    """Cases to show as examples, of which each task gets those most like its own."""

    def __init__(
        self, cases: Sequence[WorkedCase], embeddings: str | None, version: object = None
    ) -> None:
        self.version = version
        """What the cases were read from, for whoever must know when to read them again."""
        self._cases = cases
        self._index = ExampleIndex([case.example for case in cases], embeddings)

    def nearest(self, prompt: str, count: int, *, unlike: Names | None = None) -> list[Example]:
        """With `unlike`, the task's own names, no case with its prompt or its inputs is given."""

        def is_own(index: int) -> bool:
            case = self._cases[index]
            return unlike is not None and (
                case.example.input == prompt or case.names["inputs"] == unlike["inputs"]
            )

        return self._index.nearest(prompt, count, is_own)
