import pytest

from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from tests.web import prose

BODY = "".join(f"<p>{prose('birds', n, 60)}</p>" for n in range(3))


def dates(below, language="en", above=""):
    markup = f"<html lang={language}>{above}<div><h1>Owls</h1>{below}{BODY}</div>"
    document = extract(RawResponse(url="http://a.test/", body=markup.encode()))
    return document.published, document.modified


@pytest.mark.parametrize(
    "markup",
    [
        "<time datetime='Tue Apr 23 2019 09:15:00 GMT+0000'>Tuesday</time>",
        "<meta name=date content='Tue, 23 Apr 2019 09:15:00 GMT'>",
        "<meta name=pubdate content=20190423>",
        '<script type=application/ld+json>{"datePublished": "April 23, 2019"}</script>',
        "<p>April 23, 2019</p>",
        "<p>By <a href=/ann>Ann Lee</a> on Tuesday, 23rd April 2019 at 9:15</p>",
        "<p>Ann Lee, 23 April 2019</p>",
        "<div><span>Ann Lee</span><span>Apr. 23, 2019</span><span>5 min read</span></div>",
        "<h2>How they hunt</h2><ul><li>Birds<li>23/04/2019</ul>",
        "<p>Posted: 4/23/2019</p>",
        "Veröffentlicht am 23.04.2019",
        "<p>23 de abril de 2019</p>",
        "<p>23 апреля 2019 г.</p>",
        "<p>2019年4月23日</p>",
    ],
)
def test_a_date_is_read_in_words_or_figures(markup):
    assert dates(markup) == ("2019-04-23", None)


def test_an_update_is_not_the_publication():
    assert dates("<p>Last updated: May 2, 2020</p>") == (None, "2020-05-02")
    assert dates("<dl><dt>Updated<dd>May 2, 2020</dl>") == (None, "2020-05-02")
    assert dates("<p>Updated May 2, 2020 | Published April 23, 2019</p>") == ("2019-04-23", "2020-05-02")


def test_the_language_orders_day_and_month_or_else_nothing_does():
    found = [dates("<p>03/04/2019</p>", language)[0] for language in ("fr", "en-GB", "en")]
    assert found == ["2019-04-03", "2019-04-03", None]


@pytest.mark.parametrize(
    "markup",
    [
        "<p>On 23 April 2019 the first owl came back to the old barn.</p>",
        "<p>The count took place on 23 April 2019.</p>",
        "<p>Deadline: 23 April 2019</p>",
        "<p>23 April 2019 – 25 April 2019</p>",
        "<p>23–25 April 2019</p>",
        "<p>4 July 1776</p>",
        '<script type=application/ld+json>{"review": [{"@type": "Review", "datePublished": "2019-04-23"}]}</script>',
        "<article><h3><a href=/other>Voles</a></h3><time datetime=2019-04-23></time></article>" * 2,
        "<meta name=date content=0001-01-01T00:00:00Z>",
        "<p>Mice, 3 May 2019<p>Voles, 2 May 2019<p>Rats, 1 May 2019",
        "<p>23 April 2999</p>",
        "<p>31 April 2019</p>",
        "<p>© 2019, version 2019.4.23</p>",
        "<table><tr><th>Ringed<td>23 April 2019</table>",
        "<h2><a href=/other>Another story</a></h2><p>23 April 2019</p>",
        f"{BODY}<p>23 April 2019</p>",
    ],
)
def test_no_date_is_invented(markup):
    assert dates(markup, above="<header>Tuesday, 23 April 2019</header>") == (None, None)
