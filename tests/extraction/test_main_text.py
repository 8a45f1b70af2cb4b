import re

import pytest

from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from focused.output.markdown import markdown_of
from focused.store.pages import Page
from tests.texts import OWL
from tests.web import prose

URL = "http://a.test/"
ONE, TWO, THREE, OTHER = (prose("birds", n, 60) for n in range(4))
BODY = f"<p>{ONE}</p><p>{TWO}</p><p>{THREE}</p>"
TEASERS = "".join(f"<div><h3><a href=/{n}>A headline about something else</a></h3><p>{OTHER}</p></div>" for n in "ab")


def text_of(markup):
    """Return the text, having checked that the Markdown has the same words."""
    reply = RawResponse(url=URL, body=markup.encode())
    text = extract(reply).text
    markdown = re.sub(r"\]\(\S+\)|^ *\d+\. |^```.*", "", markdown_of(Page(url=URL), reply), flags=re.MULTILINE)
    assert re.findall(r"[^\W_]+", markdown) == re.findall(r"[^\W_]+", text)
    return text


@pytest.mark.parametrize(
    "around",
    [
        f"<div id=comments><h2>Comments</h2>{f'<p>{OTHER}</p>' * 9}</div>",
        f"<section id=comments><h2>Comments</h2><p>{OTHER}</p></section>",
        f"<ol><li class=comment><p>{OTHER}</p></li></ol>",
        f"<div class=x7>{TEASERS}</div>",
        f"<aside><p>{OTHER}</p></aside>",
        f"<div class=siteFooter>{OTHER}</div>",
        f"<div style='display: none'>{OTHER}</div>",
    ],
)
def test_what_stands_around_an_article_goes(around):
    text = text_of(f"<div class='page has-sidebar'><article><h1>Owls</h1>{BODY}</article>{around}</div>")
    assert text == f"Owls\n\n{ONE}\n\n{TWO}\n\n{THREE}"


@pytest.mark.parametrize("code", ["", "<pre>hoot()</pre>"])
@pytest.mark.parametrize(
    "part",
    [
        "<aside><b>Warning:</b> KEEP</aside>",
        "<div><aside class=warning>KEEP</aside></div>",
        "<div class='admonition note'><p>KEEP</p></div>",
        "<div class=sidebar><p>KEEP, as a box amid the text.</p></div>",
        "<ul><li><a href=/a>Barn</a><li><a href=/b>KEEP</a></ul>",
        "<ol><li>KEEP<ul><li>deep</ul></ol>",
        "<table><tr><th>Owl<th>Span<tr><td>KEEP<td>90</table>",
        "<table><tr><td><h2>Laid out</h2><p>KEEP<td><table><tr><td>in<td>cells</table></table>",
        "<div role=tabpanel hidden>KEEP</div>",
        "<details><summary>More</summary><p>KEEP</details>",
        "<section id=owls><section id=comments><h2>Comments</h2><p>KEEP</section></section>",
        "<blockquote>Hoot<footer>KEEP</footer></blockquote>",
    ],
)
def test_notes_lists_and_tables_stay(part, code):
    assert "KEEP" in text_of(f"<nav>Shop</nav><article><h1>Owls</h1>{BODY}{part}{code}<p>{OTHER}</p></article>")


@pytest.mark.parametrize(
    "markup",
    [
        f"<h1>Owls</h1><div><div class=t><p>{ONE}</div></div><p class=ad>Buy<div><div class=t>{BODY}</div></div>",
        f"<h1>Owls?</h1><div class=comments>{''.join(f'<div class=comment><p>{p}</div>' for p in (ONE, TWO, THREE))}",
        f"<div class=sidebar-layout>{BODY}</div>",
        f"<div style='display:none'>{BODY}</div>",
        f"<div id=app></div><noscript>{BODY}</noscript>",
        f'<main>Loading...</main><div hidden id="S:0">{BODY}</div>',
        f"<table>{'<tr><td><font size=2><b>row<td><font color=red><i>x<td>y<td>z<td>1<td>2' * 600}</table>{BODY}",
        f"{'<div><x-box>' * 3000}{BODY}",
    ],
    ids=["in parts", "thread", "misnamed", "hidden", "noscript", "streamed", "unclosed", "deep"],
)
def test_an_article_is_whole_in_any_markup(markup):
    text = text_of(markup)
    assert [part in text for part in (ONE, TWO, THREE)] == [True] * 3


def test_streamed_parts_take_the_place_of_their_fallbacks():
    waiting = '<!--$?--><template id="B:{}"></template><p>Loading...</p><!--/$-->'.format
    markup = (
        f"<main>{waiting(0)}<p>{THREE}</p></main><footer>Legal</footer>"
        f'<div hidden id="S:0"><p>{ONE}</p>{waiting(1)}</div><div hidden id="S:1"><p>{TWO}</p></div>'
    )
    assert text_of(markup) == f"{ONE}\n\n{TWO}\n\n{THREE}"


def test_readings_and_anchor_signs_are_not_text():
    assert text_of("<ruby>野鳥<rp>(</rp><rt>やちょう</rt><rp>)</rp></ruby>を見る") == "野鳥を見る"
    markup = "<h2>Version 3.2.25<a class=headerlink href=#v>¶</a></h2>"
    assert markdown_of(Page(url=URL), RawResponse(url=URL, body=markup.encode())) == "## Version 3.2.25"


REPLIES = [*OWL[:4], "Thanks, that helps!"]


def thread(reply, paragraphs=1, opening="<div class=question>{}</div>"):
    question = "".join(f"<p>{part}</p>" for part in (ONE, TWO, THREE)[:paragraphs])
    replies = "".join(reply.format(n=n, text=text) for n, text in enumerate(REPLIES))
    return f"<nav><a href=/>Forums</a></nav><main><h1>Which owl?</h1>{opening.format(question)}{replies}</main>"


@pytest.mark.parametrize("paragraphs", [1, 3])
@pytest.mark.parametrize(
    "reply",
    [
        "<div class=comment><form><p>{text}</p></form></div>",
        "<div class=comment><b>user{n}</b><p>{text}</p></div>",
        "<li class=comment><p>{text}</p></li>",
        "<div class=comment><form><div class=md><p>{text}</p></div></form><div class=child>",
        "<div class=reply><a href=/u/{n}>user{n}</a><p>{text}</p></div>",
        "<div class=answer><div>{text}</div><span>user{n}</span></div>",
        "<div class=post><div class=author><a href=/p?id={n}>user{n}</a></div><div class=body>{text}</div></div>",
        "<table class=post><tr><td><a href=/profile.php?u={n}>user{n}</a><td>{text}</table>",
    ],
)
def test_a_thread_is_content_and_has_every_reply(reply, paragraphs):
    markup = thread(reply, paragraphs)
    text = text_of(markup)
    assert [part for part in (ONE, *REPLIES) if part not in text] == []
    assert extract(RawResponse(url=URL, body=markup.encode())).kind == "content"


def test_replies_in_forms_stay_under_a_long_post_of_any_name():
    text = text_of(thread("<div class=comment><form>{text}</form></div>", 3, "<article>{}</article>"))
    assert [part for part in (ONE, *REPLIES) if part not in text] == []


def test_the_form_for_a_new_comment_makes_no_thread_of_an_article():
    form = f"<div id=respond><form id=commentform><p>{OWL[0]}</p><textarea></textarea></form></div>"
    assert OWL[0] not in text_of(f"<article><h1>Owls</h1>{BODY}</article><div id=comments>{form}</div>")


def test_a_page_in_sections_has_all_of_them_and_not_its_unnamed_menu():
    menu = "".join(f"<div><a href=/{n}>Shop {n}</a></div>" for n in range(8))
    sections = "".join(
        f"<section class=s{name}><div><h2>Step {name}</h2></div><div><p>{OWL[n]} {OWL[n + 5]}</p></div></section>"
        for n, name in enumerate("abcde")
    )
    text = text_of(f"<div>{menu}</div><div><h1>Nest boxes</h1>{sections}</div>")
    assert [part for part in (*OWL, "Step a", "Step e") if part not in text] == []
    assert "Shop" not in text


def test_a_long_article_loses_its_byline_captions_and_pointers():
    extras = (
        "<p class=byline>By A. Writer</p><figure><img src=a><figcaption>An owl</figcaption></figure>"
        "<ul><li><a href=/x>A long headline about something else</a></ul><div class=share>Share it</div>"
    )
    text = text_of(f"<nav>Shop</nav><main><h1>Owls</h1>{BODY}{extras}{BODY}<ul><li>Voles</ul></main>")
    assert text.split() == f"Owls {ONE} {TWO} {THREE} {ONE} {TWO} {THREE} Voles".split()


def test_a_post_that_a_reply_quotes_is_there_once():
    text = text_of(thread(f"<div class=reply><blockquote><p>{ONE}</p></blockquote><p>{{text}}</p></div>"))
    assert (text.count(ONE), [part for part in REPLIES if part not in text]) == (1, [])


def test_answers_stay_and_the_remarks_on_them_go():
    text = text_of(thread(f"<div class=answer><p>{{text}} {TWO}</p><div class=comments><p>{OTHER}</p></div></div>"))
    assert (OTHER in text, [part for part in REPLIES if part not in text]) == (False, [])


@pytest.mark.parametrize(
    ("name", "stays"),
    [
        *((f"id={name}", True) for name in ("mwAdE", "mwAds", "mwAd0", "mwCTA")),
        *((f"class={name}", True) for name in ("css-1ad3xf", "kRfAdE", "box-ad44488", "Text_item__adF2E")),
        ("class=b-20a388fd-95b9-4641-ad12-64ab9c672000", True),
        *((f"class={name}", False) for name in ("ad300x250", "ad2", "topAd", "dfpAdSlot", "Promo_box__x7Yq2")),
        ("id=mw-navigation", False),
    ],
)
def test_a_word_that_a_generated_name_spells_by_chance_says_nothing(name, stays):
    text = text_of(f"<article><h1>Owls</h1>{BODY}<div {name}><p>{OTHER}</p></div>{BODY}</article>")
    assert (OTHER in text) == stays
