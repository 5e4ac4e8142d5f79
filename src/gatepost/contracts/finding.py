"""The gate's search for an XML answer, without its verdict on what is found."""

from dataclasses import replace

from gatepost.contracts.contract import Contract
from gatepost.contracts.gates.xml import XmlGate
from gatepost.contracts.replies.passage import Passage
from gatepost.contracts.replies.xml_search import XmlSearch, wrong_root
from gatepost.contracts.replies.xml_text import read_xml
from gatepost.contracts.shape import Element
from gatepost.contracts.verdict import Verdict


def find_xml(contract: Contract, reply: str, *parts: Element) -> Verdict:
    """The value is the root, parsed but not validated. Each of `parts` may be the root too."""
    assert isinstance(contract._gate, XmlGate)
    return _Finder(contract._gate, parts).check(reply, strict=False)


class _Finder(XmlGate):
    def __init__(self, gate: XmlGate, parts: tuple[Element, ...]) -> None:
        super().__init__(gate._xsd)
        self.shape = replace(gate.shape, elements=(*parts, *gate.shape.elements))
        self._roots = {*self._xsd.root_names, *(part.name for part in parts)}

    def _judge(self, document: Passage, fixes: list[str]) -> Verdict:
        root, text = read_xml(document)
        if (name := str(root.tag).rpartition("}")[2]) not in self._roots:
            raise document.fault(0, "root", wrong_root(name, self._roots))
        return Verdict(root, text, fixes=fixes)

    def _find(self, reply: Passage, fixes: list[str]) -> Passage:
        search = XmlSearch(reply, self._roots, self._xsd.element_names, self._holds_text)
        return search.answer(fixes)
