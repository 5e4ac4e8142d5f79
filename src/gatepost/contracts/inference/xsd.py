"""A survey of samples as an XSD: the roots first, then one named type for each structure."""

from graphlib import CycleError, TopologicalSorter

from lxml import etree

from gatepost.contracts.inference.survey import WILDCARD, Profile, Survey
from gatepost.contracts.xsd.names import XS, local_of, namespace_of, tag_of


def write_xsd(survey: Survey) -> str:
    schema = _Writer(survey).schema
    return etree.tostring(schema, encoding="unicode", pretty_print=True).rstrip()


class _Writer:
    def __init__(self, survey: Survey) -> None:
        self._namespace = survey.namespace
        self._names: dict[Profile, str] = {}
        self._taken: dict[str, int] = {}
        self._pending: list[Profile] = []
        prefixes = {"xs": XS, "tns": self._namespace} if self._namespace else {"xs": XS}
        self.schema = etree.Element(tag_of(XS, "schema"), nsmap=prefixes)
        if self._namespace:
            self.schema.set("targetNamespace", self._namespace)
            self.schema.set("elementFormDefault", "qualified")
        for root in survey.roots.values():
            self._element(self.schema, root)
        for profile in self._pending:  # It grows as types are named.
            self._complex_type(profile)

    def _element(self, parent: etree._Element, profile: Profile) -> etree._Element:
        namespace, name = namespace_of(profile.tag), local_of(profile.tag)
        if name == WILDCARD:
            return _add(parent, "any", namespace=namespace, processContents="skip")
        element = _add(parent, "element", name=name, type=self._type_name(profile))
        if namespace != self._namespace:
            element.set("form", "unqualified")
        if profile.nillable:
            element.set("nillable", "true")
        return element

    def _type_name(self, profile: Profile) -> str:
        if not (profile.children or profile.attributes):
            return f"xs:{profile.text.type}"
        if profile not in self._names:
            name = f"{local_of(profile.tag)}Type"
            number = self._taken[name] = self._taken.get(name, 0) + 1
            self._names[profile] = name if number == 1 else f"{name}{number}"
            self._pending.append(profile)
        return ("tns:" if self._namespace else "") + self._names[profile]

    def _complex_type(self, profile: Profile) -> None:
        holder = _add(self.schema, "complexType", name=self._names[profile])
        if profile.children:
            if profile.has_words:
                holder.set("mixed", "true")
            self._children(holder, profile)
        elif profile.has_characters:
            base = f"xs:{profile.text.type}"
            holder = _add(_add(holder, "simpleContent"), "extension", base=base)
        self._attributes(holder, profile)

    def _children(self, holder: etree._Element, profile: Profile) -> None:
        # Markup in running text keeps no order, whatever a few samples suggest.
        groups = [list(profile.children)] if profile.has_words else _in_order(profile)
        is_shuffled = len(groups) < len(profile.children)
        has_wildcard = any(local_of(tag) == WILDCARD for tag in profile.children)
        if is_shuffled and not (profile.repeated or profile.has_words or has_wildcard):
            groups, parent = [[tag] for tag in profile.children], _add(holder, "all")
        else:
            parent = holder if is_shuffled and len(groups) == 1 else _add(holder, "sequence")
        for group in groups:
            if len(group) == 1:
                particle = self._element(parent, profile.children[group[0]])
            else:
                particle = _add(parent, "choice")
                for tag in group:
                    self._element(particle, profile.children[tag])
            if profile.has_words or all(profile.holders[t] < profile.text.count for t in group):
                particle.set("minOccurs", "0")
            if profile.has_words or len(group) > 1 or group[0] in profile.repeated:
                particle.set("maxOccurs", "unbounded")

    def _attributes(self, holder: etree._Element, profile: Profile) -> None:
        foreign = []
        for tag, values in profile.attributes.items():
            if local_of(tag) == WILDCARD:
                foreign.append(namespace_of(tag))
                continue
            attribute = _add(holder, "attribute", name=local_of(tag), type=f"xs:{values.type}")
            if namespace_of(tag):
                attribute.set("form", "qualified")
            if values.count == profile.count:
                attribute.set("use", "required")
        if foreign:
            _add(holder, "anyAttribute", namespace=" ".join(foreign), processContents="skip")


def _add(parent: etree._Element, kind: str, **attributes: str) -> etree._Element:
    return etree.SubElement(parent, tag_of(XS, kind), attributes)


def _in_order(profile: Profile) -> list[list[str]]:
    """The children in the order that every sample keeps. Those that swap places share a group."""
    leader = {tag: tag for tag in profile.children}
    while True:
        sorter = TopologicalSorter(dict.fromkeys(leader.values(), ()))
        for before, after in profile.neighbours:
            if leader[before] != leader[after]:
                sorter.add(leader[after], leader[before])
        try:
            groups: dict[str, list[str]] = {tag: [] for tag in sorter.static_order()}
        except CycleError as error:
            first, cycle = error.args[1][0], set(error.args[1])
            leader = {tag: first if old in cycle else old for tag, old in leader.items()}
        else:
            for tag in profile.children:
                groups[leader[tag]].append(tag)
            return list(groups.values())
