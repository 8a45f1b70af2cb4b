from io import BytesIO

import pytest
from pypdf import PdfWriter

from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from tests.download.test_sitemaps_pdfs_and_rendering import pdf


def written(writer, **facts):
    writer.write(file := BytesIO())
    return extract(RawResponse(url="http://a.test/a.pdf", body=file.getvalue(), **facts))


def paper(text="Owls"):
    return PdfWriter(clone_from=BytesIO(pdf(text, "http://a.test/").body))


def test_ligatures_are_expanded():
    writer = paper(r"\256eld of \257ight")  # fi and fl in the standard encoding
    writer.add_metadata({"/Title": "Eﬃcient ﬂight"})
    document = written(writer)
    assert (document.title, document.text) == ("Efficient flight", "field of flight")


@pytest.mark.parametrize(
    ("statement", "of_site", "expected"),
    [
        ("><t:reservation> 1 </t:reservation>", (), ("tdmrep",)),
        ("t:reservation='1'>", (), ("tdmrep",)),
        ("><t:reservation>0</t:reservation>", ("tdmrep", "noai"), ("noai",)),
        ("><reservation>1</reservation>", (), ()),
        ("><<", ("tdmrep",), ("tdmrep",)),
    ],
)
def test_tdmrep_in_xmp_outranks_the_sites_file(statement, of_site, expected):
    writer = paper()
    writer.xmp_metadata = (
        "<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
        f"<rdf:Description xmlns:t='http://www.w3.org/ns/tdmrep/' {statement}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()
    assert written(writer, opt_outs=of_site).opt_outs == expected
