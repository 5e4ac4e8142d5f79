"""The static check: a type checker for workflows. What it cannot analyse passes."""

from dataclasses import dataclass

from gatepost.workflows.check.calls import Calls
from gatepost.workflows.check.checker import Checker
from gatepost.workflows.check.view import Finding
from gatepost.workflows.compiled import Workflow

__all__ = ["Finding", "Report", "check_workflow"]


@dataclass(frozen=True)
class Report:
    """What the static check found, and the most model calls that a run can make."""

    findings: list[Finding]
    calls: Calls


def check_workflow(workflow: Workflow) -> Report:
    checker = Checker()
    calls = checker.workflow(workflow).calls
    for each in {workflow, *(around[-1] for around, _ in workflow.every_step())}:
        checker.findings += [
            Finding("warning", w.place, w.message, is_surprise=True) for w in each.warnings
        ]
    findings = sorted(dict.fromkeys(checker.findings), key=lambda f: (f.place.file, f.place.line))
    return Report(findings, calls)
