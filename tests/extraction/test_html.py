import pytest
from hypothesis import given
from hypothesis import strategies as st

from focused.base.limits import MAX_LINKS_PER_PAGE, MAX_NESTING
from focused.extraction.document import RawResponse, UnreadableError
from focused.extraction.responses import extract

URL = "http://a.test/dir/page"
RUSSIAN = "Птицы живут в лесах и вьют гнёзда на деревьях, а осенью улетают на юг. " * 3


def document(markup, **headers):
    body = markup.encode() if isinstance(markup, str) else markup
    return extract(
        RawResponse(url=URL, body=body, headers={name.replace("_", "-"): value for name, value in headers.items()})
    )


def targets(markup, **headers):
    return [link.url.removeprefix("http://a.test") for link in document(markup, **headers).links]


def test_a_link_has_its_anchor_and_the_words_around_it():
    (link,) = document(f"<p>{'far ' * 60}owls hunt <a href=x>at <b>night</b></a> for mice {'away ' * 60}").links
    assert (link.url, link.anchor) == ("http://a.test/dir/x", "at night")
    assert "owls hunt for mice" in link.context
    assert set(link.context.split()) == {"far", "owls", "hunt", "for", "mice", "away"}


def test_an_image_lends_its_alt_text_and_content_outranks_the_menu():
    links = document("<nav><a href=x>Home</a></nav><a href=y><img alt='An owl'></a><p><a href=x>Herons</a>").links
    assert [(link.anchor, link.in_menu) for link in links] == [("Herons", False), ("An owl", False)]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<base href='/other/'><a href=x>1</a>", ["/other/x"]),
        ("<base href='javascript:1'><a href=x>1</a>", ["/dir/x"]),
        ("<a href='http://[bad'>1</a><a href>2</a><a href='file:///etc/passwd'>3</a><a href=/ok>4</a>", ["/ok"]),
        ("<P><A HREF=/one>1<A HREF='/two'>2</B></table>", ["/one", "/two"]),
        ("<frameset><frame src=/left><frame src=/right></frameset>", ["/left", "/right"]),
        ("<iframe src=/inner></iframe><map><area href=/spot alt=x></map>", ["/inner", "/spot"]),
        ("<?xml version='1.0'?><html><head><script src='s'/></head><body><a href='/x'>1</a></body></html>", ["/x"]),
        ("<a href='#top'>1</a><a href=page>2</a><a href=/x#a>3</a><a href=/x#b>4</a>", ["/x"]),
    ],
)
def test_links_are_found_in_any_markup(markup, expected):
    assert targets(markup) == expected


@pytest.mark.parametrize(
    ("text", "encoding", "declaration", "content_type"),
    [
        (RUSSIAN, "koi8-r", "", "text/html; charset=koi8-r"),
        (RUSSIAN, "koi8-r", "", "text/html; charset = 'KOI8-R', text/html"),
        (RUSSIAN, "koi8-r", "", "text/plain\ntext/html charset=koi8-r, */*"),
        (RUSSIAN, "cp1251", "<meta charset=windows-1251>", "text/html"),
        (RUSSIAN, "cp1251", "", "text/html"),
        ("Un café près de la forêt", "utf-8", "<meta charset=iso-8859-1>", "text/html; charset=iso-8859-1"),
        ("Un café près de la forêt", "cp1252", "", "text/html; charset=nonsense"),
        ("Un café près de la forêt", "utf-16", "", "text/html"),
        ("鳥は森に住んでいます。", "shift_jis", "<meta charset=shift_jis>", "text/html"),
    ],
)
def test_text_is_decoded_whatever_is_declared(text, encoding, declaration, content_type):
    assert document(f"{declaration}<p>{text}".encode(encoding), content_type=content_type).text == text.strip()


def test_main_text_leaves_out_menus_and_scripts_but_not_a_table_of_contents():
    chrome = "<nav>Shop</nav><div class=sidebar>Ads</div><script>go()</script><footer>Legal</footer>"
    assert document(f"{chrome}<h1>Owls</h1><p>They <a href=x>hunt</a> mice.").text == "Owls\n\nThey hunt mice."
    assert "Chapter 9" in document(f"<ul>{''.join(f'<li><a href={n}>Chapter {n}</a>' for n in range(10))}</ul>").text


@pytest.mark.parametrize(
    ("markup", "header", "expected"),
    [
        ("<META NAME=ROBOTS CONTENT='NOINDEX, follow'>", "", (True, False)),
        ("<meta name=focused content=none>", "", (True, True)),
        ("<meta name=googlebot content=noindex>", "otherbot: noindex, nofollow", (False, False)),
        ("", "otherbot: noindex\nnofollow", (False, True)),
        ("", "max-snippet: 20, focused: noindex", (True, False)),
        ('<meta name="robots" content="max-image-preview: none">', "max-image-preview:none", (False, False)),
        ("<meta name=robots content='max-image-preview : none nofollow'>", "", (False, True)),
        ("", "unavailable_after: Friday, 25-Jun-2010 15:00:00 PST, noindex", (True, False)),
        ("", "otherbot: unavailable_after: Fri, 25 Jun 2010 15:00:00 GMT, noindex", (False, False)),
        ("<meta name=robots content='unavailable_after: 2010-06-25T15:00:00Z, none'>", "", (True, True)),
    ],
)
def test_directives_for_all_or_for_us_are_read(markup, header, expected):
    found = document(markup, x_robots_tag=header)
    assert (found.noindex, found.nofollow) == expected


NO_SCRIPT = "<noscript><meta http-equiv=refresh content='0;url=/new'></noscript>"


@pytest.mark.parametrize(
    ("markup", "target"),
    [
        ("<meta http-equiv=Refresh content=\"0; URL='/new'\">", "/new"),
        ('<meta http-equiv=refresh content="1 /it\'s?b&amp;a">', "/it's?b&a"),
        ("<meta http-equiv=refresh content='300; url=/new'>", None),
        (f"<meta http-equiv=refresh content=5><p>{RUSSIAN}", None),
        (f"<script src=go.js></script>{NO_SCRIPT}", "/new"),
        (f"<p>Redirecting</p>{NO_SCRIPT}", "/new"),
        (f"{NO_SCRIPT}<p>{RUSSIAN}", None),
        ("<script>window.location.replace('/new' + location.hash)</script>", "/new"),
        ("<body onload=\"location.href='/new'\">", "/new"),
        ("<script>if (isPhone) location = '/m'</script>", None),
        ("<script>location = '/' + language</script>", None),
    ],
)
def test_a_quick_refresh_or_a_stubs_script_is_a_redirect(markup, target):
    assert document(markup).refresh_to == (target and f"http://a.test{target}")


@pytest.mark.parametrize(
    ("href", "encoding", "asked"),
    [
        ("/view?owl&2", "utf-8", "/view?owl&2"),
        ("/%7ea/100%?x=a|b{c}&&y=%2f#z", "utf-8", "/%7ea/100%?x=a|b{c}&&y=%2f"),
        ("/сова?q=сова é", "cp1251", "/%D1%81%D0%BE%D0%B2%D0%B0?q=%F1%EE%E2%E0%20%26%23233%3B"),
    ],
)
def test_a_link_is_spelled_as_a_browser_would(href, encoding, asked):
    (link,) = document(f"<meta charset={encoding}><a href='{href}'>x</a>".encode(encoding, "xmlcharrefreplace")).links
    assert (link.address or link.url) == f"http://a.test{asked}"


def test_an_error_page_is_told_from_an_article_about_errors():
    assert document("<title>Page not found</title><p>Sorry.").is_not_found
    assert not document(f"<title>404 Not Found explained</title><p>{'The status means much. ' * 50}").is_not_found


def test_too_many_links_are_cut_and_too_deep_nesting_is_flattened():
    many = document("".join(f"<a href=/{n}>x</a>" for n in range(MAX_LINKS_PER_PAGE + 5)))
    assert (len(many.links), many.cuts) == (MAX_LINKS_PER_PAGE, ("links",))
    deep = document("<a href=/top>x</a>" + "<div></span>" * 100 * MAX_NESTING + "<a href=/bottom>x</a>")
    assert ([link.url for link in deep.links], deep.cuts) == (["http://a.test/top", "http://a.test/bottom"], ())


def test_binary_data_is_no_page_whatever_it_is_called():
    with pytest.raises(UnreadableError):
        document(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", content_type="text/html")


JUNK = [
    "<a href=",
    "<a href='http://[x'>",
    "'>",
    "</a>",
    "<p>",
    "<nav>",
    "</nav>",
    "<main>",
    "<table>",
    "<td>",
    "<b>",
    "é",
]
JUNK += [
    "<frameset>",
    "<base href=//>",
    "<img alt>",
    "\ufdd0",
    "&#xfdd0;",
    "<link rel=next href=/n>",
    "<div class=menu>",
    " x ",
]


@given(st.lists(st.one_of(st.sampled_from(JUNK), st.text(max_size=5))).map("".join))
def test_no_markup_loses_an_earlier_link_or_yields_a_bad_one(junk):
    links = document(f"<html><p><a href='/first'>one</a> {junk}").links
    assert "http://a.test/first" in [link.url for link in links]
    assert len({link.url for link in links}) == len(links)
    assert all(link.url.startswith(("http://", "https://")) for link in links)
