"""Starting a project."""

import os
import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument

from gatepost._errors import UsageError
from gatepost.cli.output import note

_STARTER = Path(__file__).parent / "starter"
_OFFLINE_MODEL = "model: scripted:replies.yml"


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to put the files.")] = Path(),
) -> None:
    """Start a project: a small workflow with its prompt and its contract."""
    files = {file.name: file.read_text(encoding="utf-8") for file in sorted(_STARTER.iterdir())}
    has_model = os.environ.get("GATEPOST_MODEL") or find_spec("mistralrs")
    if not has_model:
        files["workflow.yml"] = files["workflow.yml"].replace(f"# {_OFFLINE_MODEL}", _OFFLINE_MODEL)
    if taken := [name for name in files if (folder / name).exists()]:
        message = f"{', '.join(taken)} would be overwritten; name a new folder: gatepost init DIR"
        raise UsageError(message, file=folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
        note(f"wrote {folder / name}")
    if not has_model:
        note(
            "No model is set up, so the workflow plays back replies.yml. For a real one, "
            "change its `model` line,\nor install the extra `local` and remove that line."
        )
    note(f"next: gatepost run {shlex.quote(str(folder / 'workflow.yml'))}")
