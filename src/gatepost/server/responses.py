"""The responses that only the server gives, for its OpenAPI description."""

from dataclasses import dataclass

from pydantic import BaseModel

from gatepost.contracts import Verdict, Violation
from gatepost.reports import RunSummary
from gatepost.workflows import WorkflowSummary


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


class Workflows(BaseModel):
    workflows: list[WorkflowSummary]


class Started(BaseModel):
    run_id: str


class Runs(BaseModel):
    runs: list[RunSummary]


@dataclass(frozen=True)
class Validated(Verdict):
    """A verdict, with its `ok`."""

    ok: bool = False
