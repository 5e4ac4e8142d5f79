"""A reader of GBNF text that shares no code with the compiler: it samples, and it recognises."""

import re
import sys
from functools import cache
from math import inf

_TOKEN = re.compile(
    r'[ \t]+|#[^\n]*|("(?:[^"\\]|\\.)*"|\[(?:[^\]\\]|\\.)*\]'
    r"|\{\d+,?\d*\}|::=|[a-zA-Z0-9-]+|[()|*+?\n])"
)
_CHARACTER = re.compile(r"\\x(\w{2})|\\u(\w{4})|\\U(\w{8})|\\([tnr\"\\\[\]])|([^\\])", re.DOTALL)
_AWKWARD = [ord(c) for c in "\0\x01\x08\t\n\x0b\r\x1b\x7f\x85\xa0\u2028\ufffe\uffff <>&]\"'\\"]


class Gbnf:
    def __init__(self, text):
        found = list(_TOKEN.finditer(text))
        assert sum(len(match[0]) for match in found) == len(text), "not GBNF"
        self._tokens = [match[1] for match in reversed(found) if match[1]]
        self.rules = {}
        while self._tokens:
            if (name := self._tokens.pop()) != "\n":
                assert self._tokens.pop() == "::="
                assert name not in self.rules
                self.rules[name] = self._options()
        self._costs = dict.fromkeys(self.rules, inf)

    def _options(self):
        options = [[]]
        while (token := self._tokens.pop()) not in ("\n", ")"):
            if token == "|":
                options.append([])
            elif token[0] in "*+?{":
                options[-1].append(("repeat", options[-1].pop(), *_counts(token)))
            elif token == "(":
                options[-1].append(self._options())
            elif token[0] == '"':
                options[-1].append(("text", "".join(c for c, _ in _characters(token[1:-1]))))
            elif token[0] == "[":
                options[-1].append(("class", _ranges(token[1:-1])))
            else:
                options[-1].append(("rule", token))
        return ("options", options)

    def _cost(self, node):
        """The depth of a way to finish. Following the least always ends."""
        match node:
            case ("rule", name):
                return 1 + self._costs[name]
            case ("options", options):
                return min(max(map(self._cost, option), default=0) for option in options)
            case ("repeat", item, least, _) if least:
                return self._cost(item)
        return 0

    def _settle_costs(self):
        unsettled = [name for name in reversed(self.rules) if self._costs[name] == inf]
        while unsettled:
            for name in unsettled:
                self._costs[name] = self._cost(self.rules[name])
            left = [name for name in unsettled if self._costs[name] == inf]
            assert left != unsettled, "a rule can never be finished"
            unsettled = left

    def sample(self, random, long=False):
        """A random sentence. It favours the ends of every range, and awkward characters."""
        self._settle_costs()
        out, waiting, steps = [], [("rule", "root")], 0
        while waiting:
            steps += 1
            hurried = steps > (20_000 if long else 2_000)
            match waiting.pop():
                case ("text", text):
                    out.append(text)
                case ("class", ranges):
                    out.append(_pick(random, ranges))
                case ("rule", name):
                    waiting.append(self.rules[name])
                case ("options", options):
                    if hurried and len(options) > 1:
                        costs = [max(map(self._cost, option), default=0) for option in options]
                        options = [
                            o for o, c in zip(options, costs, strict=True) if c == min(costs)
                        ]
                    waiting += reversed(random.choice(options))
                case ("repeat", item, least, most):
                    spare = min(most - least, (30 if most == inf else 5000) if long else 3)
                    spare = random.choice([spare, random.randint(0, spare)])
                    waiting += [("spare", item, spare), *[item] * least]
                case ("spare", item, count) if count and not hurried:
                    waiting += [("spare", item, count - 1), item]
        return "".join(out)

    def accepts(self, text):
        @cache
        def rule_ends(name, start):
            return ends(self.rules[name], {start})

        def ends(node, starts):
            match node:
                case ("text", word):
                    return {at + len(word) for at in starts if text.startswith(word, at)}
                case ("class", ranges):
                    return {at + 1 for at in starts if at < len(text) and _has(ranges, text[at])}
                case ("rule", name):
                    return {end for at in starts for end in rule_ends(name, at)}
                case ("options", options):
                    return {end for option in options for end in _through(ends, option, starts)}
            return _repeated(ends, *node[1:], starts)

        # A pattern with a length bound nests once for each character.
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(10_000)
        try:
            return len(text) in rule_ends("root", 0)
        finally:
            sys.setrecursionlimit(limit)


def _through(ends, items, starts):
    for item in items:
        if not (starts := ends(item, starts)):
            break
    return starts


def _repeated(ends, item, least, most, starts):
    starts = _through(ends, [item] * least, starts)
    found, count = set(starts), least
    while starts and count < most:
        starts = ends(item, starts) - found
        found |= starts
        count += 1
    return found


def _counts(token):
    if token in "*+?":
        return {"*": (0, inf), "+": (1, inf), "?": (0, 1)}[token]
    least, comma, most = token[1:-1].partition(",")
    return int(least), int(most) if most else inf if comma else int(least)


def _characters(text):
    """Each character, and whether it was written bare."""
    for match in _CHARACTER.finditer(text):
        if code := match[1] or match[2] or match[3]:
            yield chr(int(code, 16)), False
        else:
            yield match[5] or {"t": "\t", "n": "\n", "r": "\r"}.get(match[4], match[4]), match[5]


def _ranges(text):
    ranges, joining = [], False
    for character, bare in _characters(text):
        assert bare != "^", "negated classes are not read here"
        if joining:
            ranges[-1] = (ranges[-1][0], ord(character))
        elif bare != "-":
            ranges.append((ord(character), ord(character)))
        joining = bare == "-"
    return tuple(ranges)


def _has(ranges, character):
    return any(low <= ord(character) <= high for low, high in ranges)


@cache
def _awkward_in(ranges):
    return [point for point in _AWKWARD if _has(ranges, chr(point))]


def _pick(random, ranges):
    if random.random() < 0.3 and (awkward := _awkward_in(ranges)):
        return chr(random.choice(awkward))
    low, high = random.choice(ranges)
    return chr(random.choice([low, high, random.randint(low, high), random.randint(low, high)]))
