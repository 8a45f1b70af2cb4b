from io import BytesIO

from pypdf import PdfWriter

from focused.extraction.document import Reply
from focused.extraction.reading import read
from tests.test_reach import pdf


def written(writer, **facts):
    writer.write(file := BytesIO())
    return read(Reply(url="http://a.test/a.pdf", body=file.getvalue(), **facts))


def paper(text="Owls"):
    return PdfWriter(clone_from=BytesIO(pdf(text, "http://a.test/").body))


def test_ligatures_are_expanded():
    writer = paper(r"\256eld of \257ight")  # fi and fl in the standard encoding
    writer.add_metadata({"/Title": "Eﬃcient ﬂight"})
    document = written(writer)
    assert (document.title, document.text) == ("Efficient flight", "field of flight")
