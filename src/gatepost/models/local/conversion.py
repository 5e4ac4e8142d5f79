"""A model's weights as llama.cpp takes them, kept ready in the user's cache."""

import os
from collections.abc import Callable
from pathlib import Path

from gatepost.data.digest import digest


def converted(folder: Path, say: Callable[[str], None]) -> Path:
    """Made on first use, and again when the folder's files change."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gatepost"
    files = sorted(file for file in folder.iterdir() if file.is_file())
    state = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    stem = digest(str(folder))
    target = cache / f"{stem}-{digest(state)}.gguf"
    if not target.exists():
        from gatepost.models.local.gguf_file import write_gguf  # Slow to import.

        say("Converting the weights to 8 bits, for this first use only")
        cache.mkdir(parents=True, exist_ok=True)
        for outdated in cache.glob(f"{stem}-*.gguf"):
            outdated.unlink(missing_ok=True)
        unfinished = target.with_suffix(f".{os.getpid()}")
        try:
            write_gguf(folder, unfinished)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
    return target
