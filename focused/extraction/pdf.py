"""PDF files, with the pdf extra."""

import io
import time
import unicodedata
from functools import cache
from importlib.util import find_spec
from typing import Any

from lxml import etree

from focused.base.limits import MAX_LINKS_PER_PAGE, MAX_PDF_PAGES, MAX_PDF_SECONDS
from focused.extraction.directives import directives_of, opt_outs_of
from focused.extraction.document import Cut, Document, Link, RawResponse, UnreadableError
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
    texts: list[str] = []
    targets: list[Target | None] = []
    try:
        reader = PdfReader(io.BytesIO(response.body))
        for page in reader.pages[:MAX_PDF_PAGES]:
            texts.append(page.extract_text())
            targets += [locate(href, response.url) for href in _targets(page)]
            if time.monotonic() > deadline:
                break
        title, is_cut = str((reader.metadata and reader.metadata.title) or ""), len(texts) < len(reader.pages)
    except Exception:  # a damaged file can raise nearly anything
        raise UnreadableError("unreadable PDF") from None
    links = list({t.url: Link.to(t, region="pdf") for t in targets if t and t.url != response.url}.values())
    cuts = []
    if is_cut:
        cuts.append(Cut.PDF_PAGES if len(texts) == MAX_PDF_PAGES else Cut.PDF_TIME)
    if len(links) > MAX_LINKS_PER_PAGE:
        cuts.append(Cut.LINKS)
    return Document(
        url=response.url,
        title=_plain(title),
        text=_plain("\n\n".join(texts).strip()),
        links=links[:MAX_LINKS_PER_PAGE],
        opt_outs=opt_outs_of(response, {"tdm-reservation": _reservations(reader)}, directives_of(response, {})),
        cuts=tuple(cuts),
    )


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
