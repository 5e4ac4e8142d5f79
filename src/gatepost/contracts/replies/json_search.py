"""Telling a JSON document from the brackets of prose and code."""

import json
import re
from collections.abc import Set
from typing import Any

from gatepost.contracts.replies.json_fixes import COMMENT, GAP, SINGLE_QUOTED, STRING, fix_json
from gatepost.contracts.replies.json_text import read_json, same_value
from gatepost.contracts.replies.passage import Passage, Unreadable
from gatepost.contracts.replies.search import SPACE, Candidate, Search, landmarks
from gatepost.contracts.replies.sequel import KEY, LOOSE_PARTS, is_answer_as_settings, json_doubt

_LITERAL = r"(?:true|false|null|True|False|None|NaN|Infinity)\b"
_NEXT_BRACKET = re.compile(
    rf"""(?:[^"'/#\[\]{{}}]++|{STRING}|{SINGLE_QUOTED}|{COMMENT}|['/#])*+""", re.DOTALL
)
_GAP = re.compile(GAP, re.DOTALL)
_OBJECT = re.compile(rf"""\{{\s*+(?:["'“‘}}]|/[/*]|\#\s|(?P<bare>{KEY})\s*+[:=]|{KEY}\Z|\Z)""")  # noqa: RUF001
_ARRAY = re.compile(rf"""\[\s*+(?:["'“\[\]{{\d-]|/[/*]|\#\s|{_LITERAL}|\Z)""")
_WORD_LIST = re.compile(r"\[[\w .-]{1,100}+,")
_WORD = re.compile(r"\[[a-z]{2,}+\]")
_FIRST_KEY = re.compile(rf"""[\[\s]*+\{{\s*+["']?({KEY})""")
_RECORDS = re.compile(r"\[\s*+\{")
_INTERVAL_OR_REMARK = re.compile(r"""\[[^\[\]{}"'()\n]{1,60}+\)|\[\d++ [a-z]{2}""")
_CITATION = re.compile(r"\[\d{1,3}\]")
_CITATIONS = re.compile(r"\[\d{1,3}(?:, ?\d{1,3})*+\]")
_LABEL = re.compile(r"""\[[^\[\]{}"',\n]++\]""")
_SCALAR = re.compile(rf"{STRING}|{SINGLE_QUOTED}|-?\d[\w.+-]*+|{_LITERAL}", re.DOTALL)
_FENCE_END = re.compile(r"\s*+(?:```|~~~|\Z)")
_GOES_ON = re.compile(
    rf"""\s*+(?:[\]}}]|,\s*+(?:[\[{{\]}}]|["']{KEY}(?:["']\s*+:|["']?\Z))|"{KEY}"\s*+:)"""
)
_INSIDE = re.compile(r"""(?:[,\[]|["']\s*:)\Z""")
_SETTINGS_FENCES = frozenset({"", "text", "txt", "yaml", "yml", "toml", "ini"})
_BROKEN = object()
_DECODER = json.JSONDecoder(parse_float=len)  # Only its verdict on the syntax is used.
_MAX_FAILED_PARSES = 8
"""Each failure counts the lines of the whole reply, so a bound keeps the work linear."""
_TWO_LISTS = "the reply holds two arrays that could be the answer; give only the final one"


class JsonSearch(Search):
    _landmarks = landmarks("{/", r"[\[{]|(?<!\S)/[/*]")
    _own_fences = frozenset({"json", "jsonc", "json5", "jsonl"})

    def __init__(self, reply: Passage, types: Set[str], keys: Set[str]) -> None:
        """`types` and `keys` are what the schema allows at the root. They settle doubts only."""
        super().__init__(reply)
        self._types = types
        self._keys = keys
        self._wants_scalar = bool(types - {"object", "array"})
        self._only_reasoning_to = 0
        self._failed_parses = 0
        self._parsed: dict[tuple[int, int], Any] = {}

    def _scan(self, position: int) -> None:
        super()._scan(position if self._in_code else self._whole_reply_scalar(position))

    def _visit_reasoning(self, landmark: re.Match[str]) -> int:
        leads = landmark["closer"] or self._skip(SPACE, self._only_reasoning_to) == landmark.start()
        end = super()._visit_reasoning(landmark)
        if leads and self._skipped_reasoning and not self._in_code:
            return self._whole_reply_scalar(end)
        return end

    def _whole_reply_scalar(self, position: int) -> int:
        start = self._only_reasoning_to = self._skip(SPACE, position)
        scalar = self._match(_SCALAR, start)
        if scalar and self._skip(SPACE, scalar.end()) == self._end:
            self._offer(Candidate(*scalar.span()))
            return self._end
        return position

    def _opens_document(self, position: int) -> bool:
        return bool(self._match(_OBJECT, position) or self._match(_ARRAY, position))

    def _is_rival(self, candidate: Candidate) -> bool:
        key = self._match(_FIRST_KEY, candidate.start)
        return key is not None and key[1] in self._keys

    def _is_rival_notation(self, block: str, language: str, best: Candidate) -> bool:
        if language not in _SETTINGS_FENCES:
            return False
        answer = self._value(best.start, best.end)
        return is_answer_as_settings(block, self._keys_of(best), answer)

    def _doubt_from(self, sequel: str, best: Candidate) -> str | None:
        if not sequel.strip("` \t\r\n"):
            return None
        return json_doubt(sequel, self._keys_of(best), lambda: self._value(best.start, best.end))

    def _keys_of(self, best: Candidate) -> Set[str]:
        """The answer's own keys serve where the schema names none."""
        value = None if self._keys else self._value(best.start, best.end)
        return value.keys() if isinstance(value, dict) else self._keys

    def _is_same(self, one: Candidate, other: Candidate) -> bool:
        value = self._value(one.start, one.end)
        return value is not _BROKEN and same_value(value, self._value(other.start, other.end))

    def _nothing_found(self) -> str:
        kind = next(iter(self._types)) if len(self._types) == 1 else "document"
        return self._no_document(f"one JSON {kind}")

    def _enter_fence(self, body: int, language: str) -> int:
        announced = language in self._own_fences
        start = self._skip(_GAP, body) if announced else body
        if self._text.startswith(("{", "["), start):
            return start
        scalar = self._match(_SCALAR, start)
        if scalar and self._match(_FENCE_END, scalar.end()):
            self._offer(Candidate(*scalar.span(), weak=not (announced or self._wants_scalar)))
            return scalar.end()
        if announced:
            # Whatever stands here was meant as the answer, and an earlier draft was not.
            line = self._text[start : start + 80].partition("\n")[0]
            doubt = "the json fence holds no whole document; give one, and nothing else, in it"
            self._offer(Candidate(start, start + len(line), doubt=doubt))
        return start

    def _visit(self, landmark: re.Match[str]) -> int:
        start = landmark.start()
        if landmark[0].startswith("/"):
            return self._pass_comments(start) if self._in_fence or self._in_code else landmark.end()
        if not self._may_start_document(start):
            return landmark.end()
        strict_end = self._strict_end(start)
        end, closed = (strict_end, True) if strict_end else self._extent(start)
        fresh_start = None if strict_end else self._fresh_start(start, end)
        if fresh_start is not None and not (closed and self._parses(start, end)):
            self._offer(Candidate(start, fresh_start))
            return fresh_start
        if not closed:
            self._offer(Candidate(start, end))
            return end
        read = self._object if landmark[0] == "{" else self._array
        if candidate := read(start, end):
            candidate.doubt = candidate.doubt or self._fragment(start, end)
            self._offer(candidate)
        after = self._text[end : end + 20].lstrip(" \t")
        return self._pass_comments(end) if after.startswith(("//", "/*", "# ")) else end

    def _pass_comments(self, start: int) -> int:
        return self._pass_over(start, self._skip(_GAP, start))

    def _may_start_document(self, start: int) -> bool:
        if self._is_quoted(start, start + 1):
            return False
        if self._opens_document(start):
            return not self._match(_INTERVAL_OR_REMARK, start)
        words = self._match(_WORD_LIST, start) or (self._best and self._match(_WORD, start))
        opens_block = self._ends_line(start + 1) or words
        return bool(opens_block) and self._starts_line(start) and not self._in_code

    def _strict_end(self, start: int) -> int | None:
        """The parser finds the end of strict JSON far sooner than counting brackets does."""
        if self._failed_parses < _MAX_FAILED_PARSES:
            try:
                return _DECODER.raw_decode(self._text, start)[1]
            except (RecursionError, ValueError):
                self._failed_parses += 1
        return None

    def _extent(self, start: int) -> tuple[int, bool]:
        """Where the bracket at `start` is closed, and whether it is."""
        text, position, depth = self._text, start, 0
        while position < self._end:
            depth += 1 if text[position] in "[{" else -1
            if depth == 0:
                return position + 1, True
            if depth > self._max_depth:
                raise self._too_deep(start)
            position = self._skip(_NEXT_BRACKET, position + 1)
        return self._end, False

    def _object(self, start: int, end: int) -> Candidate | None:
        if self._stands_apart(start):
            return Candidate(start, end)
        opening = self._match(_OBJECT, start)
        if opening and opening["bare"] and self._keys and opening["bare"] not in self._keys:
            return Candidate(start, end, weak=not self._parses(start, end))
        return Candidate(start, end, weak=not self._text[start + 1 : end - 1].strip())

    def _array(self, start: int, end: int) -> Candidate | None:
        apart = self._stands_apart(start)
        best = self._best
        if self._match(_RECORDS, start):
            outranked = best and not apart and self._is_block_array(best)
            return Candidate(start, end, doubt=_TWO_LISTS if outranked else None)
        if self._is_prose(start, end, apart):
            return None
        if apart:
            return Candidate(start, end)
        if best and not best.weak:
            # An object before the list was no answer if the schema asks for a list.
            is_aside = self._text[best.start] == "{" and "object" not in self._types
            if not is_aside or self._match(_CITATIONS, start):
                return None
            self._best = None
        elif best and (self._match(_CITATIONS, start) or end - start == 2):
            return Candidate(start, end, weak=True, doubt=_TWO_LISTS)
        return Candidate(start, end, weak=True)

    def _is_prose(self, start: int, end: int, apart: bool) -> bool:
        """A citation, a footnote, a checkbox, a log's time stamp, a link or a subscript."""
        if not apart and re.match(r"[\w)\]]", self._text[start - 1]):
            return True
        ends = self._ends_line(end) or self._text.startswith(("```", "</"), end)
        if apart and ends and self._in_fence and not self._in_code:
            return False
        wanted = apart and ends and ("array" in self._types or self._best is None)
        if self._match(_CITATION, start):
            return not wanted
        if self._match(_LABEL, start) or self._match(_WORD_LIST, start):
            is_checkbox = self._text[start:end] == "[ ]" and not ends
            is_list = self._text[start + 1].isdigit() and not self._match(_LABEL, start)
            return is_checkbox or not (wanted or is_list or self._parses(start, end))
        return self._text.startswith("(", end)

    def _is_block_array(self, candidate: Candidate) -> bool:
        return self._text.startswith("[", candidate.start) and self._stands_apart(candidate.start)

    def _fragment(self, start: int, end: int) -> str | None:
        """Balanced brackets can still be part of something larger that is broken."""
        if self._match(_GOES_ON, end):
            return LOOSE_PARTS
        best = self._best
        if best and not best.weak and _INSIDE.search(self._before(start).rstrip()[-20:]):
            follows_comma = self._text[best.end : min(start, best.end + 200)].strip() == ","
            if follows_comma or best.doubt or not self._parses(best.start, best.end):
                return LOOSE_PARTS
        return None

    def _parses(self, start: int, end: int) -> bool:
        return self._value(start, end) is not _BROKEN

    def _value(self, start: int, end: int) -> Any:
        if (start, end) not in self._parsed:
            try:
                document = fix_json(Passage(self._text[start:end]), [])
                self._parsed[start, end] = read_json(document, [])[0]
            except Unreadable:
                self._parsed[start, end] = _BROKEN
        return self._parsed[start, end]
