"""The changes that turn loose JSON into strict JSON and cannot alter its meaning."""

import re

from gatepost.contracts.replies.passage import Passage, note

# An unclosed string or comment runs to the end, so that no text is ever read twice.
STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
SINGLE_QUOTED = r"(?<!\w)'[^'\\]*+(?:\\.[^'\\]*+)*+'?"
# "#fff" and "http://host" are unquoted values: read as comments, they would be lost in silence.
COMMENT = r"(?<![a-z]:)//[^\n\r]*+|/\*.*?(?:\*/|\Z)|\#(?=[\s#])[^\n\r]*+"
GAP = rf"(?:\s++|{COMMENT})*+"

_LOOSE = re.compile(
    rf"(?P<string>{STRING})|(?P<single>{SINGLE_QUOTED})|(?P<comment>{COMMENT})"
    rf"|(?P<no_item>[\[{{](?={GAP},){GAP},)|(?P<comma>,(?={GAP}[\]}}]))"
    rf"|(?P<key>[\w$@][\w$.-]*+(?=\s*+:))|(?P<word>[\w$@][\w$.-]*+)",
    re.DOTALL,
)
_DOTS = r"(?:\.\.\.|…|\. \. \.)"
_MORE = r"(?:more|others?|remaining|rest|additional|further)"
_PARTS = r"(?:items|fields|entries|elements|rows|records|keys|properties|values|results|objects)"
_ELISION = re.compile(
    rf"\A[/*#\s(\[<\d,]*+(?:{_DOTS}|(?:etc|and so on|and so forth|repeat for)\b"
    rf"|(?:(?:and|plus|add|insert|the|all|many|\d++) ){{0,3}}{_MORE}"
    rf"(?:\W*+\Z|(?: [\w-]++){{0,4}}? ?(?:{_DOTS}|(?:{_PARTS}|here|follows?|unchanged)\b)"
    r"| of the \w++\W*+\Z))"
    r"|\b(?:omitted|elided|truncated|snip(?:ped)?|continue[sd]|not shown|left out)\W*+\Z"
    r"|\bfor brevity\b",
    re.IGNORECASE,
)
_ELIDED = "a comment stands for data that was left out; write the document out in full"
_CLOSED_SINGLE = re.compile(r"'(?:[^'\\]++|\\.)*+'", re.DOTALL)
_REQUOTE = re.compile(r'\\.|"', re.DOTALL)
_REQUOTED = {"\\'": "'", '"': '\\"'}
_RAW_SPACE = re.compile(r"\\.|[\n\r\t]", re.DOTALL)
_ESCAPED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_PYTHON = {"True": "true", "False": "false", "None": "null"}


def fix_json(document: Passage, fixes: list[str]) -> Passage:
    """Raises `Unreadable` if data was left out. Other faults are left for the parser."""

    def change(match: re.Match[str]) -> str:
        token, kind = match[0], match.lastgroup
        if kind == "string":
            return _escape_raw_space(token, fixes)
        if kind == "single":
            note(fixes, "changed single quotes to double quotes")
            return _escape_raw_space(_requote(token), fixes)
        if kind == "comment" and (token[:2] != "/*" or token.endswith("*/")):
            if _ELISION.search(token):
                raise document.fault(match.start(), "truncated", _ELIDED)
            note(fixes, "removed comments")
            return " "
        if kind == "comma":
            note(fixes, "removed trailing commas")
            return ""
        if kind == "key":
            note(fixes, "put quotes around keys")
            return f'"{token}"'
        if token in _PYTHON:
            note(fixes, "changed Python's True, False and None to true, false and null")
            return _PYTHON[token]
        return token

    return document.rewrite(_LOOSE, change)


def _requote(token: str) -> str:
    closed = _CLOSED_SINGLE.fullmatch(token)
    body = _REQUOTE.sub(lambda m: _REQUOTED.get(m[0], m[0]), token[1:-1] if closed else token[1:])
    return f'"{body}"' if closed else f'"{body}'


def _escape_raw_space(token: str, fixes: list[str]) -> str:
    if token.isprintable():
        return token
    escaped = _RAW_SPACE.sub(lambda m: _ESCAPED.get(m[0], m[0]), token)
    if escaped != token:
        note(fixes, "escaped raw newlines or tabs in strings")
    return escaped
