"""Marks in a real browser: none is lost, none lands on a page unseen, and the last one made wins."""

import json
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from focused.output.report import write_report
from focused.output.snapshot import StoredSnapshot
from focused.store.mark_log import mark_times
from tests.programs import needs_browser
from tests.running import read_csv, wait_until
from tests.web import page

pytestmark = needs_browser

URLS = [f"http://h{n}.test/birds" for n in range(30)]


@pytest.fixture
def run(web, crawl):
    web.update({url: page("birds", url, title=f"Birds of {url}") for url in URLS})
    return crawl(seeds=URLS, max_pages=len(URLS), CONCURRENT_REQUESTS=1)


@pytest.fixture(params=["file", "live"])
def address(request, run, watch):
    return report_of(run.folder) if request.param == "file" else watch(run.folder).address


def report_of(folder):
    return (folder / "report.html").as_uri()


def button(tab, url, name):
    return tab.locator("#rows tr", has=tab.get_by_text(url, exact=True)).locator(f".{name}")


def press(tab, url, name):
    tab.fill("#search", url)
    button(tab, url, name).click()


def marked(tab):
    """Return the marks on the listed pages, when those under way have been stored."""
    expect(tab.locator("#changed")).not_to_contain_text("Applying")
    return dict(tab.evaluate("[...crawl.marks].map(([id, mark]) => [crawl.withId.get(id).url, mark])"))


def read_card(tab):
    """Return the card's URL, when an answer would count: a card that has changed by itself takes none at once."""
    tab.evaluate("new Promise((done) => setTimeout(done, review.replacedAt + READING_TIME + 10 - performance.now()))")
    return tab.get_attribute("#card a", "href")


def saved(path):
    return {row["url"]: row["relevant"] for row in read_csv(path)}


def test_each_crawl_and_each_save_has_a_file_name_of_its_own(run, crawl, tab, save, tmp_path):
    other = crawl(seeds=URLS[1:3], JOBDIR=tmp_path / "other")
    for folder, url in ((run.folder, URLS[1]), (other.folder, URLS[2])):
        tab.goto(report_of(folder))
        press(tab, url, "off")
        announced = tab.inner_text("#command")
        _, where, name = save(tab)
        assert (where, saved(tmp_path / name)) == (str(folder), {url: "false"})
        assert announced.endswith(name)
        tab.reload()
        assert tab.inner_text("#command") == announced
        assert saved(tmp_path / save(tab)[2]) == {url: "false"}


def test_marks_outlast_their_rows_and_the_folders_name(run, web, tab, apply, tmp_path, monkeypatch):
    early = [item["url"] for item in run.items[:10]]
    tab.goto(report_of(run.folder))
    for url in early:
        press(tab, url, "off")
    run.folder = run.folder.rename(tmp_path / 'it\'s  $(touch x) `y` \\ "50%" #1 é')
    monkeypatch.setattr("focused.output.summary.OFFERED", 1)  # those for review are listed too
    with StoredSnapshot.of_folder(run.folder) as snapshot:
        write_report(run.folder, snapshot, listed=5)
    tab.goto(report_of(run.folder))
    assert (len(marked(tab)) <= 1, tab.inner_text("#marked")) == (True, "10 marks")
    fetched = len(web.fetched)
    apply(tab)
    assert not set(early) & set(run.urls)
    assert len(web.fetched) == fetched
    tab.reload()
    assert (tab.inner_text("#save"), marked(tab)) == ("Save 0 marks", dict.fromkeys(early, False))


def test_marks_that_an_earlier_release_left_in_the_browser_are_kept(run, tab):
    with StoredSnapshot.of_folder(run.folder) as snapshot:
        first = next(snapshot.record.pages())
    tab.goto(report_of(run.folder))
    old = json.dumps({"marks": {first.id: [False, None]}, "saves": 0, "isSaved": False})
    tab.evaluate("([name, old]) => localStorage.setItem(name, old)", [f"focused {run.folder} {first.fetched_at}", old])
    tab.reload()
    assert marked(tab) == {first.url: False}
    press(tab, first.url, "off")
    tab.reload()
    assert marked(tab) == {}


def test_keys_and_clicks_act_once_on_what_is_in_view(address, tab):
    tab.goto(address)
    tab.select_option("#verdict", "kept")
    tab.locator("#rows .title").first.focus()
    tab.keyboard.press("ArrowDown")
    url = tab.inner_text("#rows tr:focus-within small")
    for _ in range(2):
        tab.keyboard.press("n")
        assert marked(tab) == {url: False}
    if address.startswith("http"):  # the row has left, and the arrows go on from its place
        expect(button(tab, url, "off")).to_have_count(0)
        tab.keyboard.press("n")
        tab.keyboard.press("u")
        expect(button(tab, url, "off")).to_have_count(1)
        assert marked(tab) == {}
        button(tab, url, "off").click()
        expect(button(tab, url, "off")).to_have_count(0)
        tab.keyboard.press("ArrowDown")
        expect(tab.locator("#rows .title").nth(1)).to_be_focused()
        tab.click("#undo")
    else:
        tab.keyboard.press("u")
    assert marked(tab) == {}

    tab.select_option("#verdict", "")
    tab.locator("#rows .title").last.focus()
    tab.evaluate("scrollTo(0, 0)")
    expected = {read_card(tab): True}
    tab.keyboard.press("y")
    assert marked(tab) == expected

    expected[read_card(tab)] = True
    tab.dblclick("#on")
    assert marked(tab) == expected

    expected[read_card(tab)] = True
    for _ in range(3):
        tab.keyboard.down("Enter")
    tab.keyboard.up("Enter")
    assert marked(tab) == expected

    url = next(url for url in URLS if url not in expected)
    tab.fill("#search", url)
    button(tab, url, "on").dblclick()
    assert marked(tab) == expected | {url: True}

    tab.fill("#search", "")
    tab.locator("#pages .keys").click()
    for _ in range(2):  # from far below, and then with only the title out of view
        tab.keyboard.press("y")
        expect(tab.locator("#card h3")).to_be_in_viewport()
        assert marked(tab) == expected | {url: True}
        tab.locator("#card h3").evaluate("(title) => scrollBy(0, title.getBoundingClientRect().top)")


def test_keys_act_on_the_highlighted_row_and_from_within_its_text(run, tab):
    tab.goto(report_of(run.folder))
    rows = tab.locator("#rows tr[data-id]")
    first, second, last = (rows.nth(n).locator("small").inner_text() for n in (0, 1, 24))
    rows.first.locator("small").click()
    tab.keyboard.press("n")
    rows.last.locator(".title").click()
    tab.locator("#rows .text").click()
    expect(rows.first).not_to_be_in_viewport()
    tab.keyboard.press("u")
    assert marked(tab) == {first: False}
    tab.keyboard.press("y")
    assert marked(tab) == {first: False, last: True}

    rows.nth(1).locator(".title").focus()
    for key in ("y", "ArrowUp", "u"):  # the row's own mark, though it is not the latest
        tab.keyboard.press(key)
    assert marked(tab) == {second: True, last: True}
    tab.keyboard.press("u")  # the latest, which is in view
    assert marked(tab) == {last: True}

    tab.reload()
    rows.last.locator(".title").focus()
    tab.keyboard.press("u")
    assert marked(tab) == {}


def test_a_mark_or_an_undo_that_was_not_stored_can_be_made_again(run, watch, tab):
    def press_while_cut_off(keys):
        held = []
        tab.route("**/mark?*", lambda route: held.append(route))
        for key in keys:
            tab.keyboard.press(key)
        for _ in keys:
            while not held:
                tab.wait_for_timeout(10)
            held.pop().abort("connectionrefused")
        expect(tab.locator("#warning")).to_contain_text("The mark was not stored")
        tab.unroute("**/mark?*")

    tab.goto(watch(run.folder).address)
    tab.keyboard.press("r")
    url = tab.get_attribute("#card a", "href")
    press_while_cut_off("nn")
    assert (marked(tab), read_card(tab)) == ({}, url)
    tab.keyboard.press("n")
    assert marked(tab) == {url: False}

    press_while_cut_off("u")
    assert marked(tab) == {url: False}
    tab.keyboard.press("u")
    assert marked(tab) == {}
    assert url in run.urls

    tab.keyboard.press("p")
    press_while_cut_off("ny")
    assert marked(tab) == {}


def test_an_undo_leaves_a_mark_that_another_tab_has_changed(address, new_tab):
    tab, other = new_tab(), new_tab()
    for each in (tab, other):
        each.goto(address)
    press(tab, URLS[1], "on")
    press(tab, URLS[2], "on")
    expect(other.locator("#marked")).to_have_text("2 marks")
    press(other, URLS[2], "off")
    assert marked(other) == {URLS[1]: True, URLS[2]: False}
    tab.click("#undo")
    expect(tab.locator("#changed")).to_contain_text("Nothing was undone")
    tab.click("#undo")
    expect(other.locator("#marked")).to_have_text("1 mark")
    tab.reload()
    assert marked(tab) == {URLS[2]: False}


def test_an_applied_mark_is_taken_back_without_a_reload(run, tab, apply):
    tab.goto(report_of(run.folder))
    press(tab, URLS[1], "off")
    press(tab, URLS[2], "off")
    apply(tab)
    assert not set(URLS[1:3]) & set(run.urls)
    tab.keyboard.press("u")
    press(tab, URLS[1], "off")
    apply(tab)
    assert set(URLS[1:3]) <= set(run.urls)
    tab.reload()
    assert (tab.inner_text("#save"), marked(tab)) == ("Save 0 marks", {})


def test_the_later_of_a_mark_in_the_file_and_one_on_the_live_page_wins(run, watch, new_tab, save, tmp_path):
    tab, live = new_tab(), new_tab()
    tab.goto(report_of(run.folder))
    live.goto(watch(run.folder).address)
    press(tab, URLS[1], "on")
    for url in URLS[1:3]:
        press(live, url, "off")
    wait_until(lambda: len(mark_times(run.folder)) == 2)
    press(tab, URLS[2], "on")
    assert marked(live) == dict.fromkeys(URLS[1:3], False)
    tab.reload()
    assert marked(tab) == {URLS[1]: False, URLS[2]: True}
    assert saved(tmp_path / save(tab)[2]) == {URLS[2]: "true"}


def test_a_saved_file_does_not_overrule_a_mark_made_after_it(run, tab, apply, command, tmp_path):
    tab.goto(report_of(run.folder))
    press(tab, URLS[1], "off")
    apply(tab)
    (tmp_path / "later.csv").write_text(f"url,relevant\n{URLS[1]},true")
    command("mark", run.folder, "later.csv").wait()
    press(tab, URLS[2], "off")
    assert "1 of the marks" in apply(tab).said
    assert (URLS[1] in run.urls, URLS[2] in run.urls) == (True, False)
    tab.reload()
    assert (tab.inner_text("#save"), marked(tab)) == ("Save 0 marks", {URLS[1]: True, URLS[2]: False})


def test_the_live_page_says_that_the_files_are_behind_until_it_has_rewritten_them(run, watch, tab):
    tab.goto(watch(run.folder).address)
    table = run.folder / "pages.csv"
    table.unlink()
    table.mkdir()
    press(tab, URLS[1], "off")
    for _ in range(2):
        expect(tab.locator("#warning")).to_contain_text("The files do not hold what this page shows")
        expect(tab.locator("#changed")).to_have_text("The result files do not hold the latest marks yet.")
        tab.reload()
    table.rmdir()
    expect(tab.locator("#changed")).to_contain_text("no longer kept")
    expect(tab.locator("#warning")).to_be_hidden()
    assert [row["url"] for row in read_csv(table)] == run.urls
    assert URLS[1] not in run.urls
    assert tab.locator(".figures dd").nth(1).inner_text() == str(len(run.urls))


@pytest.mark.parametrize(
    ("location", "line"),
    [
        ("file:///C:/My%20crawls/b&w/report.html", 'focused watch "C:\\My crawls\\b&w"'),
        ("file:///C:/it's/$(x)/report.html", "focused watch 'C:\\it''s\\$(x)'"),
        ("file://server/share/birds/report.html", 'focused watch "\\\\server\\share\\birds"'),
        ("file:///crawls/%FF/report.html", "focused watch FOLDER"),
        ("https://a.test/birds/report.html", "focused watch FOLDER"),
    ],
)
def test_the_command_suits_the_place_that_the_report_was_opened_from(tab, location, line):
    script = (files("focused.output") / "templates/shell.js").read_text()
    assert (
        tab.evaluate(f"(url) => {{ const location = new URL(url); {script}; return commandLine('watch'); }}", location)
        == line
    )
