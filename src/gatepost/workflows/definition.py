"""A workflow as plain data, with its contracts."""

from typing import Any

from gatepost._errors import UsageError
from gatepost.contracts import Contract, source_of
from gatepost.workflows.catalog import Catalog
from gatepost.workflows.compiled import Step, Uses, Workflow
from gatepost.workflows.load import load_workflow


def list_workflows(catalog: Catalog) -> list[dict[str, Any]]:
    """A workflow that does not load is listed with its `error`."""
    listed = []
    for entry in catalog.entries():
        try:
            description, error = load_workflow(entry.path).description, None
        except UsageError as fault:
            description, error = "", str(fault)
        file = str(entry.path.relative_to(catalog.folder))
        listed.append(
            {"name": entry.name, "description": description, "file": file, "error": error}
        )
    return listed


def definition_of(workflow: Workflow) -> dict[str, Any]:
    output = {"from": workflow.output and workflow.output.source}
    return {
        "name": workflow.name,
        "description": workflow.description,
        "input": contract_data(workflow.input),
        "output": output | {"schema": contract_data(workflow.output_contract)},
        "steps": [_step(step) for step in workflow.steps.values()],
    }


def contract_data(contract: Contract | None) -> dict[str, Any] | None:
    if contract is None:
        return None
    source, outline = source_of(contract), contract.outline()
    return {"language": contract.language, "source": source, "outline": outline}


def _step(step: Step) -> dict[str, Any]:
    rules = {"when": step.when, "for_each": step.for_each, "until": step.until}
    return {
        "id": step.id,
        "description": step.description,
        "kind": step.kind,
        "predecessor": list(step.after),
        "join": step.join,
        **{key: rule and rule.source for key, rule in rules.items()},
        "input": contract_data(step.input),
        "schema": contract_data(step.contract),
        "uses": definition_of(step.action.workflow) if isinstance(step.action, Uses) else None,
    }
