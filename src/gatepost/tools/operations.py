"""The operations of a spec, and choosing among them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from gatepost._errors import UsageError, did_you_mean
from gatepost.tools.spec import Node, Spec

FORM = "application/x-www-form-urlencoded"
LONGEST_NAME = 64
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form",),
}
"""By location; the first is the default."""


@dataclass(frozen=True)
class Parameter:
    """A value that an operation takes outside its body."""

    name: str
    location: str
    style: str
    explode: bool
    required: bool
    is_json: bool
    description: str
    schema: Node


@dataclass(frozen=True)
class Body:
    """The request body that an operation takes."""

    media_type: str
    required: bool
    description: str
    schema: Node
    encoding: dict[str, Any]
    """The styles of a form's fields."""


@dataclass(frozen=True)
class Operation:
    """One method on one path of a spec."""

    id: str
    method: str
    path: str
    summary: str
    description: str
    parameters: tuple[Parameter, ...]
    body: Body | None
    obstacle: str | None
    """Why it cannot be a tool."""

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    def matches(self, pattern: str) -> bool:
        return any(pattern == n or fnmatchcase(n, pattern) for n in (self.id, self.route))


def read_operations(spec: Spec) -> list[Operation]:
    with spec.reading("paths"):
        paths = spec.root.data.get("paths", {}).items()
        return [
            operation
            for path, item in paths
            if not path.startswith("x-")
            for operation in _operations_at(spec, path, spec.resolved(item, spec.path))
        ]


def choose(
    operations: Sequence[Operation], include: Sequence[str], exclude: Sequence[str]
) -> list[Operation]:
    """The operations that the patterns select. `exclude` wins; an unmatched pattern is an error."""
    for pattern in (*include, *exclude):
        if not any(operation.matches(pattern) for operation in operations):
            require_known(operations, pattern)
    chosen = [
        operation
        for operation in operations
        if any(map(operation.matches, include or ["*"]))
        and not any(map(operation.matches, exclude))
    ]
    for operation in chosen:
        if operation.obstacle and {operation.id, operation.route} & set(include):
            raise UsageError(f"{operation.id} cannot be a tool: {operation.obstacle}")
    usable = [operation for operation in chosen if not operation.obstacle]
    if not usable:
        raise UsageError("no operation is left to be a tool; see `gatepost openapi list`")
    return usable


def require_known(operations: Sequence[Operation], operation_id: str) -> None:
    known = [operation.id for operation in operations]
    if operation_id not in known:
        hint = did_you_mean(operation_id, known) or "; see `gatepost openapi list`"
        raise UsageError(f'the spec has no operation "{operation_id}"{hint}')


def plain_name(text: str) -> str:
    """The name, in the characters that every provider takes for a tool or an argument."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:LONGEST_NAME]


def is_json(media_type: str) -> bool:
    return re.match(r"application/([\w.-]+\+)?json\s*(;|$)", media_type) is not None


def _operations_at(spec: Spec, path: str, item: Node) -> Iterator[Operation]:
    for method in filter(_METHODS.__contains__, item.data):
        with spec.reading(f"{method.upper()} {path}"):
            data = item.data[method]
            listed = [*item.data.get("parameters", []), *data.get("parameters", [])]
            read = (_parameter(spec.resolved(each, item.file)) for each in listed)
            parameters = tuple({(each.location, each.name): each for each in read}.values())
            request = spec.resolved(data.get("requestBody", {"content": {}}), item.file)
            body = _body(request)
            obstacle = _path_fault(path, parameters)
            if request.data["content"] and not body:
                obstacle = f"its body is {', '.join(request.data['content'])}"
            yield Operation(
                id=str(data.get("operationId") or plain_name(f"{method} {path}").strip("_")),
                method=method.upper(),
                path=path,
                summary=(data.get("summary") or "").strip(),
                description=(data.get("description") or "").strip(),
                parameters=parameters,
                body=body,
                obstacle=obstacle,
            )


def _path_fault(path: str, parameters: Sequence[Parameter]) -> str | None:
    if not path.startswith("/"):
        return "its path does not start with /"
    declared = {each.name for each in parameters if each.location == "path"}
    missing = sorted(set(re.findall(r"\{(.*?)\}", path)) - declared)
    return f"its path has {{{missing[0]}}}, which no parameter describes" if missing else None


def _parameter(node: Node) -> Parameter:
    data = node.data
    styles = _STYLES.get(data["in"])
    if styles is None:
        raise ValueError(f'a parameter cannot be in "{data["in"]}"')
    style = data.get("style", styles[0])
    if style not in styles:
        raise ValueError(f'a {data["in"]} parameter cannot have the style "{style}"')
    media_type, holder = next(iter(data.get("content", {}).items()), ("", data))
    return Parameter(
        name=str(data["name"]),
        location=data["in"],
        style=style,
        explode=data.get("explode", style == "form"),
        required=data["in"] == "path" or data.get("required", False),
        is_json=is_json(media_type),
        description=data.get("description", ""),
        schema=Node(holder.get("schema", {}), node.file),
    )


def _body(request: Node) -> Body | None:
    data, content = request.data, request.data["content"]
    forms = (each for each in content if each.startswith(FORM))
    texts = (each for each in content if each.startswith("text/") and "*" not in each)
    for media_type in (*filter(is_json, content), *forms, *texts):
        media = content[media_type] or {}
        schema = Node(media.get("schema", {}), request.file)
        required, description = data.get("required", False), data.get("description", "")
        return Body(media_type, required, description, schema, media.get("encoding", {}))
    return None
