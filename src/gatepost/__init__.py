"""Workflows of model steps and scripts, with every handoff checked against a contract.

The names in `__all__` are the whole public surface. The packages below are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gatepost._errors import (
    GatepostError,
    InputError,
    JournalError,
    ModelError,
    SchemaError,
    UsageError,
    WorkflowError,
)

if TYPE_CHECKING:
    from gatepost.contracts import Contract, Verdict, Violation
    from gatepost.repair import RejectedError, aask, ask
    from gatepost.runs import RunRecord, aresume, arun, resume, run

__all__ = [
    "Contract",
    "GatepostError",
    "InputError",
    "JournalError",
    "ModelError",
    "RejectedError",
    "RunRecord",
    "SchemaError",
    "UsageError",
    "Verdict",
    "Violation",
    "WorkflowError",
    "aask",
    "aresume",
    "arun",
    "ask",
    "resume",
    "run",
]

# Loaded on first use, so that a program that wants only the gate pays for nothing else.
_HOMES = {
    "contracts": ("Contract", "Verdict", "Violation"),
    "repair": ("RejectedError", "aask", "ask"),
    "runs": ("RunRecord", "aresume", "arun", "resume", "run"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for package, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"gatepost.{package}"), name)
        raise AttributeError(f"module 'gatepost' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
