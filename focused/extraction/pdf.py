"""PDF files, with the pdf extra."""

import io
import math
import time
import unicodedata
from collections import defaultdict, deque
from functools import cache
from importlib.util import find_spec
from typing import Any

from lxml import etree

from focused.base.limits import MAX_LINKS_PER_PAGE, MAX_PDF_PAGES, MAX_PDF_SECONDS
from focused.extraction.directives import directives_of, opt_outs_of
from focused.extraction.document import Cut, Document, Link, RawResponse, UnreadableError
from focused.extraction.pdf_layout import Line, text_of_pages
from focused.extraction.urls import Target, locate

NO_READER = "PDF without the pdf extra"

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_RESERVATION = (  # XMP allows an element or an attribute. The namespace is written with and without its last slash
    "(//* | //@*)[local-name() = 'reservation' and starts-with(namespace-uri(), 'http://www.w3.org/ns/tdmrep')]"
)


@cache
def can_read_pdf() -> bool:
    return find_spec("pypdf") is not None


def read_pdf(response: RawResponse) -> Document:
    if not can_read_pdf():
        raise UnreadableError(NO_READER)
    from pypdf import PdfReader

    deadline = time.monotonic() + MAX_PDF_SECONDS
    pages: list[list[Line]] = []
    targets: list[Target | None] = []
    try:
        reader = PdfReader(io.BytesIO(response.body))
        for page in reader.pages[:MAX_PDF_PAGES]:
            pages.append(_lines_of(page))
            targets += [locate(href, response.url) for href in _targets(page)]
            if time.monotonic() > deadline:
                break
        title, is_cut = str((reader.metadata and reader.metadata.title) or ""), len(pages) < len(reader.pages)
    except Exception:  # a damaged file can raise nearly anything
        raise UnreadableError("unreadable PDF") from None
    links = list({t.url: Link.to(t, region="pdf") for t in targets if t and t.url != response.url}.values())
    cuts = []
    if is_cut:
        cuts.append(Cut.PDF_PAGES if len(pages) == MAX_PDF_PAGES else Cut.PDF_TIME)
    if len(links) > MAX_LINKS_PER_PAGE:
        cuts.append(Cut.LINKS)
    return Document(
        url=response.url,
        title=_plain(title),
        text=text_of_pages(pages),
        links=links[:MAX_LINKS_PER_PAGE],
        opt_outs=opt_outs_of(response, {"tdm-reservation": _reservations(reader)}, directives_of(response, {})),
        cuts=tuple(cuts),
    )


def _lines_of(page: Any) -> list[Line]:
    """Return a page's lines, each with its place. The visitor gives only the places: it may see a text twice."""
    drawn: list[list[Line]] = [[]]

    def visit(text: str, page_matrix: list[float], text_matrix: list[float], _: Any, size: float) -> None:
        for number, piece in enumerate(text.split("\n")):
            if number:
                drawn.append([])
            drawn[-1].append(_placed(piece, page_matrix, text_matrix, size))

    texts = filter(None, map(str.strip, page.extract_text(visitor_text=visit).split("\n")))
    places: defaultdict[str, deque[Line]] = defaultdict(deque)
    for pieces in drawn:
        if shown := [piece for piece in pieces if piece.text.strip()]:
            longest = max(shown, key=lambda piece: len(piece.text))  # which is no superscript
            places["".join(piece.text for piece in pieces).strip()].append(longest._replace(x=shown[0].x))
    lines, place = [], Line("", 0, 0, 0)
    for text in texts:
        place = places[text].popleft() if places[text] else place
        lines.append(place._replace(text=_plain(text)))
    return lines


def _placed(text: str, page_matrix: list[float], text_matrix: list[float], size: float) -> Line:
    """Return text with its place along and across its own direction, which differs on a page that is turned."""
    a, b, c, d, e, f = page_matrix
    up_x, up_y = text_matrix[2] * a + text_matrix[3] * c, text_matrix[2] * b + text_matrix[3] * d
    x, y = text_matrix[4] * a + text_matrix[5] * c + e, text_matrix[4] * b + text_matrix[5] * d + f
    scale = math.hypot(up_x, up_y)
    if not scale or not math.isfinite(scale * x * y * size):
        return Line(text, 0, 0, 0)
    return Line(text, (x * up_y - y * up_x) / scale, (x * up_x + y * up_y) / scale, abs(size) * scale)


def _plain(text: str) -> str:
    return text.encode(errors="ignore").decode().translate(_LIGATURES)


def _reservations(reader: Any) -> list[str]:
    """Return what the file's XMP metadata says of TDMRep."""
    try:
        packet = reader.root_object["/Metadata"].get_data()
        root = etree.fromstring(packet, etree.XMLParser(recover=True, resolve_entities=False))
        return [str(getattr(found, "text", found) or "") for found in root.xpath(_RESERVATION)]
    except Exception:  # most files have none, and damage to it should not cost the text
        return []


def _targets(page: Any) -> list[str]:
    actions = (annotation.get_object().get("/A") for annotation in page.annotations or ())
    return [str(action.get_object()["/URI"]) for action in actions if action and "/URI" in action.get_object()]
