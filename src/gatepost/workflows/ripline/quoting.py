"""Turning a shell template into a fixed command that reads its values from variables.

A value is never part of the command's text, so the shell cannot take it for syntax. The quoting
context decides only how a reference must be written to give the value whole.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

_HOLE = "\0"
"""Marks a placeholder. No command can hold it."""
_HERE = re.compile(r"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\\0])+)""")
_CASE = re.compile(r"(case|esac)(?![^\s;&|)])")
_CLOSERS = {"$((": "))", "$(": ")", "${": "}", "`": "`", '"': '"', "'": "'", "(": ")"}
_IN_TEXT = ("$((", "$(", "${", "`")
_OPENERS = {'"': _IN_TEXT, "here": _IN_TEXT, "'": (), "$((": (*_IN_TEXT, "(")}
_BOUNDARY = " \t\n;&|()"


def variable(index: int) -> str:
    return f"GATEPOST_VALUE_{index + 1}"


@dataclass
class Command:
    text: str = ""
    values: int = 0
    numbers: set[int] = field(default_factory=set)
    """The placeholders in arithmetic, where a shell would evaluate text."""


def fixed_command(pieces: Sequence[str]) -> Command:
    """`pieces` are the texts around the placeholders."""
    command = Command()
    source = _HOLE.join(piece.replace(_HOLE, "") for piece in pieces)
    command.text = _Scanner(source, command).read("") if pieces[1:] else source
    return command


class _Scanner:
    def __init__(self, text: str, command: Command) -> None:
        self._text = text
        self._command = command
        self._at = 0
        self._pending: list[tuple[bool, str, bool]] = []
        """Here-documents that start on the next line: strips tabs, last line, is literal."""

    def read(self, context: str, outer: str = "") -> str:
        """Up to and with the end of the context that has just been opened."""
        text, closer, cases = self._text, _CLOSERS.get(context), 0
        out: list[str] = []
        is_code = context in ("", "$(", "`", "(") and outer != "$(("
        while self._at < len(text):
            if closer and text.startswith(closer, self._at) and not (cases and closer == ")"):
                return "".join([*out, self._take(len(closer))])
            if is_code and self._starts_word() and (word := _CASE.match(text, self._at)):
                cases = max(0, cases + (1 if word[1] == "case" else -1))
            out.append((is_code and self._syntax()) or self._piece(context, outer))
        return "".join(out)

    def _take(self, count: int) -> str:
        self._at += count
        return self._text[self._at - count : self._at]

    def _starts_word(self) -> bool:
        return self._at == 0 or self._text[self._at - 1] in _BOUNDARY

    def _piece(self, context: str, outer: str) -> str:
        here, following = self._text[self._at], self._text[self._at + 1 : self._at + 2]
        if here == _HOLE:
            self._at += 1
            return self._reference("$((" if (outer, context) == ("$((", "(") else context)
        if context != "'" and here in "\\$" and following == _HOLE:
            return "\\" + self._take(1)
        if context != "'" and here == "\\":
            return self._take(2)
        is_quoted = context == "${" and outer in ('"', "here")
        for opener in (*_IN_TEXT, '"') if is_quoted else _OPENERS.get(context, _CLOSERS):
            if self._text.startswith(opener, self._at):
                stays = (opener, context) in (("(", "("), ("${", "${"))
                around = outer if stays else context
                return self._take(len(opener)) + self.read(
                    opener, around if opener in ("(", "${") else ""
                )
        return self._take(1)

    def _reference(self, context: str) -> str:
        index = self._command.values
        self._command.values += 1
        reference = f"${{{variable(index)}}}"
        if context == "$((":
            self._command.numbers.add(index)
        if context in ('"', "here", "$(("):
            return reference
        return f"'\"{reference}\"'" if context == "'" else f'"{reference}"'

    def _syntax(self) -> str:
        """A comment or a here-document, if one starts here."""
        text = self._text
        if text[self._at] == "#" and self._starts_word():
            comment = self._take(len(text[self._at :].partition("\n")[0]))
            self._command.values += comment.count(_HOLE)
            return comment.replace(_HOLE, "")
        if text.startswith("<<<", self._at):
            return self._take(3)
        if start := _HERE.match(text, self._at):
            self._at = start.end()
            word = re.sub(r"""['"\\]""", "", start[2])
            self._pending.append((bool(start[1]), word, word != start[2]))
            return f"<<{start[1]}{self._last_line(word)}"
        if text[self._at] == "\n" and self._pending:
            pending, self._pending = self._pending, []
            return self._take(1) + "".join(self._document(*each) for each in pending)
        return ""

    def _last_line(self, word: str) -> str:
        """Quoted, it would keep the shell from reading any variable, so it must do without."""
        return word if re.fullmatch(r"\w+", word) else f"END_{word.encode().hex()}"

    def _document(self, strips_tabs: bool, word: str, is_literal: bool) -> str:
        tabs = r"\t*" if strips_tabs else ""
        end = re.compile(rf"^{tabs}{re.escape(word)}$\n?", re.M).search(self._text, self._at)
        body = self._text[self._at : end.start() if end else None]
        self._at = end.end() if end else len(self._text)
        if is_literal:
            body = re.sub(r"[\\$`]", r"\\\g<0>", body)
        ending = f"{self._last_line(word)}\n" if end else ""
        return _Scanner(body, self._command).read("here") + ending
