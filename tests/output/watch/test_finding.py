"""Finding a page by its title or a pasted URL, and keeping it in view."""

import pytest
from playwright.sync_api import expect

from focused.output.explain import Explainer
from focused.output.snapshot import StoredSnapshot
from focused.output.summary import Summary
from focused.sources.seeds import as_url
from tests.programs import needs_browser
from tests.running import wait_until
from tests.web import link, page, prose

pytestmark = needs_browser

ROOK, OWLS = "http://en.wiki.test/wiki/Rook_(bird)", "http://www.b.test/owls/?a=1&b=2"
PASTED = {
    "http://en.wiki.test/wiki/Rook_%28bird%29": ROOK,
    "https://en.m.wiki.test/wiki/Rook_(bird)/#Diet": ROOK,
    "en.wiki.test/wiki/Rook_(bird);jsessionid=1?mc_cid=7&gclid=8": ROOK,
    "http://m.b.test/owls?b=2&a=1": OWLS,
    "http://b.test/owls/?a=2": "Never reached: no downloaded page",
    "http://en.wiki.test/wiki/rook_(bird)": "Never reached: no downloaded page",
    "http://en.wiki.test/private/nests?a=1&b=2": "(matches deny=/private/)",
}
# The lines of the card's text that its lower edge cuts through.
CUT_LINES = """(card) => {
    const edge = card.getBoundingClientRect().bottom;
    const lines = [...card.querySelectorAll("span, mark")].flatMap((each) => [...each.getClientRects()]);
    return lines.filter(({ top, bottom }) => top < edge && bottom > edge);
}"""


@pytest.fixture
def run(web, crawl):
    web[ROOK] = page("birds", 0, link("/private/nests?a=1&b=2", "birds", "birds"), title="The Rejected Gambit")
    web[OWLS] = page("birds", 1, title="Owls")
    web["http://c.test/"] = page("tax", 2, title="A well kept ledger")
    return crawl(seeds=[ROOK, OWLS, "http://c.test/"], deny="/private/")


@pytest.mark.parametrize("form", ["file", "live"])
def test_a_pasted_url_or_a_title_finds_its_page(form, run, watch, tab):
    tab.goto((run.folder / "report.html").as_uri() if form == "file" else watch(run.folder).address)
    for pasted, told in PASTED.items():
        tab.fill("#search", pasted)
        expect(tab.locator("#lookup")).to_contain_text(told)
        if told in (ROOK, OWLS):
            expect(tab.locator("#rows [data-id] small")).to_have_text([told])
        if "no downloaded page" not in told:
            with StoredSnapshot.of_folder(run.folder) as snapshot:
                lines = list(Explainer(Summary(snapshot)).explain(as_url(pasted)))
            assert tab.inner_text("#lookup").splitlines() == lines
    tab.fill("#search", "http://en.wiki.test/private/unlinked")
    expect(tab.locator("#lookup")).to_contain_text("--deny /private/")

    for words, title in {
        "The Rejected Gambit": "The Rejected Gambit",
        "well kept": "A well kept ledger",
        "ledger rejected": "A well kept ledger",
        "owls on topic": "Owls",
    }.items():
        tab.fill("#search", words)
        assert tab.locator("#rows .title").all_inner_texts() == [title]


def test_a_card_cuts_no_line_and_no_word(web, crawl, tab):
    web[ROOK] = page("birds", 0, *(f"<p>{prose('birds', n)}" for n in (1, 2)))
    tab.goto((crawl(seeds=ROOK).folder / "report.html").as_uri())
    expect(tab.locator("#card p").first).to_contain_text("…")
    words = " ".join(prose("birds", n) for n in range(3)).split()
    assert set(" ".join(tab.locator("#card p").all_inner_texts()).split()) <= {*words, "…"}
    for width in (360, 480, 600, 720):
        tab.set_viewport_size({"width": width, "height": 700})
        assert tab.locator("#card").evaluate("(card) => card.scrollHeight > card.clientHeight")
        assert tab.locator("#card").evaluate(CUT_LINES) == []


def test_an_open_text_stays_in_place_while_a_crawl_adds_rows_that_sort_before_it(web, start, watch, tab):
    urls = web.add_site("a.test", 45)
    web[urls[0]] += "".join(link(url, "birds") for url in urls[5:])
    web["http://b.test/"] = page("tax", 0, f"<p>{prose('tax', 1, 900)}", title="Ledger")
    web.latency = 0.5
    run = start(seeds=["http://b.test/", urls[0]], max_pages=46, prune="false", CONCURRENT_REQUESTS=1)
    wait_until(lambda: len(web.fetched) > 1)
    tab.goto(watch(run.folder).address)
    tab.click("[data-column=relevance]")
    tab.click("#rows .title:has-text('Ledger')")
    text = tab.locator("#rows .text")
    expect(tab.locator("#rows .told")).not_to_be_empty()
    expect(text).not_to_be_empty()  # it comes by a request of its own
    text.evaluate("(text) => { text.scrollIntoView({ block: 'center' }); text.scrollTop = 100; }")
    tab.evaluate("document.activeElement.blur()")
    tab.mouse.move(0, 0)
    top = text.bounding_box()["y"]
    web.latency = 0
    expect(tab.locator("#place")).to_have_text("1–25 of 46")
    assert (text.bounding_box()["y"], text.evaluate("(text) => text.scrollTop")) == (pytest.approx(top, abs=2), 100)
    tab.click("#rows .title:has-text('Ledger')")
    expect(tab.locator("#rows .title:has-text('Ledger')")).to_have_count(0)  # closed, it goes to its place
