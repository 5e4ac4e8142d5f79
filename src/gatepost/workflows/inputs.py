"""A run's inputs, from a file and from `key=value` pairs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gatepost._errors import InputError, UsageError
from gatepost.contracts import Anything, Contract, Leaf, Record, alternatives, parse_json, shape_of
from gatepost.data.json import loads_exact
from gatepost.data.limits import REPLY_BYTES
from gatepost.data.text import read_text
from gatepost.data.yaml import read_yaml
from gatepost.workflows.compiled import Workflow

_YAML = (".yml", ".yaml")


def gather_inputs(
    contract: Contract | None, file: Path | None, pairs: Sequence[str], earlier: Any
) -> Any:
    """The inputs from the file, or else `earlier`, with the pairs on top. Not yet validated."""
    inputs = _read_data(file, contract) if file else earlier
    if pairs and not isinstance(inputs, dict):
        raise UsageError("this must hold a map, since -i adds to it", file=file)
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise UsageError(f'an input is key=value or key=@file, not "{pair}"')
        inputs[key] = _value(text, _may_be_text(contract, key))
    return inputs


def with_profile(
    workflow: Workflow, profile: str | None, inputs: Any, warn: Callable[[str], None]
) -> Any:
    """The inputs, on top of those of a profile, which is a file or the name of one."""
    if not (profile := profile or workflow.default_profile):
        return inputs
    path = Path(profile)
    if workflow.profiles and "/" not in profile and path.suffix not in (*_YAML, ".json"):
        named = [workflow.profiles / f"{profile}{suffix}" for suffix in (".yaml", ".yml")]
        path = next(filter(Path.exists, named), named[0])
    data = read_yaml(path).data
    if not isinstance(data, dict) or not isinstance(given := data.get("inputs", {}), dict):
        raise UsageError("a profile is a map, with its values in a map under `inputs`", file=path)
    if not isinstance(inputs, dict):
        raise UsageError("the inputs must be a map, since a profile adds to them")
    for key in data.keys() - {"name", "description", "inputs"}:
        warn(f"{path}: `{key}` is ignored: a profile gives only inputs")
    return given | inputs


def _value(text: str, may_be_text: bool) -> Any:
    if text.startswith("@") and not text.startswith("@@"):
        path = Path(text[1:]).expanduser()
        return read_text(path) if may_be_text else _read_data(path, None)
    text = text.removeprefix("@")
    if may_be_text:
        return text
    parsed = parse_json(text)
    # What is not JSON stays text, and the contract says what is wrong with it.
    return loads_exact(parsed.text) if parsed.text else text


def _read_data(path: Path, contract: Contract | None) -> Any:
    if path.suffix.lower() in _YAML:
        return read_yaml(path, REPLY_BYTES).data
    text = read_text(path)
    if contract and contract.language == "xml" and path.suffix.lower() == ".xml":
        verdict = contract.check(text, strict=True)
        data = verdict.value
    else:
        verdict = parse_json(text)
        data = verdict.text and loads_exact(verdict.text)
    if not verdict.ok:
        line = verdict.violations[0].line
        place = f"{path}:{line}" if line else path
        raise InputError(f"{place}: this input file was rejected:", verdict.violations)
    return data


def _may_be_text(contract: Contract | None, key: str) -> bool:
    if contract is None:
        return True
    shape = shape_of(contract)
    records = [node for node in alternatives(shape, shape.root) if isinstance(node, Record)]
    declared = [record.fields[key].node for record in records if key in record.fields]
    nodes = declared or [record.rest for record in records if record.rest]
    options = [option for node in nodes for option in alternatives(shape, node)]
    return not options or any(
        isinstance(option, Anything) or (isinstance(option, Leaf) and option.kind == "string")
        for option in options
    )
