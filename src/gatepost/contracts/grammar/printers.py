"""Print a grammar as GBNF for llama.cpp, or as Lark for llguidance."""

import json
from abc import ABC, abstractmethod
from collections import Counter, deque
from itertools import groupby

from gatepost.contracts.grammar.builder import ROOT, Grammar, slug
from gatepost.contracts.grammar.charsets import Ranges
from gatepost.contracts.grammar.expression import Expr, literal, repeat, seq, walk

_MOST_NESTING = 6
_LIGHT = 12
"""An expression up to this weight is written in place even where it is shared."""


class _Printer(ABC):
    """Gives a rule of its own to whatever is shared, deeply nested or a token."""

    comment: str

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._uses: Counter[Expr] = Counter()
        self.weights: dict[Expr, int] = {}
        for expr in walk(*grammar.rules.values()):
            self._uses.update(expr.parts)
            own = 1 + len(expr.text) // 4 + len(expr.ranges) + (expr.most or expr.least)
            self.weights[expr] = min(own + sum(self.weights[p] for p in expr.parts), 2 * _LIGHT)
        self._names: dict[tuple[Expr, bool], str] = {}
        self._called: set[str] = set()
        self._labels: Counter[str] = Counter()
        self._waiting: deque[tuple[str, Expr, bool]] = deque()

    @abstractmethod
    def spell(self, name: str, lexical: bool) -> str:
        """A rule's name. A lexical rule is a token or a part of one."""

    @abstractmethod
    def define(self, name: str, body: str) -> str: ...

    @abstractmethod
    def quote(self, text: str) -> str: ...

    @abstractmethod
    def one_of(self, ranges: Ranges) -> str: ...

    def text(self) -> str:
        notes = self._grammar.unenforced
        lines = [f"{self.comment} Left to the validator:"] if notes else []
        lines += [f"{self.comment}   {_printable(note)}" for note in notes]
        self._call(ROOT)
        while self._waiting:
            name, expr, lexical = self._waiting.popleft()
            lines.append(self.define(name, self._body(expr, lexical, 0)))
        return "\n".join(lines) + "\n"

    def _call(self, rule: str) -> str:
        name = self.spell(rule, lexical=False)
        if rule not in self._called:
            self._called.add(rule)
            self._waiting.append((name, self._grammar.rules[rule], False))
        return name

    def name(self, expr: Expr, lexical: bool) -> str:
        is_token = expr.kind == "token"
        lexical |= is_token
        if (expr, lexical) not in self._names:
            # A called rule's name ends in a hyphen and a number, so these cannot clash with one.
            stem = f"{slug(expr.text)}-t" if is_token else "p"
            self._labels[stem] += 1
            name = self._names[expr, lexical] = self.spell(f"{stem}{self._labels[stem]}", lexical)
            self._waiting.append((name, expr.parts[0] if is_token else expr, lexical))
        return self._names[expr, lexical]

    def _is_named(self, expr: Expr, depth: int) -> bool:
        shared = self._uses[expr] > 1 and self.weights.get(expr, 0) > _LIGHT
        return expr.kind == "token" or shared or (depth > _MOST_NESTING and bool(expr.parts))

    def _body(self, expr: Expr, lexical: bool, depth: int) -> str:
        match expr.kind:
            case "literal":
                return self.quote(expr.text)
            case "characters":
                return self.one_of(expr.ranges)
            case "call":
                return self._call(expr.text)
            case "token":
                return self.name(expr, lexical)
            case "repeat":
                return self.repeated(expr, lexical, depth)
            case "choice":
                return " | ".join(self._part(p, lexical, depth, ()) for p in expr.parts)
        parts = _joined(self._flattened(expr, depth))
        return " ".join(self._part(part, lexical, depth, ("choice",)) for part in parts)

    def _flattened(self, expr: Expr, depth: int) -> list[Expr]:
        parts = []
        for part in expr.parts:
            inline = part.kind == "sequence" and not self._is_named(part, depth)
            parts += self._flattened(part, depth + 1) if inline else [part]
        return parts

    def _part(self, expr: Expr, lexical: bool, depth: int, bracketed: tuple[str, ...]) -> str:
        if self._is_named(expr, depth) or (bracketed == ("choice",) and expr.kind == "sequence"):
            return self.name(expr, lexical)
        body = self._body(expr, lexical, depth + 1)
        return f"({body})" if expr.kind in bracketed else body

    def repeated(self, expr: Expr, lexical: bool, depth: int) -> str:
        item = self._part(expr.parts[0], lexical, depth, ("choice", "sequence", "repeat"))
        return item + _counts(expr)


class Gbnf(_Printer):
    comment = "#"

    # llama.cpp refuses a repeat that expands to 2,000 rules, counting those of a group inside it.
    _MOST_REPEATS = 500
    _BLOCK = 100

    def spell(self, name: str, lexical: bool) -> str:
        return name

    def define(self, name: str, body: str) -> str:
        return f"{name} ::= {body}"

    def quote(self, text: str) -> str:
        known = {'"': '\\"', "\\": "\\\\"}
        return (
            '"' + "".join(known.get(c) or (c if c.isprintable() else _code(c)) for c in text) + '"'
        )

    def one_of(self, ranges: Ranges) -> str:
        return _class(ranges)

    def repeated(self, expr: Expr, lexical: bool, depth: int) -> str:
        item, count = expr.parts[0], max(expr.least, expr.most or 0)
        if count > self._MOST_REPEATS:
            return self.name(self._in_blocks(item, expr.least, expr.most), lexical)
        if item.parts and (count > 1 or self.weights.get(item, _LIGHT + 1) > _LIGHT):
            return self.name(item, lexical) + _counts(expr)
        return super().repeated(expr, lexical, depth)

    def _in_blocks(self, item: Expr, least: int, most: int | None) -> Expr:
        block = repeat(item, self._BLOCK, self._BLOCK)
        blocks, left = divmod(least, self._BLOCK)
        needed = seq(repeat(block, blocks, blocks), repeat(item, left, left))
        if most is None:
            return seq(needed, repeat(item))
        blocks = max((most - least) // self._BLOCK - 1, 0)
        left = most - least - blocks * self._BLOCK
        return seq(needed, repeat(block, 0, blocks), repeat(item, 0, left))


class Lark(_Printer):
    comment = "//"

    def spell(self, name: str, lexical: bool) -> str:
        name = "start" if name == ROOT else name.replace("-", "_")
        return name.upper() if lexical else name

    def define(self, name: str, body: str) -> str:
        return f"{name}: {body}"

    def quote(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")

    def one_of(self, ranges: Ranges) -> str:
        return f"/{_class(ranges)}/"


def _joined(parts: list[Expr]) -> list[Expr]:
    """Neighbouring literals as one."""
    joined: list[Expr] = []
    for is_literal, group in groupby(parts, lambda part: part.kind == "literal"):
        run = list(group)
        joined += [literal("".join(part.text for part in run))] if is_literal else run
    return joined


def _counts(expr: Expr) -> str:
    if mark := {(0, 1): "?", (0, None): "*", (1, None): "+"}.get((expr.least, expr.most)):
        return mark
    if expr.least == expr.most:
        return f"{{{expr.least:d}}}"
    return f"{{{expr.least:d},{expr.most or ''}}}"


def _class(ranges: Ranges) -> str:
    def member(point: int) -> str:
        character = chr(point)
        return character if character.isascii() and character.isalnum() else _code(character)

    return f"[{''.join(member(a) if a == b else f'{member(a)}-{member(b)}' for a, b in ranges)}]"


def _code(character: str) -> str:
    """An escape that both dialects read alike."""
    point = ord(character)
    if named := {"\t": "\\t", "\n": "\\n", "\r": "\\r"}.get(character):
        return named
    # Never \xNN: xgrammar reads every hex digit that follows, so \x2D0-9 starts at U+02D0.
    return f"\\u{point:04X}" if point <= 0xFFFF else f"\\U{point:08X}"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else _code(character) for character in text)
