"""A download is of one version, from an address that may be asked, and a listing is read as far as it is needed."""

import gzip
import tracemalloc

import pytest

from focused import FocusedError
from focused.filtering import inputs, remote
from focused.filtering.inputs import InputFinder
from tests.filtering.test_remote import FILTER, HOST, wet
from tests.web import Answer, in_turn, redirect

OLD, NEW = b"old" * 100, b"new" * 100
MONDAY, TUESDAY = "Last-Modified: Mon, 04 Mar 2024 00:00:00 GMT", "Last-Modified: Tue, 05 Mar 2024 00:00:00 GMT"


def answer(status, body, *headers):
    return Answer(body, head="\r\n".join([f"HTTP/1.1 {status} OK", *headers, "", ""]).encode())


def half(*headers):
    return answer(200, OLD[:150], "Content-Length: 300", *headers)


def half_chunked(*headers):
    return answer(200, b"96\r\n" + OLD[:150] + b"\r\n", "Transfer-Encoding: chunked", *headers)


def rest(body, *headers):
    return answer(206, body[150:], "Content-Length: 150", "Content-Range: bytes 150-299/300", *headers)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (half(MONDAY), rest(NEW, TUESDAY)),
        (half('ETag: W/"1"', MONDAY), rest(NEW, 'ETag: W/"1"', TUESDAY)),
        (half_chunked('ETag: "1"'), rest(NEW, 'ETag: "2"')),
        (half_chunked(), rest(NEW)),
    ],
)
def test_a_broken_download_does_not_go_on_with_another_version(web, first, second):
    web[f"{HOST}/a"] = in_turn(first, second)
    with pytest.raises(remote.DownloadError, match="changed while"):
        remote.RemoteFile(f"{HOST}/a").read()


@pytest.mark.parametrize("header", ['ETag: "1"', MONDAY])
def test_a_broken_chunked_download_of_the_same_version_carries_on(web, header):
    web[f"{HOST}/a"] = in_turn(half_chunked(header), rest(OLD, header))
    assert remote.RemoteFile(f"{HOST}/a").read() == OLD


def test_a_redirect_to_loopback_is_refused_for_a_file_a_listing_and_a_glob(web, command):
    web[inner := f"{web.url}/a.wet.gz"] = wet(0)
    web[f"{HOST}/*"], web["http://cdn.test/*"] = redirect("http://cdn.test/next"), redirect(inner)
    words = (*FILTER, f"{HOST}/a.wet.gz", "-O", "out.jsonl")
    assert "a.wet.gz redirects to a private address" in command(*words).wait(1).said
    for name in ("wet.paths.gz", "files/*.gz"):
        with pytest.raises(FocusedError, match="redirects to a private address"):
            list(InputFinder().at(f"{HOST}/{name}"))
    assert inner not in web.fetched
    assert "Kept 3 of 30" in command(*words, "-s", "FOCUSED_ALLOW_PRIVATE=true").wait().said
    assert inner in web.fetched


def test_a_redirect_is_followed_to_a_public_host_and_within_the_users_own(web, servers, monkeypatch):
    own, other = servers(), servers()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    own.update({f"{own.url}/a": redirect("/b"), f"{own.url}/b": OLD, f"{own.url}/c": redirect(f"{other.url}/b")})
    web[f"{HOST}/a"], web["http://cdn.test/*"] = redirect(f"http://cdn.test/b?signature={'x' * 3_000}"), OLD
    assert [remote.RemoteFile(f"{host}/a").read() for host in (own.url, HOST)] == [OLD, OLD]
    with pytest.raises(remote.DownloadError, match="private address"):
        remote.RemoteFile(f"{own.url}/c").read()


def test_a_listing_of_31_million_lines_takes_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_INPUTS", 1_000)
    listing, finder = tmp_path / "wet.paths.gz", InputFinder()
    listing.write_bytes(gzip.compress(b"a.wet\nb.wet\n" * 50_000) * 310)
    tracemalloc.start()
    try:
        assert [each.name[-5:] for each in finder.inputs_at([str(listing)], [], 2)] == ["a.wet", "b.wet"]
        with pytest.raises(FocusedError, match="over 1,000 files: give --max-files"):
            InputFinder().inputs_at([str(listing)], [], None)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()
    assert list(finder.lines()) == ["Passed over at least 1,000 files (past --max-files)."]
