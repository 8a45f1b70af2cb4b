import pytest

from focused.base.errors import FocusedError
from focused.sources.seeds import read_urls

A, B = "https://a.test/birds", "https://b.test/wiki/Washington,_D.C."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"{A}\n{B}", "utf-8-sig"),
        (f"{A}\r\n{B}\r\n", "utf-16"),
        (f"\ufeff{A}\r{B}", "utf-16-be"),
        (f"# café, and more\n\n  '{A}'  # a note\n\u201c{B}\u201d\n{A}#top\n", "cp1252"),
        ("a.test/birds\nb.test/wiki/Washington,_D.C.", "utf-8"),
        (f"URL\n{A}\n{B}", "utf-8"),
        (f"{A}, {B}", "utf-8"),
        (f'name,url\n"Birds, all",{A}\nCity,"{B}"', "utf-8"),
        (f"name,url\nBirds,{A}\nCity,{B}", "utf-8"),
        (f"My seeds;;\n;;\nparent;Link;note\nhttps://x.test/;{A};é\n;{B};\n", "cp1252"),
        (f"{A}\tBirds\n{B}\tCity", "utf-16"),
        (f'{A},Birds of prey\n"{B}",City', "utf-8"),
        (f'where,why\n{A},good\n"{B}",fine', "utf-8"),
        (f'url,text\n{A},"two\nlines https://x.test/"\n"{B}",{"x" * 200_000}', "utf-8-sig"),
        (f'[\n{{"parent_url": "https://x.test/", "url": "{A}"}},\n{{"url": "{B}"}}\n]', "utf-8"),
        (f'{{"url": "{A}"}}\n{{"url": "{B}"}}\n', "utf-8"),
    ],
    ids=lambda value: value[:20],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "seeds").write_bytes(text.encode(encoding))
    assert read_urls(str(tmp_path / "seeds"), "seeds")[0] == [A, B]


@pytest.mark.parametrize(
    ("value", "urls"),
    [
        (f"{B},{A},", [B, A]),
        ("https://a.test/x,y.html?at=1,2", ["https://a.test/x,y.html?at=1,2"]),
        ("a.test/birds,b.test", [A, "https://b.test/"]),
        ("localhost:8000", ["http://localhost:8000/"]),
    ],
)
def test_lists_on_the_command_line(value, urls):
    assert read_urls(value, "seeds")[0] == urls


@pytest.mark.parametrize("value", ["seeds.txt", "data/seeds", "./my.urls", "~/x.csv", "seeds"])
def test_a_missing_file_is_not_a_host(value):
    with pytest.raises(FocusedError, match="no file"):
        read_urls(value, "seeds")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f"{A}\n\nnot a url\n", "line 3: 'not a url'"),
        (f"{A}\nftp://ann:secret@a.test/x", "line 2: 'ftp://a.test/x'"),
        (f'url,note\n{A},"two\nlines"\nnonsense,x', "line 4: 'nonsense'"),
        ("# only a comment", "holds no URLs"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, told):
    (tmp_path / "seeds").write_text(text)
    with pytest.raises(FocusedError, match=told):
        read_urls(str(tmp_path / "seeds"), "seeds")
