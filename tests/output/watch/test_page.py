"""The crawl's page in a real browser, as a file and live."""

import sqlite3

import pytest
from playwright.sync_api import expect

from tests.programs import needs_browser
from tests.running import wait_until
from tests.web import Answer, link, page, prose, redirect

pytestmark = needs_browser

SEED = "http://a.test/"
HOSTILE = "</script><img src=x onerror=alert(1)>{{7*7}} birds"
FATES = {
    "http://h0.test/birds": "and kept",
    "a.test/taxes": "judged irrelevant",
    "http://a.test/birds/twin": "a duplicate of http://h0.test/birds",
    "http://a.test/birds/missing?b=1&a=2": "failed: HTTP 404",
    "http://a.test/birds/soft": "failed: soft 404",
    "http://a.test/birds/loop": "failed: redirect: loop",
    "http://closed.test/birds": "Never asked for: robots.txt",
    "http://a.test/tax": "Dropped",
    "http://a.test/birds/last": "Waiting",
    "http://a.test/unknown": "Never reached",
}


@pytest.fixture
def finished(web, crawl):
    """A crawl of thirty hosts, with every fate of a link."""
    hosts = [f"http://h{n}.test/birds" for n in range(30)]
    web.update({url: page("birds", url, title=f"Birds of {url}") for url in hosts})
    web[hosts[1]] = page("birds", 1, f"<p>{HOSTILE.replace('<', '&lt;')}", title=HOSTILE)
    web[hosts[2]] = page("birds", 2, title="Dürer's birds")
    web[hosts[3]] = f"<title>Roast fowl</title><p>{prose('birds', 3, 8)} {prose('cooking', 3, 130)}"
    links = link("/tax", f"<i>{HOSTILE[:-6]}", "tax"), link("/birds/last", "birds", "birds")
    web[SEED] = page("birds", 0, *(f"<p>{prose('birds', n)}" for n in (40, 41)), *links, title="Birds")
    web["http://a.test/taxes"], web["http://a.test/birds/twin"] = page("tax", 0), web[hosts[0]]
    web["http://a.test/birds/soft"] = "<title>Page not found</title>"
    web["http://a.test/birds/loop"] = redirect("/birds/loop")
    web["http://closed.test/robots.txt"] = Answer("User-agent: *\nDisallow: /")
    seeds = [*list(FATES)[3:7], *hosts, "http://a.test/taxes", "http://a.test/birds/twin", SEED]
    return crawl(seeds=seeds, strategy="paper", max_pages=33, CONCURRENT_REQUESTS=1)


def titles(tab, query):
    tab.fill("#search", query)
    return tab.locator("#rows .title").all_inner_texts()


def look_around(tab):
    """Check what both forms do alike."""
    expect(tab.locator("#status")).to_contain_text("the budget of pages is spent")
    for section, part in (
        ("topic", 'Looking for pages on "birds"'),
        ("failures", "birds/soft"),
        ("sites", "21 other sites"),
    ):
        assert part in tab.inner_text(f"#{section}")
    assert titles(tab, "Durer") == ["Dürer's birds"]
    kept, rejected = titles(tab, "a.test relevant"), titles(tab, "a.test irrelevant")
    assert (len(kept), len(rejected)) == (1, 2)
    for url, fate in FATES.items():
        tab.fill("#search", url)
        expect(tab.locator("#lookup")).to_contain_text(fate)
    assert titles(tab, "onerror") == [HOSTILE]
    tab.click("#rows .title")
    expect(tab.locator("#rows .text")).to_contain_text(f"{prose('birds', 1)}\n\n{HOSTILE}")
    assert tab.locator("img, a:not([href^='http://'], [href^='#'])").count() == 0

    tab.fill("#search", "")
    tab.reload()
    tab.keyboard.press("p")
    tab.keyboard.press("]")
    assert tab.inner_text("#place") == "26–33 of 33"
    expect(tab.locator("#rows .title").first).to_be_focused()
    tab.keyboard.press("ArrowUp")
    expect(tab.locator("#rows .title").last).to_be_focused()
    assert tab.locator("#rows button:not([tabindex='-1'])").count() == 3

    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    expect(tab.locator("#search")).to_be_in_viewport()
    expect(tab.locator("#rows .verdict").first).to_be_visible()
    assert min(button.bounding_box()["height"] for button in tab.locator("#on, #next, #rows .on").all()) >= 44
    tab.set_viewport_size({"width": 1280, "height": 720})


def test_the_file_keeps_marks_and_gives_the_command_that_applies_them(finished, tab, apply, web):
    tab.goto((finished.folder / "report.html").as_uri())
    look_around(tab)
    fetched = len(web.fetched)
    tab.keyboard.press("r")
    cards = []
    for key in "nusu":
        cards.append(tab.inner_text("#card h3"))
        tab.keyboard.press(key)
    assert cards[:2] == cards[2:]
    assert set(cards) == {"Roast fowl", "Birds"}  # the two mixed pages come before thirty clear ones
    if cards[0] != "Roast fowl":
        tab.keyboard.press("s")
    expect(tab.locator("#card h3")).to_have_text("Roast fowl")
    expect(tab.locator("#card mark").first).to_be_visible()
    for key in "ysnu":
        tab.keyboard.press(key)
    titles(tab, "taxes")
    tab.click("#rows .on")
    tab.reload()
    assert tab.inner_text("#marked") == "2 marks"
    apply(tab)
    tab.reload()
    assert {"http://a.test/taxes", "http://h3.test/birds"} <= set(finished.urls)
    assert "now kept" in tab.inner_text("#changed")

    titles(tab, "taxes")
    tab.click("#rows .on[aria-pressed=true]")
    apply(tab)
    tab.reload()
    assert tab.inner_text("#marked") == "1 mark"
    assert "http://a.test/taxes" not in finished.urls
    assert len(web.fetched) == fetched


def test_a_mark_on_the_live_page_rewrites_a_finished_crawls_exports(finished, watch, tab, web):
    server, fetched = watch(finished.folder), len(web.fetched)
    tab.goto(server.address)
    look_around(tab)
    titles(tab, "durer")
    tab.click("#rows .off")
    expect(tab.locator("#changed")).to_contain_text("no longer kept: Dürer's birds")
    assert "http://h2.test/birds" not in finished.urls
    tab.reload()
    titles(tab, "durer")
    tab.click("#rows .off[aria-pressed=true]")
    wait_until(lambda: "http://h2.test/birds" in finished.urls)
    assert len(web.fetched) == fetched

    server.kill()
    tab.click("#rows .off")
    expect(tab.locator("#warning")).to_contain_text("The mark was not stored")
    expect(tab.locator("#rows .off")).to_have_attribute("aria-pressed", "false")


def test_it_follows_a_running_crawl_which_takes_a_mark_and_is_then_killed(web, start, watch, tab):
    urls = web.add_site("a.test", 400)
    run = start(seeds=urls[0], DOWNLOAD_DELAY=0.2, max_pages=400, prune="false")
    wait_until(lambda: len(web.fetched) > 2)
    tab.goto(watch(run.folder).address)
    expect(tab.locator("#status")).to_contain_text("Running")
    expect(tab.locator("#next-links a").first).to_be_visible()
    expect(tab.locator("#place")).not_to_have_text(tab.inner_text("#place"))
    tab.locator("#rows .off").first.click()
    expect(tab.locator("#rows .verdict").first).to_have_text("off topic")
    assert "with the new marks" in run.said
    run.kill()
    expect(tab.locator("#status")).to_contain_text("killed")
    tab.locator("#rows .on").nth(1).click()
    wait_until((run.folder / "pages.json").exists)
    assert (urls[0] in run.urls, len(run.urls) > 1) == (False, True)


def test_a_sure_card_gives_way_to_a_doubtful_page_and_a_doubtful_card_stays(finished, tab):
    def card_after(relevances):
        """Let the crawl offer these pages, as a later state of a running one would."""
        change = (
            "for (const [id, p] of pairs) crawl.withId.get(id).relevance = p; crawl.review = pairs.map(([id]) => id)"
        )
        tab.evaluate(f"(pairs) => {{ {change}; redraw(); }}", list(map(list, relevances.items())))
        return tab.inner_text("#card h3")

    tab.goto((finished.folder / "report.html").as_uri())
    first, second, third = tab.evaluate("crawl.review.slice(0, 3)")
    shown = tab.inner_text("#card h3")
    assert card_after({second: 0.98, first: 0.99}) == shown
    doubtful = card_after({second: 0.7})
    assert doubtful != shown
    assert card_after({third: 0.5, second: 0.7}) == doubtful


def test_twenty_thousand_rows_are_searched_and_sorted_with_few_on_show(web, crawl, command, tab):
    run = crawl(seeds=web.add_site("a.test", 5)[0])
    with sqlite3.connect(run.folder / "state.sqlite") as state:
        copy = "INSERT INTO pages SELECT ?1, 'http://b.test/' || ?1, status, ?1 / 1e5, facts FROM pages WHERE id = 1"
        numbers = [(number,) for number in range(100, 20_095)]
        state.executemany(copy, numbers)
        state.executemany("INSERT INTO contents VALUES (?, 'Owls', '{}', x'')", numbers)
    command("report", run.folder).wait()
    tab.goto((run.folder / "report.html").as_uri())
    assert (tab.locator("#rows tr").count(), tab.inner_text("#place")) == (25, "1–25 of 20000")
    tab.fill("#search", "b.test/19")
    tab.click("button:text('Relevance')")
    assert "b.test/199" in tab.inner_text("#rows tr:first-child")
    tab.click("#next")
    assert tab.inner_text("#place") == "26–50 of 1110"
