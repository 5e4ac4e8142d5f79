"""Telling an XML document from the tags that prose mentions or wraps it in."""

import re
from collections.abc import Callable, Set

from gatepost.contracts.replies.passage import Passage
from gatepost.contracts.replies.search import SPACE, Candidate, Search, is_reasoning_name, landmarks
from gatepost.contracts.replies.sequel import xml_doubt
from gatepost.contracts.replies.xml_tags import CDATA, COMMENT, INSTRUCTION
from gatepost.contracts.replies.xml_text import NO_DOCTYPE
from gatepost.contracts.wording import listing, shorten

_NAME = r"""[^\s<>/:="'!?&`]++"""
_TAG_START = rf"<(?P<slash>/)?(?:{_NAME}:)?(?P<name>{_NAME})"
_TAG = re.compile(rf"""{_TAG_START}(?P<rest>(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+)(?P<closed>>)?""")
_MARKUP = re.compile(rf"{COMMENT}|{INSTRUCTION}|{CDATA}|{_TAG.pattern}", re.DOTALL)
_XML_DECLARATION = re.compile(r"<\?[^<>]*+>?\s*+")
_INDENT = re.compile(r">\s++<")
_COMMENT_END = re.compile("-->")
_TAG_BEFORE = re.compile(rf"{_TAG_START}[^<>]*+>\Z")
_WORDS_BEFORE = re.compile(r"""[\w,][ \t]+[*("']*\Z|`\Z""")
_WORDS_AFTER = re.compile(r"""[ \t]++[^\s<]|[.,;:!?)*`"'…]""")
_NEW_PARAGRAPH = re.compile(r"[ \t\r]*+\n\s*+[^\s<]")
_PLACEHOLDER = re.compile(r"[\s`]*+(?:\.\.\.|…|and|to|/)[\s`]*+")
_FRAGMENT = "<{}> stands among other elements; give one root element that holds everything"


def wrong_root(found: str, roots: Set[str]) -> str:
    return f"the root element <{shorten(found)}> is not allowed; use {_any_of(roots)}"


def _any_of(roots: Set[str]) -> str:
    tags = listing(f"<{name}>" for name in sorted(roots))
    return tags if len(roots) == 1 else f"one of {tags}"


class XmlSearch(Search):
    _landmarks = landmarks("", r"<!--|<!(?i:DOCTYPE)\s|</?(?=[^\s<>!?])")
    _own_fences = frozenset({"xml"})

    def __init__(
        self, reply: Passage, roots: Set[str], declared: Set[str], holds_text: Callable[[str], bool]
    ) -> None:
        super().__init__(reply)
        self._roots = roots
        # A root in the wrong case is still the model's last word, and an earlier draft is not.
        self._folded_roots = {name.casefold() for name in roots}
        self._declared = declared
        self._holds_text = holds_text
        self._doctype: int | None = None
        self._other_element: str | None = None

    def answer(self, fixes: list[str]) -> Passage:
        document = super().answer(fixes)
        if self._doctype is not None:
            raise self._reply.fault(self._doctype, "doctype", NO_DOCTYPE)
        return document

    def _is_reasoning(self, tag: str) -> bool:
        return tag.rpartition(":")[2] not in self._roots

    def _opens_document(self, position: int) -> bool:
        tag = self._match(_TAG, position)
        return tag["name"] in self._roots if tag else self._text.startswith("<?xml", position)

    def _is_rival(self, candidate: Candidate) -> bool:
        return candidate.end < self._end and self._text[candidate.end - 1] == ">"

    def _doubt_from(self, sequel: str, best: Candidate) -> str | None:
        return xml_doubt(sequel, self._roots)

    def _is_same(self, one: Candidate, other: Candidate) -> bool:
        first, second = (_INDENT.sub("><", self._text[c.start : c.end]) for c in (one, other))
        return first == second

    def _search_code(self, start: int, end: int) -> None:
        doctype, best = self._doctype, self._best
        super()._search_code(start, end)
        if self._best is best:
            self._doctype = doctype  # It belonged to an HTML page or the like.

    def _enter_fence(self, body: int, language: str) -> int:
        if language in self._own_fences and self._skip(_XML_DECLARATION, body) == self._end:
            self._cut_off(body)
        return body

    def _nothing_found(self) -> str:
        wanted = f"one XML document whose root element is {_any_of(self._roots)}"
        if self._other_element:
            return f"found <{shorten(self._other_element)}> but no root element; give {wanted}"
        return self._no_document(wanted)

    def _visit(self, landmark: re.Match[str]) -> int:
        start = landmark.start()
        if landmark[0].startswith("<!"):
            return self._visit_declaration(landmark)
        tag = self._match(_TAG, start)
        if tag is None:
            return landmark.end()
        name = tag["name"].casefold()
        if name in self._folded_roots:
            return self._visit_end_tag(tag) if tag["slash"] else self._visit_root(tag)
        if tag.end("name") == self._end and any(r.startswith(name) for r in self._folded_roots):
            self._cut_off(start)
        elif tag["slash"]:
            self._other_element = tag["name"]
        return tag.end("name")

    def _visit_declaration(self, landmark: re.Match[str]) -> int:
        start, end = landmark.span()
        if self._before(start).endswith("`"):
            return end
        if landmark[0] != "<!--":
            self._doctype = start
        elif not self._follows_words(start) or self._text.find("-->", end, end + 2000) >= 0:
            return self._pass_over(start, self._after(_COMMENT_END, end))
        return end

    def _cut_off(self, start: int) -> None:
        doubt = "the XML is cut off at its start; give the whole document"
        self._offer(Candidate(start, self._end, doubt=doubt))

    def _visit_end_tag(self, tag: re.Match[str]) -> int:
        """An end tag with no start shows that what looked like the document was only a part."""
        if self._best and not self._is_quoted(*tag.span()):
            self._best.doubt = (
                f"</{tag['name']}> closes nothing; give one root element, "
                "and in text write < as &lt;"
            )
        return tag.end()

    def _visit_root(self, tag: re.Match[str]) -> int:
        start = tag.start()
        in_sentence = self._is_in_sentence(tag)
        if tag["closed"] and tag["rest"].endswith("/"):
            end, weak = tag.end(), in_sentence and tag["rest"].strip() == "/"
        elif in_sentence:
            partner = self._next_tag(tag["name"], tag.end())
            if partner is None or not partner["slash"]:
                return tag.end()
            end = partner.end()
            content = self._text[tag.end() : partner.start()]
            is_prose = "</" not in content and not self._holds_text(tag["name"])
            weak = is_prose or bool(_PLACEHOLDER.fullmatch(content))
        else:
            end, weak = self._extent(tag), False
        self._offer(Candidate(start, end, weak, self._fragment(tag, end)))
        return end

    def _is_in_sentence(self, tag: re.Match[str]) -> bool:
        """Whether prose may be naming the element, as in "the <triage> element"."""
        if self._is_quoted(*tag.span()):
            return True
        if not tag["closed"] or (self._best and tag["rest"].strip(" /")):
            return False
        words_after = self._match(_WORDS_AFTER, tag.end())
        if self._follows_words(tag.start()):
            return bool(words_after or self._match(_NEW_PARAGRAPH, tag.end()))
        return bool(words_after) and not tag["rest"] and not self._holds_text(tag["name"])

    def _follows_words(self, position: int) -> bool:
        return _WORDS_BEFORE.search(self._before(position)[-12:]) is not None

    def _next_tag(self, name: str, position: int) -> re.Match[str] | None:
        """The next tag of this element, unless that of another root comes first."""
        for found in _TAG.finditer(self._text, position, self._end):
            if found["name"].casefold() in self._folded_roots:
                return found if found["name"] == name else None
        return None

    def _extent(self, root: re.Match[str]) -> int:
        """Counts only the root's own name, so that a fault inside does not move its end."""
        name, depth = root["name"], 0
        for tag in _MARKUP.finditer(self._text, root.start(), self._end):
            if tag["name"] == name and not tag["rest"].endswith("/"):
                depth += -1 if tag["slash"] else 1
                if depth <= 0:
                    return tag.end()
                if depth > self._max_depth:
                    raise self._too_deep(root.start())
        return self._fresh_start(root.start(), self._end) or self._end

    def _fragment(self, root: re.Match[str], end: int) -> str | None:
        """A wrapper is passed over, but not one that holds more of the schema's elements."""
        before = _TAG_BEFORE.search(self._before(root.start()).rstrip())
        after = self._match(_TAG, self._skip(SPACE, end))
        name = root["name"]
        among_others = any(
            tag and tag["name"] != name and self._is_content(tag["name"]) for tag in (before, after)
        )
        follows_another = self._best and self._skip(SPACE, self._best.end) == root.start()
        is_listed = follows_another and after and after["slash"]
        return _FRAGMENT.format(name) if among_others or is_listed else None

    def _is_content(self, name: str) -> bool:
        return name in self._roots or (name in self._declared and not is_reasoning_name(name))
