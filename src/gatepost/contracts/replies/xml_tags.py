"""Where the elements and attributes of XML stand in its text, which lxml does not say."""

import re
from dataclasses import dataclass

from gatepost.contracts.verdict import Span

# Each runs to the end if it is not closed, so that no text is ever read twice.
COMMENT = r"<!--.*?(?:-->|\Z)"
INSTRUCTION = r"<\?.*?(?:\?>|\Z)"
CDATA = r"<!\[CDATA\[.*?(?:\]\]>|\Z)"

_MARKUP = re.compile(
    rf"{COMMENT}|{INSTRUCTION}|{CDATA}"
    r"""|<(?P<slash>/)?(?P<name>[^ \t\r\n<>/]++)(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+>?""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(
    r"""[ \t\r\n]++(?P<name>[^ \t\r\n=]++)\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+')"""
)


@dataclass(slots=True)
class Extent:
    """An element in the text. Its content lies between its two tags."""

    start: int
    name_end: int
    content_start: int
    content_end: int
    end: int

    def attributes(self, text: str) -> list[tuple[Span, Span]]:
        """The span of each and of its value, in order. Declaring a namespace makes none."""
        found, position = [], self.name_end
        while match := _ATTRIBUTE.match(text, position, self.content_start):
            position = match.end()
            if match["name"].partition(":")[0] != "xmlns":
                value = (match.start("value") + 1, position - 1)
                found.append(((match.start("name"), position), value))
        return found


def extents(text: str) -> list[Extent]:
    """The elements of a well-formed document, in the order in which they start."""
    found: list[Extent] = []
    unclosed: list[Extent] = []
    for tag in _MARKUP.finditer(text):
        if tag["slash"]:
            closed = unclosed.pop()
            closed.content_end, closed.end = tag.span()
        elif tag["name"]:
            found.append(Extent(tag.start(), tag.end("name"), tag.end(), tag.end(), tag.end()))
            if not tag[0].endswith("/>"):
                unclosed.append(found[-1])
    return found


def wrong_end_tag(text: str) -> Span | None:
    """The first end tag that does not name the element which it closes."""
    unclosed: list[str] = []
    for tag in _MARKUP.finditer(text):
        if tag["slash"]:
            if not unclosed or unclosed.pop() != tag["name"]:
                return tag.span()
        elif tag["name"] and not tag[0].endswith("/>"):
            unclosed.append(tag["name"])
    return None
