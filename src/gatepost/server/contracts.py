"""The contracts that a request to the proxy asks for, compiled once."""

import time
from functools import lru_cache
from urllib.parse import unquote

from gatepost._errors import SchemaError, UsageError
from gatepost.contracts import Contract, load_detached
from gatepost.data.json import dumps, loads_exact
from gatepost.server.completions import ChatRequest, ResponseFormat
from gatepost.workflows import Catalog

_KEPT = 64
_FRESH_SECONDS = 1


def requested_contract(
    catalog: Catalog, header: str | None, wanted: ResponseFormat | None
) -> Contract | None:
    kind, named = (wanted.type, wanted.json_schema) if wanted else ("text", None)
    if (kind == "json_schema") != (named is not None):
        raise UsageError('`response_format` needs both "type": "json_schema" and `json_schema`')
    if header is not None:
        contract = _from_file(catalog, unquote(header))
        if named or (kind == "json_object" and contract.language == "xml"):
            raise UsageError("the body's format and Gatepost-Contract are two contracts; send one")
        return contract
    if named:
        described = {"description": named.description} if named.description else {}
        return _from_text(dumps(described | named.schema_))
    return _from_text('{"type": "object"}') if kind == "json_object" else None


def strict_tools(request: ChatRequest) -> dict[str, Contract]:
    """By a tool's name, the contract of its arguments."""
    contracts = {}
    for function in (tool.function for tool in request.tools or () if tool.function.strict):
        try:
            contracts[function.name] = _from_text(dumps(function.parameters or {"type": "object"}))
        except SchemaError as error:
            raise UsageError(f'the parameters of the tool "{function.name}": {error}') from None
    return contracts


@lru_cache(_KEPT)
def _from_text(schema: str) -> Contract:
    return load_detached(loads_exact(schema))


def _from_file(catalog: Catalog, name: str) -> Contract:
    """An edit shows at once, and an edit to a file that this one includes within a second."""
    try:
        edited = (catalog.folder / name).stat().st_mtime_ns
    except (OSError, ValueError):
        return catalog.contract(name)
    return _file_as_of(catalog, name, edited, time.monotonic() // _FRESH_SECONDS)


@lru_cache(_KEPT)
def _file_as_of(catalog: Catalog, name: str, *version: float) -> Contract:
    return catalog.contract(name)
