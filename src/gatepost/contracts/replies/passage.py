"""Text that was cut out of a reply, or tidied, and still knows where each character was."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import itemgetter

from gatepost.contracts.data import path_of
from gatepost.contracts.verdict import Keys, Span, Violation
from gatepost.data.limits import REPLY_BYTES

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\(B)")
_WORD = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\w.+-]++|</?[^\s<>]++>?|(?s:.)|')


class Unreadable(Exception):
    """There is no document to validate.

    The violations are worked out on demand, as most of these are caught and the search goes on.
    """

    def __init__(self, violations: Callable[[], list[Violation]]) -> None:
        self.violations = violations


class Passage:
    def __init__(
        self,
        text: str,
        parent: Passage | None = None,
        marks: Sequence[tuple[int, int]] = ((0, 0),),
    ) -> None:
        """Each mark pairs an offset here with the same place in the parent. The first is at 0.

        Without a parent, it is the same place in the reply as it was given.
        """
        self.text = text
        self._parent = parent
        self._marks = marks

    def cut(self, start: int, end: int) -> Passage:
        return Passage(self.text[start:end], self, [(0, start)])

    def rewrite(self, pattern: re.Pattern[str], change: Callable[[re.Match[str]], str]) -> Passage:
        marks = [(0, 0)]

        def record(match: re.Match[str]) -> str:
            new = change(match)
            if len(new) != len(match[0]):
                here, there = marks[-1]
                start = here + match.start() - there
                if not new:  # So that a span which ends here leaves out what was removed.
                    marks.append((start, match.start()))
                marks.append((start + len(new), match.end()))
            return new

        return Passage(pattern.sub(record, self.text), self, marks)

    def place(self, offset: int) -> tuple[int, int]:
        """The line and column in the reply as it was given."""
        if self._parent is None:
            line = bisect_right(self._line_starts, offset)
            return line, offset - self._line_starts[line - 1] + 1
        return self._parent.place(self._outer(offset))

    def span(self, start: int, end: int) -> Span:
        """The same stretch in the reply as it was given."""
        first = bisect_left(self._marks, end, key=itemgetter(0))
        is_marked = first < len(self._marks) and self._marks[first][0] == end
        start, end = self._outer(start), self._marks[first][1] if is_marked else self._outer(end)
        span = (start, max(start, end))
        return self._parent.span(*span) if self._parent else span

    def violation(
        self, offset: int, rule: str, message: str, span: Span | None = None, keys: Keys = ()
    ) -> Violation:
        """`span` counts in this passage. By default it is the word, string or tag at `offset`."""
        if span is None and (word := _WORD.match(self.text, offset)):
            span = word.span()
        outer = span and self.span(*span)
        return Violation(path_of(keys), rule, message, *self.place(offset), keys, outer)

    def fault(self, offset: int, rule: str, message: str) -> Unreadable:
        return Unreadable(lambda: [self.violation(offset, rule, message)])

    def _outer(self, offset: int) -> int:
        here, there = self._marks[bisect_right(self._marks, offset, key=itemgetter(0)) - 1]
        return there + offset - here

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]


def refusal(rule: str, message: str) -> Unreadable:
    """A fault of the whole reply, which has no line."""
    return Unreadable(lambda: [Violation("", rule, message)])


def open_reply(text: str) -> Passage:
    """The reply without its byte order mark. Raises `Unreadable` if it is too long."""
    limit = REPLY_BYTES.value
    may_be_over = len(text) * 4 > limit
    if may_be_over and (len(text) > limit or len(text.encode(errors="surrogatepass")) > limit):
        raise refusal("limit", REPLY_BYTES.refusal("the reply"))
    return Passage(text[1:], marks=[(0, 1)]) if text.startswith("\ufeff") else Passage(text)


def without_colour(reply: Passage, fixes: list[str]) -> Passage:
    if "\x1b" not in reply.text:
        return reply
    plain = reply.rewrite(_TERMINAL_CODE, lambda _: "")
    if len(plain.text) < len(reply.text):
        fixes.append("removed terminal colour codes")
    return plain


def note(fixes: list[str], fix: str) -> None:
    if fix not in fixes:
        fixes.append(fix)
