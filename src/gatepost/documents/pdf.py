"""A PDF's pages: from their own text where they have one, and otherwise by OCR."""

import math
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from statistics import mode
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from gatepost._errors import UsageError
from gatepost.data.limits import PIXELS
from gatepost.documents.layout import Piece, are_level, in_reading_order, upright
from gatepost.documents.reading import Warn, require_few_pages

_FEW_CHARACTERS = 20
_FEW_BESIDE_A_SCAN = 200
"""A scanner's stamp, a page number or a signature's note."""
_MOST_GARBLED = 0.3
_POINTS_AN_INCH = 72
_DPI = 200
_LONGEST_SIDE = 3000
_BROKEN_WORD = (2, 0xFFFE)
"""What PDFium puts for a hyphen at the end of a line."""


def pages(name: str, content: bytes, warn: Warn) -> Iterator[str]:
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            message = "this PDF is encrypted; save a copy without its password"
            raise UsageError(message, file=name) from None
        raise
    with closing(document):
        require_few_pages(len(document), name)
        document.init_forms()
        for page in document:
            if document.formenv:
                page.flatten()  # What was typed into a form is no part of the page's text.
            page.close()
        for page in document:
            with closing(page):
                yield _text_of(page, name)


def _text_of(page: Any, name: str) -> str:
    with closing(page.get_textpage()) as layer:
        own = _layer_text(layer)
    seen = "".join(own.split())
    garbled = sum(unicodedata.category(each) in ("Cc", "Co") or each == "\ufffd" for each in seen)
    is_garbled = garbled > _MOST_GARBLED * len(seen)
    if not is_garbled and (len(seen) >= _FEW_BESIDE_A_SCAN or not _has_pictured_text(page, seen)):
        return own
    from gatepost.documents.images import recognised

    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        if math.prod(image.get_px_size()) > PIXELS.value:
            raise UsageError(PIXELS.refusal("an image in it"), file=name)
    scale = min(_DPI / _POINTS_AN_INCH, _LONGEST_SIDE / max(page.get_size()))
    with closing(page.render(scale=scale)) as bitmap:
        read = recognised(bitmap.to_pil())
    return read if is_garbled or len("".join(read.split())) > len(seen) else own


def _has_pictured_text(page: Any, seen: str) -> bool:
    """Whether it may be a scan, or have its letters drawn as outlines."""
    if len(seen) < _FEW_CHARACTERS:
        return any(True for _ in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]))
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > math.prod(page.get_size()) / 4)


def _layer_text(layer: Any) -> str:
    count = layer.count_chars()
    sample = range(0, count, max(1, count // 50))
    angle = mode([round(raw.FPDFText_GetCharAngle(layer, i), 2) for i in sample] or [0])
    runs: list[Piece] = []
    space = ""
    for index in range(count):
        code = raw.FPDFText_GetUnicode(layer, index)
        character = "-" if code in _BROKEN_WORD else chr(code)
        if character.isspace():
            space = " "
            continue
        left, bottom, right, top = layer.get_charbox(index, loose=True)
        piece = upright(character, [(left, -top), (right, -bottom)], angle)
        if runs and _continues(last := runs[-1], piece):
            runs[-1] = Piece(
                last.text + space + character,
                min(last.left, piece.left),
                last.top,
                max(last.right, piece.right),
                last.bottom,
            )
        else:
            runs.append(piece)
        space = ""
    # PDFium gives the halves of a surrogate pair one by one.
    text = in_reading_order(runs).encode("utf-16", "surrogatepass")
    return text.decode("utf-16", "replace")


def _continues(run: Piece, piece: Piece) -> bool:
    """On either side, since some scripts run from the right."""
    gap = max(piece.left - run.right, run.left - piece.right)
    return are_level(run, piece) and gap < 0.8 * max(run.height, piece.height)
