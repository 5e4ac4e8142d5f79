"""The API's responses, for its OpenAPI description."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from gatepost.contracts import Violation
from gatepost.journal import RunStatus


class Failure(BaseModel):
    error: str
    violations: list[Violation]


class OpenAIError(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None
    violations: list[Violation]


class OpenAIFailure(BaseModel):
    error: OpenAIError


class ContractShape(BaseModel):
    language: Literal["json", "xml"]
    source: Any = Field(description="The JSON Schema, or the text of the XSD.")
    outline: str


class WorkflowSummary(BaseModel):
    name: str
    description: str
    file: str
    error: str | None = Field(description="Why the file does not load.")


class Workflows(BaseModel):
    workflows: list[WorkflowSummary]


class StepDefinition(BaseModel):
    id: str
    description: str
    kind: str
    predecessor: list[str]
    join: bool
    when: str | None
    for_each: str | None
    until: str | None
    input: ContractShape | None
    schema_: ContractShape | None = Field(alias="schema")
    uses: "Definition | None"


class OutputDefinition(BaseModel):
    from_: str | None = Field(alias="from")
    schema_: ContractShape | None = Field(alias="schema")


class Definition(BaseModel):
    name: str
    description: str
    input: ContractShape | None
    output: OutputDefinition
    steps: list[StepDefinition]


class Started(BaseModel):
    run_id: str


class Usage(BaseModel):
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float | None


class RunSummary(BaseModel):
    run_id: str
    workflow: str
    status: RunStatus
    created: str
    seconds: float
    forked_from: str | None
    usage: Usage


class Runs(BaseModel):
    runs: list[RunSummary]


class StepState(BaseModel):
    status: RunStatus | Literal["pending", "skipped"]
    value: Any
    errors: list[dict[str, Any]]
    calls: int


class Waiting(BaseModel):
    path: str
    question: str


class Record(BaseModel):
    run_id: str
    workflow: str
    status: RunStatus
    output: Any
    error: str | None
    usage: Usage
    steps: dict[str, StepState]
    waiting: list[Waiting]
    scores: dict[str, float]


class VerdictShape(BaseModel):
    ok: bool
    value: Any
    text: str | None
    violations: list[Violation]
    fixes: list[str]
