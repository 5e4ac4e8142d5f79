"""Signs, in the text after a document, that it was not the whole answer or not the last one.

A mangled final answer does not look like a document, so the search passes over it. Each sign
here is a form that a sentence about the answer does not take.
"""

import re
from collections.abc import Callable, Set
from typing import Any

from gatepost.data.json import dumps

LATER_ANSWER = "what follows the document looks like a later, broken answer; give one, and last"
LOOSE_PARTS = "the JSON has unbalanced brackets or loose parts; give one whole document"

KEY = r"[\w$@][\w$.-]{0,100}+"
_SCALAR = r"""(?:"[^"\n]*+"|'[^'\n]*+'|-?\d[\d.eE+-]*+|(?i:true|false|null|none)\b)"""
_LINE_END = r"[ \t\r]*+$"
_OWN_PLACE = r"(?:^|:)[ \t*]{0,40}+"
_QUOTE = r"""(?:\\{1,8}+["']|&(?:quot|apos|\#0?3[49]|\#x2[27]);|\\u0022)"""

_FINAL_LABEL = re.compile(
    r"\b(?:correction|(?:final|corrected|revised)(?: (?:answer|version|output|json|xml))?)"
    r"(?:\**+:| is\b:?)[\s*]*+(?:```\w*+\s*+|`)?(?=[{\[\uff5b]|<(?!\||/)|&lt;|null\b|\Z)",
    re.IGNORECASE,
)
_MANGLED_OBJECT = re.compile(
    rf"\{{(?:\s|\\[nrt])*+{_QUOTE}|\uff5b\s*+[\"'\u201c]|:[\s*`]*+\{{\s*+\}}[.*`]*+{_LINE_END}",
    re.MULTILINE,
)
_MANGLED_ARRAY = re.compile(rf"{_OWN_PLACE}\"?\[(?:\s|\\[nrt])*+{_QUOTE}", re.MULTILINE)
_RUNS_ON = re.compile(
    rf"""\s*+,\s*+(?:{KEY}\s*+:\s*+(?:[\[{{]|{_SCALAR}(?:\s*+[,}}]|{_LINE_END}))"""
    rf"""|{_SCALAR}(?:\s*+[,\]]|{_LINE_END}))|[^"\n]*+"\s*+,\s*+"{KEY}"\s*+:""",
    re.MULTILINE,
)
_BRACKET = re.compile(r"""`[^\w`\n]{1,8}`|(["'])[\[\]{}]\1(?![\]}])|(?P<bracket>[\[\](){}])""")
_VALUE_END = re.compile(r"""(?:["'\d\]}\n]|(?i:true|false|null|none))[ \t,]*\Z""")
_MEMBER = re.compile(
    rf"""{_OWN_PLACE}["']?(?P<key>{KEY})["']?[ \t]*+:[ \t]*+"""
    rf"""(?P<value>{_SCALAR}|[\w-]++|"[^"\n]*+\Z),?{_LINE_END}""",
    re.MULTILINE,
)
_SETTING = re.compile(
    rf"""^(?:- )?["']?(?P<key>{KEY})["']?[ \t]*+[:=](?P<value>[^\n]*+)""", re.MULTILINE
)
_BARE_DECLARATION = re.compile(
    rf"{_OWN_PLACE}<(?:\?(?:x|xm|xml[^<>]*+>?)?)?\s*+(?:<[^<>\s]*+\s*+)?\Z", re.MULTILINE
)
_ESCAPED_TAG = re.compile(
    rf"(?P<apart>{_OWN_PLACE})?(?:&lt;|&\#60;|\\u003[cC])(?:\w++:)?(?P<name>[\w.-]++)"
    r"(?:(?:&gt;|&\#62;|\\u003[eE]|>)(?P<child>\s*+(?:&lt;|&\#60;|\\u003[cC])\w)?"
    r"(?P<words> [a-z])?)?",
    re.MULTILINE,
)


def announces_another(sequel: str, answer: str) -> bool:
    """Whether a label such as "Final:" leads to something that is not the answer once more."""
    labels = list(_FINAL_LABEL.finditer(sequel))
    if not labels:
        return False
    return not "".join(sequel[labels[-1].end() :].split()).startswith("".join(answer.split()))


def json_doubt(sequel: str, keys: Set[str], answer: Callable[[], Any]) -> str | None:
    """`answer` reads the document, which most replies give no cause to do."""
    if _RUNS_ON.match(sequel) or _closes_nothing(sequel):
        return LOOSE_PARTS
    if _MANGLED_OBJECT.search(sequel):
        return LATER_ANSWER
    if _MANGLED_ARRAY.search(sequel) and isinstance(answer(), list):
        return LATER_ANSWER
    members = (member for member in _MEMBER.finditer(sequel) if member["key"] in keys)
    return None if all(_restates(member, answer()) for member in members) else LOOSE_PARTS


def is_answer_as_settings(block: str, keys: Set[str], answer: Any) -> bool:
    """Whether a block of YAML or the like holds another answer, and not some configuration."""
    settings = list(_SETTING.finditer(block))
    if not settings:
        items = [line[2:].strip(" \r\"'") for line in block.split("\n") if line.startswith("- ")]
        return isinstance(answer, list) and bool(items) and items != list(map(str, answer))
    known = [each for each in settings if each["key"] in keys]
    return 2 * len(known) > len(settings) and not all(_restates(each, answer) for each in known)


def xml_doubt(sequel: str, roots: Set[str]) -> str | None:
    if _BARE_DECLARATION.search(sequel):
        return "the XML is cut off at its start; give the whole document"
    for tag in _ESCAPED_TAG.finditer(sequel):
        stands_apart = tag["apart"] is not None and not tag["words"]
        if tag["name"] in roots and (tag["child"] or stands_apart):
            return LATER_ANSWER
    return None


def _restates(member: re.Match[str], answer: Any) -> bool:
    if not isinstance(answer, dict) or member["key"] not in answer:
        return False
    value, written = answer[member["key"]], member["value"].strip(" \t\r,\"'")
    if isinstance(value, str):
        return written == value
    return written.lower().replace("none", "null") == dumps(value).lower()


def _closes_nothing(sequel: str) -> bool:
    """A bracket that ends a value, where none was opened. An interval may mix ( and ]."""
    braces = others = 0
    for found in _BRACKET.finditer(sequel):
        bracket, start = found["bracket"], found.start()
        if bracket == "{":
            braces += 1
        elif bracket in ("[", "("):
            others += 1
        elif bracket == "}" and braces:
            braces -= 1
        elif bracket in ("]", ")") and others:
            others -= 1
        elif bracket in ("}", "]") and _VALUE_END.search(sequel[max(0, start - 20) : start]):
            return True
    return False
