"""What a condition tests, and the text that looks false to a person but is true."""

from collections.abc import Iterator

from jinja2 import nodes

TEXT_IS_TRUE = (
    'is text, and any text but "" is true, even "false"; compare it, as with == "true" or != "", '
    "or give it a boolean schema"
)
_FALSE_WORDS = frozenset(["false", "no", "off", "0", "null", "none"])


def reads_as_false(value: object) -> bool:
    return isinstance(value, str) and value.strip().rstrip(".").lower() in _FALSE_WORDS


def operands(test: nodes.Node) -> Iterator[nodes.Node]:
    """The parts of a condition whose own truth is asked."""
    if isinstance(test, nodes.And | nodes.Or | nodes.Not):
        for part in test.iter_child_nodes():
            yield from operands(part)
    else:
        yield test
