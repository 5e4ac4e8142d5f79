"""The `shell` node."""

import re
from functools import partial
from typing import Any

from gatepost.data.yaml import Keys
from gatepost.workflows.compiled import EvaluationError, Script
from gatepost.workflows.ripline.expressions import Code
from gatepost.workflows.ripline.keys import Shell
from gatepost.workflows.ripline.quoting import fixed_command, variable
from gatepost.workflows.ripline.reading import Reading
from gatepost.workflows.ripline.state import Spot, State

_RAW_CHARACTERS = 200_000
_TAIL_CHARACTERS = 3000
_REPORT_CHARACTERS = 4000
_REPORT_LINE = re.compile(r"tests?:|test suites?:|fail|pass", re.I)


def compile_shell(reading: Reading, at: Keys, node: Shell, spot: Spot) -> dict[str, Any]:
    reading.note_container(at)
    parts = reading.template((*at, "command"), node.command, spot).parts
    command = fixed_command([part for part in parts if isinstance(part, str)])
    codes = [part for part in parts if isinstance(part, Code)]
    prefix = "exec 2>&1 </dev/null" + ("; set -e" if node.fail_on_non_zero else "")
    cwd = reading.template((*at, "cwd"), node.cwd or "", spot)
    return {
        "action": Script(f"{prefix}\n{command.text}", report=partial(_artifact, node)),
        "env": {
            variable(index): spot.computed(partial(_value, code, index in command.numbers))
            for index, code in enumerate(codes)
        },
        "cwd": spot.computed(lambda state: cwd.render(state.scope_by_name())),
        "timeout": node.timeout_seconds,
    }


def _value(code: Code, is_number: bool, state: State) -> str:
    text: str = code.evaluate(state.scope_by_name(), "printed")
    if is_number and not re.fullmatch(r"-?[0-9]+", text):
        raise EvaluationError(f"{code} is inside $(( )), so it must be a whole number")
    return text


def _artifact(node: Shell, status: int, printed: str) -> dict[str, Any]:
    raw = printed[-_RAW_CHARACTERS:]
    output = _test_report(raw)[:_REPORT_CHARACTERS] or raw[-_TAIL_CHARACTERS:]
    if status and node.fail_on_non_zero:
        raise EvaluationError(f"the command exited with status {status}\n{output}".strip())
    return {"exitCode": status, "passed": status == 0, "output": output, "rawOutput": raw}


def _test_report(text: str) -> str:
    """The lines that look like a test runner's, with Jest's account of each failure."""
    kept, in_failure = [], False
    for line in text.split("\n"):
        in_failure = line.lstrip().startswith("●") or (in_failure and not line[:1].strip())
        if in_failure or _REPORT_LINE.search(line):
            kept.append(line)
    return "\n".join(kept)
