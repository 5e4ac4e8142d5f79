"""Where a passage may start and end. The quote check and the quote grammar must agree on it."""

import re
import unicodedata
from functools import lru_cache

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
"""Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no space between words."""
HYPHENS = "-\u2010\u2011"
SOFT_HYPHEN = "\xad"
LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"

# Korean has spaces, but joins its particles to the word before them.
_ENDS_ANYWHERE = re.compile(f"[{UNSPACED}\u1100-\u11ff\uac00-\ud7a3]")
_SELECTOR = re.compile("[\u034f\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_REACH = 40
_SIGNS = {
    **dict.fromkeys(HYPHENS + "\u2212", "-"),
    **dict.fromkeys(LINE_BREAKS, "\n"),
    **dict.fromkeys("\xa0\u2009\u202f", "_"),
    **dict.fromkeys("'\u2019", "'"),
    **dict.fromkeys(".\uff0e\u066b", "."),
    **dict.fromkeys(",\u066c", ","),
    **{same: same for same in "nt("},
    SOFT_HYPHEN: "~",
}
# These read a sketch of the text, in which | is the place, a is a letter, 0 a digit and m a mark.
_INSIDE = re.compile(
    r"""
      \|m
    | [ant0]m*\|[ant0]
    | 0\|[.']0 | 0[.']\|0
    | 0\|_000(?!0) | 0_\|000(?!0)
    | (?:^|[ _\n(])(?:-?\.\|0 | -\|\.?0)
    | n\|'t(?![ant]) | n'\|t(?![ant])
    | [ant]m*(?:\|-[ ]*\n\s* | -\|[ ]*\n\s* | -[ ]*\n\s*\|\s*)[ant]
    """,
    re.VERBOSE,
)
_AT_A_COMMA = re.compile(r"(?:0[0.,]*)?(?:0\|,0|0,\|0)(?:[0.,]*0)?")
_ONE_NUMBER = re.compile(r"0{1,3}(,000?)*,000(\.0+)?|0+(\.000)*,0+")


def is_invisible(character: str) -> bool:
    is_format = unicodedata.category(character) in ("Cf", "Cc") and not character.isspace()
    return is_format or bool(_SELECTOR.match(character))


def splits_word(text: str, place: int) -> bool:
    """Whether a cut before `text[place]` falls inside a word or a number."""
    pair = text[max(0, place - 1) : place + 1]
    if len(pair) == 2 and pair.isascii() and pair.isalnum():
        return True
    sides = text[max(0, place - _REACH) : place], text[place : place + _REACH]
    sketch = "|".join("".join(map(_sign, side)) for side in sides)
    sketch = re.sub(r"~(?=[ |]*\n)", "-", sketch).replace("~", "")
    if digits := _AT_A_COMMA.search(sketch):
        # 1,500 is one number, but 7,8,9 is three.
        return bool(_ONE_NUMBER.fullmatch(digits[0].replace("|", "")))
    return bool(_INSIDE.search(sketch))


@lru_cache(maxsize=4096)
def _sign(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if is_invisible(character):
        return ""
    if character.isspace():
        return " "
    if character.isdecimal():
        return "0"
    if unicodedata.category(character).startswith("M"):
        return "m"
    return "a" if character.isalpha() and not _ENDS_ANYWHERE.match(character) else "?"
