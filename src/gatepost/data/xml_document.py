"""An XML document and its data, as one value."""

from collections.abc import Mapping
from typing import Any


class XmlDocument(dict[str, Any]):
    """The data of a whole XML document, which prints as that document."""

    __slots__ = ("xml",)

    def __init__(self, data: Mapping[str, Any], xml: str) -> None:
        super().__init__(data)
        self.xml = xml
