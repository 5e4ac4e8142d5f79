"""A node's input contract, enforced for those of its names that are artifacts."""

from dataclasses import replace
from typing import Any

from gatepost.contracts import parse_json
from gatepost.data.json import loads_exact
from gatepost.data.yaml import Keys
from gatepost.workflows.compiled import EvaluationError
from gatepost.workflows.ripline.reading import Reading
from gatepost.workflows.ripline.state import Spot, State
from gatepost.workflows.ripline.values import UNDEFINED, as_data


class Needs:
    def __init__(self, reading: Reading, at: Keys, schema: dict[str, Any], spot: Spot) -> None:
        reading.contract(at, schema)
        properties, required = schema.get("properties", {}), schema.get("required", [])
        artifacts = replace(spot, visible=None).possible()
        if others := [n for n in dict.fromkeys([*properties, *required]) if n not in artifacts]:
            names = ", ".join(f'"{name}"' for name in others)
            reading.warn(at, f"the input contract is not enforced for {names}: no such artifact")
        self._properties = {name: each for name, each in properties.items() if name in artifacts}
        # What the filter hides is still there, so a name that is only required is looked for.
        self._names = [n for n in artifacts if n in properties or n in required or not properties]
        required = [name for name in required if name in artifacts]
        contract = reading.contract(
            at, schema | {"properties": self._properties, "required": required}
        )
        assert contract
        self._contract = contract

    def require(self, unfiltered: State) -> None:
        found = {name: unfiltered.artifacts.get(name, UNDEFINED) for name in self._names}
        seen = {
            name: _as_declared(value, self._properties.get(name))
            for name, value in as_data(found).items()
        }
        if not (verdict := self._contract.check_value(seen)).ok:
            lines = ["its artifacts fail its input contract:", *map(str, verdict.violations)]
            raise EvaluationError("\n  ".join(lines))


def _as_declared(artifact: Any, schema: Any) -> Any:
    """An agent's artifact stands for its text or its document, if the schema describes that."""
    text = artifact.get("text") if isinstance(artifact, dict) else None
    if not (isinstance(text, str) and isinstance(schema, dict)):
        return artifact
    declared = schema.get("type", [])
    types = [declared] if isinstance(declared, str) else declared
    if "string" in types or (not types and schema.keys() & {"enum", "const", "pattern"}):
        return text
    if "text" in [*schema.get("properties", ()), *schema.get("required", ())]:
        return artifact
    if (parsed := parse_json(text).text) is None:
        return artifact
    document = loads_exact(parsed)
    if isinstance(document, dict):
        return document if document.keys() <= artifact.keys() else artifact
    return artifact if "object" in types else document
