"""The JSON Schema of a workflow file, with which an editor completes and checks one."""

from typing import Any, get_args

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from gatepost.workflows.compiled import Action
from gatepost.workflows.native.keys import WorkflowKeys


class _AsWritten(GenerateJsonSchema):
    """In a file, a key that is not set is left out; it is never null."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def editor_schema() -> dict[str, Any]:
    schema = WorkflowKeys.model_json_schema(schema_generator=_AsWritten)
    step = schema["$defs"]["StepKeys"]
    step["oneOf"] = [{"required": [kind.__name__.lower()]} for kind in get_args(Action)]
    step["dependentRequired"] = {"prompt": ["schema"]}
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "Gatepost workflow"}
