"""A file becomes one frozen `Workflow`."""

from gatepost.workflows.catalog import Catalog
from gatepost.workflows.check import Finding, check_workflow
from gatepost.workflows.definition import contract_data, definition_of, list_workflows
from gatepost.workflows.editor import editor_schema
from gatepost.workflows.functions import describe_exception, load_function
from gatepost.workflows.inputs import gather_inputs, with_profile
from gatepost.workflows.load import load_unchecked, load_workflow
from gatepost.workflows.model import (
    HISTORY,
    AssertCheck,
    Budget,
    Check,
    EvaluationError,
    Hook,
    Human,
    Prompt,
    Python,
    QuoteCheck,
    Script,
    ScriptCheck,
    Step,
    Uses,
    Value,
    Workflow,
    XmlDocument,
    name_of,
)
from gatepost.workflows.picture import mermaid
from gatepost.workflows.sandbox import as_text

__all__ = [
    "HISTORY",
    "AssertCheck",
    "Budget",
    "Catalog",
    "Check",
    "EvaluationError",
    "Finding",
    "Hook",
    "Human",
    "Prompt",
    "Python",
    "QuoteCheck",
    "Script",
    "ScriptCheck",
    "Step",
    "Uses",
    "Value",
    "Workflow",
    "XmlDocument",
    "as_text",
    "check_workflow",
    "contract_data",
    "definition_of",
    "describe_exception",
    "editor_schema",
    "gather_inputs",
    "list_workflows",
    "load_function",
    "load_unchecked",
    "load_workflow",
    "mermaid",
    "name_of",
    "with_profile",
]
