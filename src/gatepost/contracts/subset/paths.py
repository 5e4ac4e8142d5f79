"""The paths in `only` and `fixed`, such as `line[].amount.currency` or `line/amount/@currency`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gatepost._errors import UsageError, did_you_mean
from gatepost.contracts.shape import ListOf, Node, Record, Shape
from gatepost.contracts.shape_walk import alternatives
from gatepost.contracts.wording import listing


@dataclass(eq=False)
class PathTree:
    """Paths, merged where they share a start."""

    below: dict[str, "PathTree"] = field(default_factory=dict)
    path: str | None = None
    """As it was written, if one ends here."""
    is_each: bool = False
    """It was written with `[]`."""


NOTHING = PathTree()


def records_in(shape: Shape, *nodes: Node) -> list[Record]:
    """What the nodes may be, or else their items."""
    found: dict[Node, None] = {}
    waiting = alternatives(shape, *nodes)
    for node in waiting:  # Grows as it is read.
        if node not in found and isinstance(node, ListOf):
            waiting += alternatives(shape, *node.leading, node.item)
        found[node] = None
    return [node for node in found if isinstance(node, Record)]


def resolve_paths(shape: Shape, paths: Iterable[str]) -> tuple[Shape, PathTree]:
    """The shape has only the first root element that has them all. Raises `UsageError`."""
    rooted = (replace(shape, root=one.node, elements=(one,)) for one in shape.elements)
    paths, faults = list(paths), []
    for each in rooted if shape.elements else [shape]:
        tree = PathTree()
        try:
            for path in paths:
                _add(each, tree, path)
        except UsageError as fault:
            faults.append(fault)
        else:
            return each, tree
    raise faults[0]


def _add(shape: Shape, tree: PathTree, path: str) -> None:
    parts = path.strip().strip("/").split("/" if "/" in path else ".")
    records = records_in(shape, shape.root)
    is_root = any(parts[0] == element.name for element in shape.elements)
    if is_root and parts[1:] and not any(parts[0] in record.fields for record in records):
        del parts[0]
    if parts[0] == "[]":
        del parts[0]
    for depth, part in enumerate(parts):
        keys = {key: None for record in records for key in record.fields}
        name = part.removesuffix("[]")
        if (key := name if name in keys else name.removeprefix("@")) not in keys:
            owner = ".".join(parts[:depth]) or "the document"
            known = f"; its fields are {listing(keys)}" if keys else "; it has no fields"
            hint = did_you_mean(key, keys) or known
            raise UsageError(f'"{path}": {owner} has no field "{key}"{hint}')
        tree = tree.below.setdefault(key, PathTree())
        tree.is_each |= name != part
        records = records_in(shape, *(r.fields[key].node for r in records if key in r.fields))
    tree.path = path
