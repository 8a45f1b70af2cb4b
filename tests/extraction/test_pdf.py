from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, NameObject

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


FULL = "Owls are birds of prey that hunt by night and rest in the hollows of"
OTHER = "Herons wade through the shallows at dawn and wait there for all the"


def at(y, *lines, size=10, x=50):
    """Return the operators that draw lines, each below the last."""
    shown = " T* ".join(f"({line}) Tj" for line in lines)
    return f"BT /F {size} Tf 12 TL {x} {y} Td {shown} ET\n"


def text_of(*pages):
    writer = paper()
    resources = writer.pages[0]["/Resources"]
    for operators in pages:
        sheet, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        sheet[NameObject("/Resources")] = resources
        content.set_data(operators.encode())
        sheet.replace_contents(content)
    writer.remove_page(0)
    return written(writer).text


@pytest.mark.parametrize(
    ("start", "rest", "expected"),
    [
        ("migra-", "tion", "migration"),
        ("long-", "eared or long-eared", "long-eared or long-eared"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("out-of-", "season", "out-of-season"),
        ("pre-", "and post-war", "pre- and post-war"),
        ("old", "oaks", "old oaks"),
    ],
)
def test_a_word_that_two_lines_share_is_whole(start, rest, expected):
    assert text_of(at(700, f"{FULL} {start}", f"{rest} trees.")) == f"{FULL} {expected} trees."


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 800 0 cm "], ids=["upright", "turned"])
def test_lines_become_paragraphs_but_headings_lists_and_code_keep_theirs(turn):
    drawn = [
        at(740, "Birds", size=16),
        at(720, FULL, f"{FULL} oaks."),
        at(690, OTHER, "fish."),
        at(660, f"1. {FULL} elms;", "2. Herons"),
        at(630, "x = count(owls)", "y = count(herons)"),
    ]
    assert text_of(turn + "".join(drawn)).split("\n\n") == [
        "Birds",
        f"{FULL} {FULL} oaks.",
        f"{OTHER} fish.",
        f"1. {FULL} elms;\n2. Herons",
        "x = count(owls)\ny = count(herons)",
    ]


@pytest.mark.parametrize("count", [2, 5])
def test_a_sentence_runs_over_pages_without_their_headers_and_footers(count):
    bodies = [(f"tion {FULL} {tree}", f"{OTHER} {tree} migra-") for tree in "oak elm ash fir yew".split()[:count]]
    pages = [
        at(40, f"Page {number} of {count}") + at(770, "The Owl Society") + at(700, *body) + at(60, "Draft")
        for number, body in enumerate(bodies, 1)
    ]
    assert text_of(*pages) == "".join(" ".join(body).removesuffix("-") for body in bodies) + "-"


def test_the_header_of_a_short_chapter_goes_too():
    headers = ["Owls 1", "Owls 2", "Owls 3", "Herons 4"]
    pages = [at(770, header) + at(700, f"{FULL} {'tall ' * n}oaks.") for n, header in enumerate(headers)]
    assert " ".join(text_of(*pages).split()) == " ".join(f"{FULL} {'tall ' * n}oaks." for n in range(4))


def test_the_titles_of_slides_and_the_rows_of_a_table_are_no_headers():
    rows = [[f"{page}{row} 7.5" for row in range(4)] for page in range(1, 5)]
    pages = [at(760, "Counts", size=20) + "".join(at(700 - 30 * n, row) for n, row in enumerate(each)) for each in rows]
    assert text_of(*pages).split() == " ".join(f"Counts {' '.join(each)}" for each in rows).split()
