"""Instructor on a task: the same prompt, schema, server and examples, in its JSON_SCHEMA mode."""

import json
from typing import Literal

from pydantic import Field, create_model

from gatepost.evals.breakdown import by_field
from gatepost.evals.scoring import Leaves
from gatepost.workflows import load_workflow, render_prompt

_TYPES = {"string": str, "integer": int, "boolean": bool}
_BOUNDS = {"minLength": "min_length", "maxLength": "max_length", "minimum": "ge", "maximum": "le"}


def response_model(schema):
    """As its users write one: an optional field is `X | None = None`."""
    fields = {}
    for key, rules in schema["properties"].items():
        kind = Literal[tuple(rules["enum"])] if "enum" in rules else _TYPES[rules["type"]]
        facts = {ours: rules[theirs] for theirs, ours in _BOUNDS.items() if theirs in rules}
        facts["description"] = rules.get("description")
        is_required = key in schema["required"]
        fields[key] = (kind, Field(**facts)) if is_required else (kind | None, Field(None, **facts))
    return create_model("Record", **fields)


def instructor_result(file, cases, url):
    import instructor
    import openai
    from instructor.core import IncompleteOutputException, InstructorRetryException

    from gatepost.contracts import json_schema_of

    [step] = load_workflow(file).steps.values()
    model, nearest = response_model(json_schema_of(step.contract)), step.action.nearest
    server = openai.OpenAI(base_url=url, api_key="none", timeout=600)
    client = instructor.from_openai(server, mode=instructor.Mode.JSON_SCHEMA)
    outputs = []
    for case in cases:
        names = {"inputs": case["input"]}
        prompt, turns = render_prompt(step.action, names), []
        for example in nearest.pool.nearest(prompt, nearest.count, unlike=names) if nearest else ():
            turns += [("user", example.input), ("assistant", json.dumps(example.output.value))]
        messages = [{"role": role, "content": text} for role, text in [*turns, ("user", prompt)]]
        try:
            record = client.chat.completions.create(
                model="default",
                response_model=model,
                messages=messages,
                temperature=0,
                max_tokens=200,
                max_retries=2,
            )
            outputs.append(record.model_dump(exclude_none=True))
        except (InstructorRetryException, IncompleteOutputException):
            outputs.append(None)
    pairs = [(output, case["expected"]) for output, case in zip(outputs, cases, strict=True)]
    leaves = sum((Leaves.compare(*pair, valid=pair[0] is not None) for pair in pairs), Leaves())
    counts = {"cases": len(cases), "valid": sum(output is not None for output in outputs)}
    return counts | leaves.scores(0) | by_field(pairs) | {"outputs": outputs}
