"""Running a step's shell command, or a check's."""

import os
import signal
import sys
from pathlib import Path

from gatepost._process import Finished, run_program
from gatepost.runs.failures import TaskError
from gatepost.runs.sight import Sight

_LOG_LINES_SHOWN = 10
_LOG_CHARACTERS_SHOWN = 2000
_HINTS = {
    126: "a program in it cannot be run; give that its run bit with chmod +x",
    127: "a program in it was not found; check its name, and that its #! line has no CRLF",
}


async def run_script(command: str, sight: Sight, run_id: str, stdin: bytes) -> Finished:
    """Raises `TaskError` when the command cannot be started."""
    try:
        env = {**os.environ, "PATH": _search_path(), **task_variables(sight, run_id)}
        return await run_program(
            ["sh", "-c", command],
            stdin=stdin,
            cwd=working_folder(sight),
            env=env,
            timeout=sight.step.timeout,
        )
    except (OSError, ValueError) as error:
        raise TaskError(f"the script could not be started: {error}") from None


def task_variables(sight: Sight, run_id: str) -> dict[str, str]:
    return variables(sight) | {
        "GATEPOST_RUN_ID": run_id,
        "GATEPOST_STEP_ID": sight.step.id,
        "GATEPOST_TASK_KEY": sight.key,
        "GATEPOST_INPUT_DIR": str(sight.shared.input_dir()),
    }


def variables(sight: Sight) -> dict[str, str]:
    return {name: template.render(sight.names) for name, template in sight.step.env.items()}


def working_folder(sight: Sight) -> Path:
    cwd = sight.step.cwd
    return sight.scope.workflow.folder / (cwd.render(sight.names) if cwd else "")


def describe_failure(finished: Finished) -> str | None:
    """What went wrong, with the end of the log; None if the script succeeded."""
    status = finished.status
    if finished.stopped:
        headline = f"the script was stopped: {finished.stopped}"
    elif status == 0:
        return None
    elif status in _HINTS:
        headline = f"the script exited with status {status}: {_HINTS[status]}"
    elif status - 128 in signal.valid_signals():
        headline = f"the script exited with status {status} ({signal.strsignal(status - 128)})"
    else:
        headline = f"the script exited with status {status}"
    tail = finished.log[-_LOG_CHARACTERS_SHOWN:].strip().splitlines()[-_LOG_LINES_SHOWN:]
    return "\n  ".join([headline, *tail])


def _search_path() -> str:
    """So that `python` is Gatepost's own, unless the user has activated another environment."""
    path = os.environ.get("PATH", os.defpath)
    own = str(Path(sys.executable).parent)
    if own in path.split(os.pathsep) or "VIRTUAL_ENV" in os.environ:
        return path
    return f"{own}{os.pathsep}{path}"
