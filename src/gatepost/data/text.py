"""Text in and out, and the folders that Gatepost writes in."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gatepost._errors import UsageError, did_you_mean
from gatepost.data.limits import REPLY_BYTES, Limit

ESCAPE_SURROGATES = "backslashreplace"
"""The `errors` of a text stream that is to write as `to_utf8` does."""
CODE_PAGES = (
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)),
    *("gb18030", "big5hkscs"),
)
"""What Windows and Excel write. Each rarer one would only be one more way to guess wrong."""
USUAL_CODE_PAGE = "cp1252"
_SAVED_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", *CODE_PAGES)
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


def to_utf8(text: str) -> bytes:
    """The bytes for a file, a pipe, a socket or a database. Never raises.

    A reply may hold half of a surrogate pair, which UTF-8 cannot. It is spelt out, as `\\ud83d`.
    Inside a JSON string that is the escape for the same half, so JSON loses nothing.
    """
    return text.encode(errors=ESCAPE_SURROGATES)


def read_text(path: Path, limit: Limit = REPLY_BYTES) -> str:
    """The file as UTF-8, without a BOM and with `\\n` line ends."""
    return decoded(read_bytes(path, limit, "the text"), str(path))


def read_bytes(path: Path, limit: Limit, subject: str = "this file") -> bytes:
    try:
        with path.open("rb") as stream:
            # A pipe has no size to go by.
            is_within = os.fstat(stream.fileno()).st_size <= limit.value
            if is_within and len(data := stream.read(limit.value + 1)) <= limit.value:
                return data
    except FileNotFoundError:
        siblings = (entry.name for entry in path.parent.glob("*"))
        raise UsageError(f"no such file{did_you_mean(path.name, siblings)}", file=path) from None
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}", file=path) from None
    raise UsageError(limit.refusal(subject), file=path)


def read_stream(stream: BinaryIO, name: str, limit: Limit = REPLY_BYTES) -> str:
    data = stream.read(limit.value + 1)
    if len(data) > limit.value:
        raise UsageError(limit.refusal("the text"), file=name)
    return decoded(data, name)


def encoding_of(data: bytes) -> str:
    """Name the encoding that a table or a text document was saved in."""
    if data and data.isascii() and b"\0" not in data:
        return USUAL_CODE_PAGE  # Any would do, and to guess takes a tenth of a second.
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_SAVED_ENCODINGS)
    return found["encoding"] or "UTF-8"


def is_code_page(encoding: str) -> bool:
    """Tell whether `encoding_of` had to guess, since almost any bytes pass for some code page."""
    return not encoding.lower().startswith("utf")


def decoded(data: bytes, name: str, encoding: str = "UTF-8") -> str:
    """Decode to text without a BOM and with `\\n` line ends. Raises `UsageError`."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding=encoding).read().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"this is not {encoding.upper()} text; save it as UTF-8"
        raise UsageError(message, file=name, line=line) from None


def is_clutter(name: str) -> bool:
    """Say whether a file or folder is one that a system or an editor leaves beside documents."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def make_folder(folder: Path) -> None:
    """Create a folder and its parents.

    A new `.gatepost` among them is hidden from git and from other users, since it holds every
    prompt, reply and upload.
    """
    for own in (each for each in (*reversed(folder.parents), folder) if each.name == ".gatepost"):
        own.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(OSError), (own / ".gitignore").open("x", encoding="utf-8") as rules:
            rules.write("*\n")
    folder.mkdir(parents=True, exist_ok=True)


def write_whole(path: Path, text: str) -> None:
    with writing_whole(path) as unfinished:
        unfinished.write_bytes(to_utf8(text))


@contextmanager
def writing_whole(path: Path) -> Iterator[Path]:
    """A file to write in its stead. It holds all of that afterwards, or is as it was."""
    real = path.resolve()
    unfinished = real.with_name(f".{real.name[:100]}.{os.getpid()}")
    try:
        if real.exists():
            unfinished.touch(mode=0o600)  # It gets the old file's mode only once it is written.
        yield unfinished
        with suppress(FileNotFoundError):
            unfinished.chmod(real.stat().st_mode)
        unfinished.replace(real)
    except OSError as error:
        raise UsageError(f"cannot be written: {error.strerror}", file=path) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()
