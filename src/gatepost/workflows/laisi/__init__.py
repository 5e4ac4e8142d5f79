"""A LAISI project becomes an ordinary `Workflow`."""

from pathlib import Path

from gatepost.workflows.compiled import Workflow
from gatepost.workflows.laisi.compiler import compile_project
from gatepost.workflows.laisi.project import find_project

__all__ = ["load_laisi"]


def load_laisi(path: Path) -> Workflow | None:
    """None for a path that is no part of a LAISI project. Raises `UsageError`."""
    project = find_project(path)
    return compile_project(project) if project else None
