"""What YAML reads otherwise than its author is likely to have meant."""

import re
import shlex
from collections.abc import Iterator

from gatepost.data.yaml import Keys, YamlFile

_COMMANDS = frozenset(["script", "command", "pre_script", "post_script"])
_PROMPTS = frozenset(["prompt", "system"])
_PROSE = frozenset(["human", "message", "description", "systemPrompt", "reason", "cwd"])
_IN_SCHEMAS = frozenset(["const", "enum", "pattern"])
_NAMES = frozenset(["workflow", "id", "predecessor", "queue"])
_DATA = frozenset(["value", "with", "examples", "env"])
_LEADING_ZERO = re.compile(r"[-+]?0\d")
_HASH = re.compile(r"(?=.{6})\d+[eE]\d+")
_REMARK = re.compile(r"\s+# *(TODO|FIXME|XXX|NOTE|NB)\b|\s+# *([Ss]ee|[Ww]as|[Nn]ote:|e\.g\.) ")
_GOES_ON = re.compile(r" #(#| +\d+\W*$| +of\b|.*\{[{%])")
_NUMBERED = re.compile(r"\b(bug|case|invoice|issue|item|order|pr|room|rule|ticket) # +\d", re.I)
_QUESTION = re.compile(r"(is|are|was|were|do|does|did|can|should|what|which|who|why|how) ", re.I)
_ARGUMENT = re.compile(r"\s+#([\d$]|\S.*\{[{%]|\{)")
_TAKES_A_HASH = re.compile(r"(channel|colou?r)$")
_UNFINISHED = re.compile(r"\b(an?|the|with|by|to|of|and|or)$", re.IGNORECASE)


def slips(file: YamlFile) -> Iterator[tuple[Keys, str]]:
    for keys, (kept, comment) in file.comments.items():
        if _is_cut(keys, kept, comment):
            remedy = (
                "put it in quotes or a `|` block; for a comment, write two spaces, # and a space"
            )
            yield keys, f'YAML drops "{comment.strip():.60}" from this text; {remedy}'
    for keys, (written, read) in file.respelt.items():
        if _LEADING_ZERO.match(written) or _HASH.fullmatch(written) or _takes_text(keys):
            yield keys, f"YAML reads {written} as {read}; put it in quotes to keep its spelling"


def _key(keys: Keys) -> str:
    return next((key for key in reversed(keys) if isinstance(key, str)), "")


def _section(keys: Keys) -> str | int | None:
    """The step's own key that the value is under."""
    return keys[2] if len(keys) > 2 and isinstance(keys[1], int) else None


def _takes_text(keys: Keys) -> bool:
    if _section(keys) == "examples":
        return keys[4:] == ("input",)
    is_own_key = len(keys) == 1 or _section(keys) in (_key(keys), "checks")
    texts = _COMMANDS | _PROMPTS | _PROSE | _NAMES
    return _section(keys) == "env" or (is_own_key and _key(keys) in texts)


def _is_cut(keys: Keys, kept: str, comment: str) -> bool:
    """Only where the comment reads as more of the text, since most comments are just that."""
    key, is_data = _key(keys), _section(keys) in _DATA
    is_inline_prompt = key in _PROMPTS and " " in kept
    if not (is_data or is_inline_prompt or key in _COMMANDS | _PROSE | _IN_SCHEMAS):
        return False
    is_tight = re.match(r"\s+#[^\s#]", comment)
    if key in _COMMANDS and not is_data:
        # A shell would take `#words` for a comment too.
        is_argument = _ARGUMENT.match(comment) or (is_tight and _TAKES_A_HASH.search(kept))
        return bool(is_argument) or _has_open_quote(kept)
    if kept.count('"') % 2 and '"' in comment:
        return True
    if _REMARK.match(comment):
        return False
    if is_tight:
        # One word of data, and then several, is a setting with a remark.
        is_setting = is_data and re.fullmatch(r"\S+", kept) and not _UNFINISHED.search(kept)
        return not (is_setting and re.fullmatch(r"\s+#[a-z]+ [^{]*\w[^{]*", comment))
    if not comment.startswith(" #") or key in _COMMANDS:
        return False
    ends_the_question = _QUESTION.match(kept) and "?" not in kept and comment.rstrip().endswith("?")
    breaks_off = " " in kept and (ends_the_question or _UNFINISHED.search(kept))
    return bool(breaks_off or _GOES_ON.match(comment) or _NUMBERED.search(kept + comment))


def _has_open_quote(command: str) -> bool:
    try:
        shlex.split(command)
    except ValueError:
        return True
    return False
