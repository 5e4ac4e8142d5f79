"""The text of a tool file for a spec, to be edited and named in a step's `tools`."""

import io
import re
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML

from gatepost.tools.operations import Operation, plain_name
from gatepost.tools.spec import Spec


def tool_file_text(
    spec: Spec, spec_path: str, base_url: str, operations: Sequence[Operation]
) -> str:
    """A tool file that lists each operation, so that a later addition is not granted unasked."""
    settings: dict[str, Any] = {"openapi": spec_path, "base_url": base_url}
    with spec.reading("securitySchemes"):
        if auth := _auth(spec):
            settings["auth"] = auth
    settings["include"] = [operation.id for operation in operations]
    text = io.StringIO()
    YAML().dump(settings, text)
    return text.getvalue()


def _auth(spec: Spec) -> dict[str, str] | None:
    """For the first security scheme that a fixed credential can meet."""
    root = spec.root.data
    title = plain_name(str(root.get("info", {}).get("title", ""))).replace("-", "_")
    prefix = re.sub(r"^[\d_]+", "", title).strip("_").upper() or "API"
    for listed in root.get("components", {}).get("securitySchemes", {}).values():
        scheme = spec.resolved(listed, spec.path).data
        kind = scheme.get("scheme", scheme["type"]).lower()
        if kind == "apikey":
            return {"type": scheme["in"], "name": scheme["name"], "env": f"{prefix}_KEY"}
        if kind == "basic":
            return {"type": "basic", "name": "user", "env": f"{prefix}_PASSWORD"}
        if kind in ("bearer", "oauth2", "openidconnect"):
            return {"type": "bearer", "env": f"{prefix}_TOKEN"}
    return None
