"""The text that a browser would show of an HTML page. Nothing is fetched."""

from collections.abc import Iterator

import html_text
from w3lib.encoding import html_to_unicode

from gatepost.documents.reading import Warn


def pages(name: str, content: bytes, warn: Warn) -> Iterator[str]:
    yield shown_text(html_to_unicode(None, content)[1])


def shown_text(html: str) -> str:
    tree = html_text.parse_html(html)
    # A paragraph in a cell would break its row. Mail also uses tables for layout: those stay.
    for row in tree.xpath("//tr[count(td | th) > 1 and not(.//tr)]"):
        for block in row.xpath(".//p | .//div | .//br"):
            block.tag, block.tail = "span", f" {block.tail or ''}"
    return str(html_text.extract_text(tree))
