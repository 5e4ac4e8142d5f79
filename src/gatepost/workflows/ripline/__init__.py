"""A Ripline pipeline becomes an ordinary `Workflow`."""

from pathlib import Path

from gatepost.workflows.compiled import Workflow
from gatepost.workflows.ripline.files import pipeline_data, pipeline_name

__all__ = ["load_pipeline", "pipeline_data", "pipeline_name"]


def load_pipeline(path: Path) -> Workflow | None:
    """None for a path that is no pipeline. Raises `UsageError`."""
    if pipeline_data(path) is None:
        return None
    from gatepost.workflows.ripline.loader import Loader

    return Loader().load(path)
