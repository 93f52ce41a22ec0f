"""PDF, read in drawing order, which keeps the columns of a page apart."""

import threading

import pypdfium2 as pdfium

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.document import Document
from kernelindex.readers.formats.pdf.layout import compose
from kernelindex.readers.formats.pdf.lines import Line, read_lines
from kernelindex.readers.text import check_readable

_PDFIUM = threading.Lock()  # the library is not thread-safe
_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
_STAMP_WORDS = 8  # a scanned page may carry a page number or a library's stamp as text


def parse(snapshot: Snapshot, note: Note) -> Document:
    check_readable(snapshot)
    pages, scans = _read_pages(snapshot)
    if len(scans) == len(pages) or not any(pages):
        raise InputError(
            f"{snapshot.name}: this PDF is scanned or drawn as pictures, so it holds no text. "
            "Run OCR on it (for example with ocrmypdf), or ingest its HTML or LaTeX source."
        )
    if scans:
        listed = ", ".join(map(str, scans[:10])) + (", ..." if len(scans) > 10 else "")
        note(f"{snapshot.name}: skipped what is scanned or only a picture, on page {listed}.")
    return compose(pages)


def _read_pages(snapshot: Snapshot) -> tuple[list[list[Line]], list[int]]:
    """The lines of each page, and the numbers of the pages that are scans."""
    pages, scans = [], []
    try:
        with _PDFIUM, pdfium.PdfDocument(snapshot.data) as document:
            for index in range(len(document)):
                page = document[index]
                pages.append(read_lines(page, index + 1))
                if _is_scan(page, pages[-1]):
                    scans.append(index + 1)
                page.close()
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise InputError(
                f"{snapshot.name}: this PDF is encrypted. Save a copy without the password "
                "(for example with `qpdf --decrypt`), and ingest that."
            ) from None
        place = f", page {len(pages) + 1}" if pages else ""
        raise InputError(
            f"{snapshot.name}{place}: this PDF is damaged or cut short. Download or save it again."
        ) from None
    return pages, scans


def _is_scan(page: pdfium.PdfPage, lines: list[Line]) -> bool:
    if sum(len(line.words) for line in lines) > _STAMP_WORDS:
        return False
    width, height = page.get_size()
    for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        if not lines or (right - left) * (top - bottom) > width * height / 2:
            return True
    return False
