"""The files that a task takes in: a `read` step's document, and a model step's attachments."""

import asyncio
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from gatepost._errors import UsageError
from gatepost.data.json import dumps
from gatepost.data.limits import DOCUMENT_BYTES
from gatepost.data.text import read_bytes, to_utf8
from gatepost.engine.errors import TaskError
from gatepost.engine.sources import PAGE_BREAK
from gatepost.engine.steps.shell import working_folder
from gatepost.engine.task_inputs import TaskInputs
from gatepost.journal import TaskRow
from gatepost.models import Attachment
from gatepost.workflows import Prompt, Read


async def read_document(
    read: Read, inputs: TaskInputs, row: TaskRow, warn: Callable[[str], None]
) -> dict[str, Any]:
    """Raises `TaskError`."""
    from gatepost.documents import read_pages, reading_turn

    path, timeout = _located(read.file.render(inputs.names), inputs), inputs.step.timeout
    name = to_utf8(path.name).decode()
    try:
        async with reading_turn(), asyncio.timeout(timeout):
            content = read_bytes(path, DOCUMENT_BYTES)
            pages = await read_pages(name, content, warn)
    except UsageError as error:
        raise TaskError(str(error)) from None
    except TimeoutError:
        raise TaskError(f"reading {name} timed out after {timeout:g} s; raise `timeout`") from None
    row.note(files={str(path): sha256(content).hexdigest()})
    return {"name": name, "text": PAGE_BREAK.join(pages), "pages": pages}


def attachments_of(prompt: Prompt, inputs: TaskInputs) -> dict[str, Attachment]:
    """By their paths. Raises `TaskError`."""
    given = prompt.attach.evaluate(inputs.names) if prompt.attach else []
    names = [name for each in given for name in (each if isinstance(each, list) else [each])]
    paths = [_located(name, inputs) for name in names]
    if prompt.attach and not paths:
        raise TaskError("`attach` names no file, so the model would be shown nothing")
    try:
        return {str(path): Attachment.load(path) for path in paths}
    except UsageError as error:
        raise TaskError(str(error)) from None


def _located(name: object, inputs: TaskInputs) -> Path:
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise TaskError(f"{dumps(name)[:60]} is not the name of a file")
    return working_folder(inputs) / name.removesuffix("\n")
