"""A workflow file becomes one frozen `Workflow`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gatepost._errors import WorkflowError, all_of
from gatepost.workflows.check import check_workflow
from gatepost.workflows.compiled import LoadWarning, Workflow
from gatepost.workflows.laisi import load_laisi
from gatepost.workflows.native.loader import Loader
from gatepost.workflows.ripline import load_pipeline

_OTHER_FORMATS: list[Callable[[Path], Workflow | None]] = [load_pipeline, load_laisi]
"""Each gives None for a path that is not in its format, and recognises its own `Workflow.path`."""


def load_workflow(path: Path) -> Workflow:
    """A workflow that has passed the static check. Raises `UsageError`."""
    workflow = load_unchecked(path)
    findings = check_workflow(workflow).findings
    errors = [f for f in findings if f.severity == "error"]
    if errors:
        raise all_of(
            [WorkflowError(e.message, file=e.place.file, line=e.place.line) for e in errors]
        )
    surprises = (LoadWarning(f.place, f.message) for f in findings if f.is_surprise)
    return replace(workflow, warnings=tuple(surprises))


def load_unchecked(path: Path) -> Workflow:
    """`path` is a file or a folder, in any format. Raises `UsageError`."""
    for load_if_recognised in _OTHER_FORMATS:
        if workflow := load_if_recognised(path):
            return workflow
    return Loader().load(path / "workflow.yml" if path.is_dir() else path)
