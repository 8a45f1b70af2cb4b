import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from focused.base.limits import MAX_URL_LENGTH
from focused.extraction.urls import (
    host_of,
    hostname_of,
    locate,
    normalise,
    origin_of,
    repeats_itself,
    resolver,
    spellings,
    template_of,
)

BASE = "http://a.test/dir/page"
PIECES = [
    "http://",
    "https://",
    "//",
    "/",
    ".",
    "..",
    "a",
    "É",
    "%",
    "%2e",
    "%2F",
    "%7e",
    "?",
    "&",
    "=",
    "#",
    "@",
    ":",
    "80",
]
PIECES += [" ", "\\", "[", "]", "::1", ";jsessionid=1", "utm_x=1", "\0", "\t"]


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("x#part", "http://a.test/dir/x"),
        ("HTTP://A.TEST:80", "http://a.test/"),
        ("https://a.test:443/%7euser/%2f", "https://a.test/~user/%2F"),
        ("?b=2&utm_source=x&a=1&fbclid=y&PHPSESSID=z", "http://a.test/dir/page?a=1&b=2"),
        ("/story?sid=123", "http://a.test/story?sid=123"),
        ("/x;jsessionid=AB12?sid=0123456789abcdef0123", "http://a.test/x"),
        ("http://ann:secret@bücher.test/é", "http://xn--bcher-kva.test/%C3%A9"),
        (" \n../up ", "http://a.test/up"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        *((href, None) for href in ("file:///etc/passwd", "javascript:go()", "mailto:a@b", "http://[bad", "x" * 3000)),
    ],
)
def test_a_url_has_one_spelling(href, url):
    assert normalise(href, BASE) == url


@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join)))
def test_any_text_gives_a_stable_plain_url_or_none(href):
    if url := normalise(href, BASE):
        assert normalise(url) == url
        assert url.isascii()
        assert url.isprintable()
        assert len(url) <= MAX_URL_LENGTH
        assert "#" not in url or url.partition("#")[2].startswith(("/", "!/"))
        assert "@" not in host_of(url)
        assert url.startswith(origin_of(url) + "/")
        assert hostname_of(url) in host_of(url)


def test_repeating_paths_are_told_from_paths_that_merely_repeat_a_name():
    assert repeats_itself("http://a.test/a/b/a/b/a/b/a/b/")
    assert not repeats_itself("http://a.test/java/api/java/java/lang/x.html")


def test_a_calendars_pages_share_a_template():
    assert template_of("http://a1.test/2031/03?d=4") == template_of("http://a1.test/1999/12?d=31") == "a1.test/0/0?d"


@given(
    st.lists(st.sampled_from([*"/.?#:a\\ ;%", "..", "http:", "https://", "b.test", "\t"]), max_size=6).map("".join),
    st.sampled_from(["http://a.test/", "https://a.test:8/x/y", "http://a.test/x/?q=/z/"]),
)
@example(".;", "http://a.test/")
def test_remembering_a_sites_links_changes_none(href, base):
    assert resolver(base)(href) == locate(href, base)


@pytest.mark.parametrize(
    "query", ["session_id=3", "sessionid=keynote", "sessid=2024-05-birds", "SessionID=A12", "cfid=7"]
)
def test_a_number_or_name_is_no_session_id(query):
    assert normalise(f"?{query}", BASE) == f"{BASE}?{query}"


@pytest.mark.parametrize(
    "query",
    [
        *("session_id=9f86d081884c7d65", "sessionid=k3j4h5g6f7", "sessid=", "CFID=7&CFTOKEN=81"),
        "session_id=123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_a_random_value_is_a_session_id(query):
    assert normalise(f"?{query}", BASE) == BASE


def test_punctuation_is_spelled_both_ways_unless_it_delimits():
    plain, mixed = "http://a.test:8/Spix's_(bird)?q=a,b", "http://a.test:8/Spix%27s_(bird)?q=a%2Cb"
    assert spellings(plain) == spellings(mixed)
    assert (spellings(mixed)[0], len(spellings(plain))) == (plain, 8)
    assert spellings("http://a.test/a%2Fb%3F?q=a%26b%2B") == ["http://a.test/a%2Fb%3F?q=a%26b%2B"]
