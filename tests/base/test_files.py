"""Files that users bring are refused when they are too large, endless, compressed or too deep."""

import bz2
import gzip
import lzma
from pathlib import Path

import pytest

from focused.base import files
from focused.base.errors import FocusedError
from focused.crawler.marks import read_feedback
from focused.sources import seeds
from focused.topic.skos import read_skos
from focused.training.labelled_topics import read_topics


def read_seeds(path):
    return seeds.read_urls(str(path), "seeds")[0]


@pytest.mark.parametrize("read", [read_seeds, read_feedback, read_topics, read_skos])
def test_large_endless_and_compressed_files(tmp_path, monkeypatch, read):
    path = tmp_path / "given"
    with path.open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(FocusedError, match="the limit is 256 MiB"):
        read(path)
    for module in (gzip, bz2, lzma):
        path.write_bytes(module.compress(b"http://a.test/\n"))
        with pytest.raises(FocusedError, match="compressed"):
            read(path)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(FocusedError, match="the limit is 1 MiB"):
        read(Path("/dev/zero"))


@pytest.mark.parametrize("read", [read_seeds, read_feedback, read_topics])
@pytest.mark.parametrize("opening", ["[", '{"url":', '[{"url":'])
def test_deep_json_and_endless_numbers(tmp_path, read, opening):
    (path := tmp_path / "given").write_text(opening * 100_000)
    with pytest.raises(FocusedError, match="nested too deeply"):
        read(path)
    path.write_text('[{"url": ' + "1" * 5_000 + "}]")
    with pytest.raises(FocusedError):
        read(path)


def test_a_crawls_folder_gives_seeds_whatever_its_size(tmp_path, monkeypatch):
    urls = [f"http://a.test/{number}" for number in range(9)]
    lines = [f'{{"url": "{url}"}}' for url in urls]
    (tmp_path / "pages.json").write_text(f"[{','.join(lines)}]")
    (tmp_path / "pages.jsonl").write_text("\n".join(lines))
    for module in (files, seeds):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 100)
    assert read_seeds(tmp_path) == urls


def test_too_many_lines(tmp_path):
    (path := tmp_path / "given").write_text("\n" * (files.MAX_FILE_LINES + 1))
    with pytest.raises(FocusedError, match="5,000,000 lines"):
        read_seeds(path)


@pytest.mark.parametrize("times", [1, 10])
def test_skos_may_use_entities_but_not_to_multiply_itself(tmp_path, times):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * times}">' for n in range(9))
    (path := tmp_path / "given.rdf").write_text(
        f'<!DOCTYPE r [<!ENTITY e0 "birds">{entities}]><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
        ' xmlns:s="http://www.w3.org/2004/02/skos/core#"><s:Concept><s:prefLabel>&e9;</s:prefLabel></s:Concept></r:RDF>'
    )
    if times == 1:
        assert list(read_skos(path)[0].values()) == [["birds"]]
    else:
        with pytest.raises(FocusedError, match="10 times its size"):
            read_skos(path)


def test_utf_16_with_no_byte_order_mark_is_refused_by_name(tmp_path):
    (tmp_path / "seeds").write_text("http://a.test/", "utf-16-le")
    with pytest.raises(FocusedError, match="UTF-16 with no byte order mark"):
        files.read_text(tmp_path / "seeds")
