"""The page answers a reader's first questions, and nothing moves under them."""

import re
import signal

import pytest
from playwright.sync_api import expect

from focused.output import status
from focused.output.explain import shown_relevance
from tests.programs import needs_browser
from tests.running import wait_until
from tests.web import link, page, prose

pytestmark = needs_browser

URLS = [f"http://h{n}.test/birds" for n in range(12)]
MISSING = [f"http://gone{n}.test/birds" for n in range(30)]
BOX = "Birds | Owls | Eagles | Herons | Finches | Parrots | Swallows | Falcons"
SENTENCE = "The cook keeps a few birds in the yard behind the kitchen."


@pytest.fixture
def run(web, crawl):
    web.update(
        {url: page("birds", url, f"<p>{prose('birds', n, 900)}", title=f"Birds {n}") for n, url in enumerate(URLS)}
    )
    web[URLS[0]] = page("birds", 0, link("/pay", "Dürer's payroll", "tax"), link("/owl", "Tawny owl birds", "birds"))
    web[URLS[1]] = f"<title>Fowl</title><p>{BOX}<p>{SENTENCE}<p>{prose('cooking', 3, 130)}"
    return crawl(seeds=MISSING + URLS, strategy="paper", max_pages=len(URLS), CONCURRENT_REQUESTS=1)


def top_of(element):
    return element.bounding_box()["y"]


@pytest.mark.parametrize("form", ["file", "live"])
def test_the_page_holds_the_answers_and_keeps_the_readers_place(form, run, watch, tab):
    tab.goto((run.folder / "report.html").as_uri() if form == "file" else watch(run.folder).address)
    for size in ({"width": 390, "height": 660}, {"width": 1280, "height": 720}):
        tab.set_viewport_size(size)
        for part in (
            "Crawl for",
            "Looking for pages",
            "budget of pages is spent",
            "12 of 12",
            "Pages a minute",
            "Ended",
        ):
            expect(tab.locator("header").get_by_text(part)).to_be_in_viewport(ratio=1)
    assert not re.search(r"`|\b1 (?:links|pages|marks)", tab.inner_text("body"))

    expect(tab.locator("#card h3")).to_have_text("Fowl")
    expect(tab.locator("#card")).to_contain_text(SENTENCE)
    expect(tab.locator("#card")).not_to_contain_text("Herons |")
    tab.click("#card-text summary")
    expect(tab.locator("#card-text .text")).to_contain_text(BOX)

    for name, state in (("durer", "dropped"), ("tawny", "waiting"), ("gone7.", "failed: HTTP 404")):
        tab.fill("#search", name)
        expect(tab.locator("#link-rows td:last-child")).to_have_text([state])
    tab.fill("#search", "http://h0.test/owl")
    expect(tab.locator("#lookup")).to_contain_text("Waiting")
    tab.click("[data-show=failures]")
    expect(tab.locator("#link-rows tr")).to_have_count(25)
    tab.click("#more-links")
    expect(tab.locator("#link-rows tr")).to_have_count(len(MISSING))

    tab.select_option("#verdict", "")
    expect(tab.locator("#rows tr[data-id]")).to_have_count(len(URLS))
    in_order = tab.locator("#rows [data-id] small").all_inner_texts()  # pages are read side by side, so it varies
    url = URLS[4]
    row = tab.locator("#rows tr[data-id]", has_text=url)
    row.locator(".title").click()
    expect(tab.locator("#rows .told")).to_contain_text("and kept")
    expect(tab.locator("#rows .text")).not_to_be_empty()  # it comes by a request of its own
    tab.locator("#rows .text").evaluate("(text) => text.scrollTop = 100")
    tab.locator("#topic details").evaluate("(details) => details.open = true")
    row.locator(".off").hover()
    top = top_of(row)
    row.locator(".off").click()
    later = "changed its mark" if form == "file" else "not kept, as you marked it"
    expect(tab.locator("#rows .told")).to_contain_text(later)
    expect(tab.locator("#changed")).not_to_contain_text("Applying")
    assert top_of(row) == pytest.approx(top, abs=1)
    assert tab.locator("#rows .text").evaluate("(text) => text.scrollTop") == 100
    assert tab.locator("#topic details").evaluate("(details) => details.open")

    tab.fill("#search", URLS[1])
    expect(tab.locator("#lookup")).to_contain_text("judged")
    tab.click("#rows .on")
    expect(tab.locator("#lookup")).to_contain_text("changed its mark" if form == "file" else "kept, as you marked it")
    expect(tab.locator("#changed")).not_to_contain_text("Applying")  # or verdicts may turn before the reload below
    tab.click("[data-show=marked]")
    expect(tab.locator("#rows [data-id] small")).to_have_text(sorted([URLS[1], url], key=in_order.index))
    if form == "live":
        tab.click("[data-show=changed]")
        assert url in tab.locator("#rows [data-id] small").all_inner_texts()  # by the earlier of the two marks
    else:
        tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
        for name in ("command", "watch"):
            tab.click(f"[data-copy={name}]")
            expect(tab.locator(f"[data-copy={name}]")).to_have_text("Copied")
            assert tab.evaluate("navigator.clipboard.readText()") == tab.inner_text(f"#{name}")

    tab.select_option("#verdict", "kept")
    tab.fill("#search", "birds 1")
    tab.click("[data-column=relevance]")
    titles = tab.locator("#rows .title").all_inner_texts()
    tab.click("nav >> text=Overview")
    for leave in (tab.reload, lambda: (tab.goto("about:blank"), tab.go_back())):
        leave()
        expect(tab.locator("#search")).to_have_value("birds 1")
        expect(tab.locator("[aria-sort=descending]")).to_have_text("Relevance")
        assert (tab.input_value("#verdict"), tab.locator("#rows .title").all_inner_texts()) == ("kept", titles)


def quick_to_doubt():
    status.SILENT_SECONDS = 2.5


def test_it_waits_for_a_crawl_and_tells_when_that_is_suspended_or_replaced(web, command, start, crawl, tab, tmp_path):
    server = command("watch", tmp_path / "job", "--no-browser", prepare=quick_to_doubt)
    wait_until(lambda: "Waiting for a crawl" in server.said)
    run = start(seeds=web.add_site("a.test", 400)[0], DOWNLOAD_DELAY=0.2, max_pages=400, prune="false")
    wait_until(lambda: server.printed and len(web.fetched) > 3)
    tab.goto(server.printed.strip())
    expect(tab.locator("#status.running")).to_be_visible()
    expect(tab.locator(".figures div", has_text="Time left")).to_contain_text(re.compile(r"\d+ (?:s|min)"))
    run.signal(signal.SIGSTOP)
    expect(tab.locator("#status.silent")).to_contain_text("suspended")
    run.signal(signal.SIGCONT)
    expect(tab.locator("#status.running")).to_be_visible()
    run.kill()
    report = tab.context.new_page()
    report.goto((run.folder / "report.html").as_uri())
    expect(report.locator("#status:not(.running)")).to_contain_text("was running when this was written")
    report.close()

    urls = web.add_site("b.test", 3, "cooking")
    new = crawl(topic="cooking", seeds=urls[0], JOBDIR=tmp_path / "new").folder
    run.folder.rename(tmp_path / "old")
    new.rename(run.folder)
    expect(tab.locator("h1")).to_contain_text("cooking")
    assert sorted(tab.locator("#rows small").all_inner_texts()) == urls
    assert "Links waiting" not in tab.inner_text("header")

    server.kill()
    button = tab.locator("#rows .off").last
    button.click()
    expect(tab.locator("#warning")).to_contain_text("The mark was not stored")
    expect(tab.locator("#warning")).to_be_in_viewport(ratio=1)
    assert abs(top_of(tab.locator("#warning")) - top_of(button)) < 120


def test_a_page_that_was_not_kept_never_shows_the_relevance_that_would_keep_it():
    assert [f"{shown_relevance(value):.2f}" for value in (0.4, 0.496, 0.4999, 0.5)] == ["0.40", "0.49", "0.49", "0.50"]
