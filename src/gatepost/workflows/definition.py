"""A workflow as plain data, with its contracts."""

from typing import Any, Literal

from typing_extensions import TypedDict

from gatepost._errors import UsageError
from gatepost.contracts import Contract, source_of
from gatepost.workflows.catalog import Catalog
from gatepost.workflows.compiled import Expression, Step, Uses, Workflow
from gatepost.workflows.load import load_workflow


class WorkflowSummary(TypedDict):
    """A workflow in a folder. `error` says why its file does not load."""

    name: str
    description: str
    file: str
    error: str | None


class ContractData(TypedDict):
    """A contract. `source` is the JSON Schema, or the text of the XSD."""

    language: Literal["json", "xml"]
    source: Any
    outline: str


OutputDefinition = TypedDict(
    "OutputDefinition", {"from": str | None, "schema": ContractData | None}
)


class StepDefinition(TypedDict):
    """A step's place in its workflow, and its contracts."""

    id: str
    description: str
    kind: str
    predecessor: list[str]
    join: bool
    when: str | None
    for_each: str | None
    until: str | None
    input: ContractData | None
    schema: ContractData | None
    uses: "Definition | None"


class Definition(TypedDict):
    """A workflow's steps and contracts."""

    name: str
    description: str
    input: ContractData | None
    output: OutputDefinition
    steps: list[StepDefinition]


def list_workflows(catalog: Catalog) -> list[WorkflowSummary]:
    listed: list[WorkflowSummary] = []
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


def definition_of(workflow: Workflow) -> Definition:
    return {
        "name": workflow.name,
        "description": workflow.description,
        "input": _contract(workflow.input),
        "output": {"from": _source(workflow.output), "schema": _contract(workflow.output_contract)},
        "steps": [_step(step) for step in workflow.steps.values()],
    }


def _contract(contract: Contract | None) -> ContractData | None:
    if contract is None:
        return None
    source, outline = source_of(contract), contract.outline()
    return {"language": contract.language, "source": source, "outline": outline}


def _source(expression: Expression | None) -> str | None:
    return expression.source if expression else None


def _step(step: Step) -> StepDefinition:
    return {
        "id": step.id,
        "description": step.description,
        "kind": step.kind,
        "predecessor": list(step.after),
        "join": step.join,
        "when": _source(step.when),
        "for_each": _source(step.for_each),
        "until": _source(step.until),
        "input": _contract(step.input),
        "schema": _contract(step.contract),
        "uses": definition_of(step.action.workflow) if isinstance(step.action, Uses) else None,
    }
