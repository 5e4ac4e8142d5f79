"""One pass over a reply that keeps track of reasoning, code fences and the answer so far.

What a document looks like is left to a subclass for each language.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from gatepost.contracts.replies.passage import Passage, Unreadable, note, refusal
from gatepost.contracts.replies.sequel import LATER_ANSWER, announces_another
from gatepost.data.limits import DEPTH

_REASONING_NAME = (
    r"(?:\w{1,12}:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|analysis|scratch_?pad"
    r"|(?:inner_|internal_)?monologue|(?:thought|thinking|reasoning)_(?:process|content)"
    r"|chain_of_thought)"
)
_REASONING_MARKERS = {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel|>analysis": "<|end|>",
    "<|channel>thought": "<channel|>",
}
_OPENER = "|".join(
    [
        rf"<(?P<tag>{_REASONING_NAME})(?:\s[^<>]{{0,200}})?(?<!/)>",
        *map(re.escape, _REASONING_MARKERS),
    ]
)
# <|end|> also follows an answer, so it means nothing without its opener.
_CLOSER = "|".join(
    [rf"</(?P<end_tag>{_REASONING_NAME})\s*+>"]
    + [re.escape(closer) for closer in _REASONING_MARKERS.values() if closer != "<|end|>"]
)
_FENCE = r"(?P<fence>`{3,}+|~{3,}+)(?P<info>[\w+#.-]*+)"
_FRESH_START = re.compile(
    rf"(?ai:{_CLOSER})|^[ \t]*+(?P<fence>```|~~~)[ \t\r]*+\n[^`~{{\[<]*+(?=```|~~~)", re.MULTILINE
)
_DATA_START = re.compile(r"""[{\[<"'\d-]|(?i:true|false|null|none)\b|\Z""")
_PLAIN_FENCES = frozenset({"", "text", "txt", "plain", "plaintext", "markdown", "md", "output"})
_SUPPOSES = re.compile(r"\b(?:if|unless|otherwise|would|example|e\.g)\b", re.IGNORECASE)
_CORRECTS = re.compile(
    r"\b(?:final(?:ly)?|correct(?:ed|ion)?|revised|updated|fixed|answer|actually|rather|instead"
    r"|meant?|wait|sorry|oops|should be)\b",
    re.IGNORECASE,
)
_ASIDE = "a sentence after the document holds a different one; give the answer once, last"
_CODE_RIVAL = "code after the document holds another one; give the answer once, last"
_MAX_FRESH_STARTS = 8
"""Each one reads part of the reply again, so a bound keeps the work linear."""
SPACE = re.compile(r"\s*+")


def landmarks(first_characters: str, pattern: str) -> re.Pattern[str]:
    """What a search stops at: reasoning tags, fences, and a language's own `pattern`."""
    return re.compile(
        rf"(?=[<\[◁`~{first_characters}])"
        rf"(?:(?P<opener>(?ai:{_OPENER}))|(?P<closer>(?ai:{_CLOSER}))|{_FENCE}|{pattern})"
    )


def is_reasoning_name(name: str) -> bool:
    return re.fullmatch(_REASONING_NAME, name, re.IGNORECASE) is not None


@dataclass
class Candidate:
    start: int
    end: int
    weak: bool = False
    """It may be part of a sentence, so it does not displace a candidate that is not."""
    doubt: str | None = None
    """Why it cannot be taken, even if it is valid."""
    alone: bool = False
    """It has its lines to itself, or is a sentence's remark on one that has."""


class Search(ABC):
    _landmarks: re.Pattern[str]
    _own_fences: frozenset[str]
    """The fence languages that announce a document."""

    def __init__(self, reply: Passage) -> None:
        self._reply = reply
        self._text = reply.text
        self._end = len(reply.text)
        """Where the stretch under search ends: the reply, or a block of code in it."""
        self._best: Candidate | None = None
        self._in_fence = False
        self._in_code = False
        self._fresh_starts = 0
        self._max_depth = DEPTH.value
        self._skipped_reasoning = False
        self._fixes: list[str] = []
        self._passed: list[tuple[int, int, str]] = []
        """The spans that are not prose, each with what stands for it in `_sequel`."""

    @abstractmethod
    def _visit(self, landmark: re.Match[str]) -> int:
        """Deal with one of the language's own landmarks, and say where to go on from."""

    @abstractmethod
    def _opens_document(self, position: int) -> bool: ...

    @abstractmethod
    def _is_rival(self, candidate: Candidate) -> bool:
        """Whether something found in a block of code could have been meant as the answer."""

    @abstractmethod
    def _nothing_found(self) -> str: ...

    @abstractmethod
    def _doubt_from(self, sequel: str, best: Candidate) -> str | None:
        """Why the prose after a document shows that it is not the answer, if it does."""

    @abstractmethod
    def _is_same(self, one: Candidate, other: Candidate) -> bool: ...

    def _is_rival_notation(self, block: str, language: str, best: Candidate) -> bool:
        """Whether a block of code gives another answer in the wrong language."""
        return False

    def _enter_fence(self, body: int, language: str) -> int:
        return body

    def _is_reasoning(self, tag: str) -> bool:
        return True

    def answer(self, fixes: list[str]) -> Passage:
        """The last document outside reasoning, well-formed or not. Raises `Unreadable`."""
        self._fixes = fixes
        self._scan(0)
        best = self._best
        if best is None:
            raise refusal("no-document", self._nothing_found())
        if doubt := best.doubt or self._later_doubt(best):
            raise self._reply.fault(best.start, "ambiguous", doubt)
        if self._text[: best.start].strip() or self._text[best.end :].strip():
            note(fixes, "passed over the text around the document")
        return self._reply.cut(best.start, best.end)

    def _later_doubt(self, best: Candidate) -> str | None:
        sequel = self._sequel(best.end)
        if announces_another(sequel, self._text[best.start : best.end]):
            return LATER_ANSWER
        return self._doubt_from(sequel, best)

    def _sequel(self, position: int) -> str:
        """The rest of the reply, without its reasoning, code and comments."""
        parts = []
        for start, end, stand_in in sorted(self._passed):
            if end > position:
                parts += [self._text[position:start], stand_in]
                position = end
        return "".join([*parts, self._text[position:]])

    def _pass_over(self, start: int, end: int, stand_in: str = "\n") -> int:
        self._passed.append((start, end, stand_in))
        return end

    def _scan(self, position: int) -> None:
        while landmark := self._landmarks.search(self._text, position, self._end):
            if landmark["fence"]:
                position = self._visit_fence(landmark)
            elif landmark["opener"] or landmark["closer"]:
                position = self._visit_reasoning(landmark)
            else:
                position = self._visit(landmark)

    def _offer(self, candidate: Candidate) -> None:
        if self._best is None or self._best.weak or not candidate.weak:
            candidate.alone = self._is_alone(candidate)
            if self._best and not self._best.weak:
                note(self._fixes, "passed over an earlier document")
                self._weigh_against(self._best, candidate)
            self._best = candidate

    def _weigh_against(self, best: Candidate, later: Candidate) -> None:
        if best.alone and not later.alone and self._is_remark(later, best.end):
            later.alone = True
            later.doubt = later.doubt or (best.doubt if self._is_same(best, later) else _ASIDE)

    def _is_alone(self, candidate: Candidate) -> bool:
        ends = self._ends_line(candidate.end) or self._text.startswith(("```", "</"), candidate.end)
        return ends and self._stands_apart(candidate.start)

    def _is_remark(self, candidate: Candidate, previous_end: int) -> bool:
        """Whether a sentence mentions this document without giving it as a correction."""
        start, end = candidate.start, candidate.end
        if self._in_code or self._stands_apart(start):
            return False
        lead = self._text[max(previous_end, start - 120) : start].rpartition("\n")[2]
        in_code = lead.endswith("`")
        lead = lead.rstrip("`* \t")
        if not any(map(str.isalpha, lead)):
            return in_code and not self._ends_line(end + 1)
        if _SUPPOSES.search(lead):
            return True
        corrects, is_label = bool(_CORRECTS.search(lead)), lead.endswith(":")
        return not (corrects and is_label if in_code else corrects or is_label)

    def _visit_reasoning(self, landmark: re.Match[str]) -> int:
        tag = landmark["tag"] or landmark["end_tag"]
        if tag and not self._is_reasoning(tag):
            return self._visit(landmark)
        if self._is_quoted(*landmark.span()):
            return landmark.end()
        self._skipped_reasoning = True
        note(self._fixes, "passed over reasoning")
        if landmark["closer"]:
            # The chat template opened the block, so everything up to here was reasoning.
            self._best, self._in_fence = None, False
            return landmark.end()
        closer = rf"</{tag}\s*+>" if tag else re.escape(_REASONING_MARKERS[landmark[0].casefold()])
        end = self._after(re.compile(closer, re.IGNORECASE), landmark.end())
        return self._pass_over(landmark.start(), end)

    def _visit_fence(self, landmark: re.Match[str]) -> int:
        marker, language = landmark["fence"], landmark["info"].lower()
        if self._in_code:
            return landmark.end()
        if self._in_fence and not language:
            self._in_fence = False
            return landmark.end()
        body = self._skip(SPACE, landmark.end())
        on_own_line = "\n" in self._text[landmark.end() : body] or body == self._end
        if not (self._starts_line(landmark.start()) or self._opens_document(body) or language):
            return landmark.end()
        is_reasoning = is_reasoning_name(language)
        if on_own_line and (is_reasoning or self._holds_code(body, language)):
            end = self._after(re.compile(rf"(?m)^[ \t]*+{marker[:3]}"), landmark.end())
            if is_reasoning:
                note(self._fixes, "passed over reasoning")
                return self._pass_over(landmark.start(), end)
            self._search_code(body, end)
            if self._best and self._best.end <= body and not self._best.doubt:
                is_rival = self._is_rival_notation(self._text[body:end], language, self._best)
                self._best.doubt = _CODE_RIVAL if is_rival else None
            return self._pass_over(landmark.start(), end, "\n(code)\n")
        self._in_fence = True
        return self._enter_fence(body, language if on_own_line else "")

    def _holds_code(self, body: int, language: str) -> bool:
        if language in _PLAIN_FENCES:
            return not self._match(_DATA_START, body)
        return language not in self._own_fences and not self._opens_document(body)

    def _search_code(self, start: int, end: int) -> None:
        """A literal in a program counts only where the reply has nothing better."""
        best, outer_end = self._best, self._end
        self._best, self._end, self._in_code = None, end, True
        self._scan(start)
        found: Candidate | None = self._best
        self._best, self._end, self._in_code = best, outer_end, False
        if found is None:
            return
        if best is None or (best.weak and self._is_rival(found)):
            found.weak = True
            self._best = found
        elif self._is_rival(found):
            best.doubt = _CODE_RIVAL

    def _fresh_start(self, start: int, end: int) -> int | None:
        """Where a broken draft was plainly left behind: its reasoning or its fence ends there."""
        if self._fresh_starts >= _MAX_FRESH_STARTS:
            return None
        for found in _FRESH_START.finditer(self._text, start, end):
            if found["fence"]:
                plain = self._in_fence
            else:
                ends = self._ends_line(found.end()) or self._opens_document(found.end())
                opened = f"<{found['end_tag']}" in self._text[start : found.start()]
                plain = not opened and (ends or self._starts_line(found.start()))
            self._fresh_starts += 1
            if plain or self._fresh_starts >= _MAX_FRESH_STARTS:
                return found.start() if plain else None
        return None

    def _too_deep(self, start: int) -> Unreadable:
        return self._reply.fault(start, "limit", DEPTH.refusal("the document"))

    def _no_document(self, wanted: str) -> str:
        if not self._text.strip():
            return f"the reply is empty; give {wanted}"
        where = " outside its reasoning" if self._skipped_reasoning else ""
        return f"the reply holds no document{where}; give {wanted}"

    def _after(self, pattern: re.Pattern[str], position: int) -> int:
        found = pattern.search(self._text, position, self._end)
        return found.end() if found else self._end

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        found = self._match(pattern, position)
        return found.end() if found else position

    def _match(self, pattern: re.Pattern[str], position: int) -> re.Match[str] | None:
        return pattern.match(self._text, position, self._end)

    def _before(self, position: int) -> str:
        """The text just before a place: enough to judge by, and cheap however long the line."""
        return self._text[max(0, position - 120) : position]

    def _starts_line(self, position: int) -> bool:
        return not self._before(position).rpartition("\n")[2].strip()

    def _stands_apart(self, start: int) -> bool:
        """It starts a line, or follows a fence's mark or a tag."""
        before = self._before(start).rpartition("\n")[2].rstrip()
        return not before or bool(re.search(r"(?:```\w*|\w\|?>|\?>)\Z", before[-20:]))

    def _ends_line(self, position: int) -> bool:
        return not self._text[position : position + 120].partition("\n")[0].strip()

    def _is_quoted(self, start: int, end: int) -> bool:
        """Whether prose names this mark, as in `<think>` between backticks, or "{"."""
        mark = self._text[start - 1 : start]
        return mark in ("`", '"', "'") and self._text.startswith(mark, end)
