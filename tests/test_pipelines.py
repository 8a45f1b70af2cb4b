"""One set of rows: feeds, pipelines and the folder's files agree, and nothing gets past the pipelines."""

import base64
import datetime
import gzip
import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial

import pytest
import yaml
from scrapy.exceptions import DropItem
from warcio.archiveiterator import ArchiveIterator

from focused.crawler import export_buffer, verdicts
from focused.crawler.export_buffer import Delay
from focused.runtime import periodic_tasks, row_sender
from tests.programs import needs_redis
from tests.running import environment, read_csv, read_lines, wait_until
from tests.web import link, page, prose, redirect

SLOGAN = "Everything under the sun is delivered to your door by Tuesday."
OFF_TOPIC = "http://a.test/tax"


class Scrub:
    """Blanks e-mail addresses, drops what is confidential, and adds two fields."""

    def process_item(self, item):
        if "confidential" in item["text"]:
            raise DropItem("confidential")
        text = re.sub(r"\S+@\S+", "[address]", item["text"])
        return item | {"text": text, "words": len(text.split()), "seen": datetime.date(2020, 1, 2)}


class Broken:
    def process_item(self, item):
        if item["url"].endswith("/3"):
            raise ZeroDivisionError
        return item


class Unclosed:
    def open_spider(self):
        self.file = open("urls.txt", "w")  # noqa: SIM115

    def process_item(self, item):
        print(item["url"], file=self.file)
        return item


def pipelines(**places):
    return json.dumps({f"{__name__}.{name}": place for name, place in places.items()})


def hasten():
    export_buffer.CLEAR_DELAY, export_buffer.CLOSE_CALL_DELAY = Delay(3, 0.3), Delay(8, 0.6)
    export_buffer.PAGES_AT_ONCE = 2
    verdicts.OPEN_EXAMPLES, verdicts.FINALISED_AT_ONCE = 10, 5
    row_sender.LOOK_SECONDS = periodic_tasks.LOOK_SECONDS = periodic_tasks.WRITE_SECONDS = 0.1


@pytest.fixture
def urls(web):
    """The second page has an address and the third is confidential. A copy and a page on tax have the address too."""
    urls = web.add_site("a.test", 14)
    web[urls[1]] += f"<p>{prose('birds', 'mail', 30)} Write to ann@secret.test about birds.</p>"
    web[urls[2]] = page("birds", 2, f"<p>{prose('birds', 'c', 30)} This is confidential.</p>", title="Hushed birds")
    web[urls[3]] += "".join(link(url, "birds", "birds") for url in ("/birds/copy", *urls[9:13]))
    web["http://a.test/birds/copy"] = web[urls[1]]
    web[OFF_TOPIC] = page("tax", 0, f"<p>{prose('tax', 1, 30)} Write to ann@secret.test about tax.</p>")
    return urls


def all_results(folder):
    """Return the text of every file but the state, unpacked."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("state.sqlite")]
    texts = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files]
    packed = re.search(r'id="details" type="text/plain">([^<]*)', (folder / "report.html").read_text())[1]
    return b"\n".join([*texts, gzip.decompress(base64.b64decode(packed))]).decode(errors="replace")


def assert_nothing_leaks(folder):
    assert not re.findall("ann@secret|is confidential|hushed", all_results(folder), re.IGNORECASE)


def by_url(items):
    return sorted(items, key=lambda item: item["url"])


def test_every_result_holds_what_the_pipelines_leave(web, urls, crawl, command, tmp_path):
    run = crawl("-O", "feed.jsonl", seeds=[urls[0], OFF_TOPIC], ITEM_PIPELINES=pipelines(Scrub=2000))
    assert sorted(run.urls) == sorted(set(urls) - {urls[2]})
    assert by_url(read_lines(tmp_path / "feed.jsonl")) == by_url(run.items)
    assert "1 dropped by an item pipeline" in run.said
    edited = next(item for item in run.items if item["url"] == urls[1])
    assert ("Write to [address] about" in edited["text"], edited["seen"]) == (True, "2020-01-02")
    assert [int(row["words"]) for row in read_csv(run.folder / "pages.csv")] == [item["words"] for item in run.items]
    fronts = [yaml.safe_load(path.read_text().split("---\n")[1]) for path in sorted(run.folder.glob("markdown/*"))]
    assert [front["words"] for front in fronts] == [item["words"] for item in run.items]
    with (run.folder / "pages.warc.gz").open("rb") as file:
        records = {
            record.rec_headers["WARC-Target-URI"]: record.content_stream().read().decode()
            for record in ArchiveIterator(file)
            if record.rec_type in ("response", "conversion")
        }
    assert records == {url: web[url] for url in run.urls} | {urls[1]: edited["text"]}
    assert_nothing_leaks(run.folder)
    command("report", run.folder).wait()
    assert_nothing_leaks(run.folder)


def test_neither_a_mark_nor_a_resume_brings_a_page_out_past_the_pipelines(web, urls, start, crawl, command, tmp_path):
    given = {"ITEM_PIPELINES": pipelines(Scrub=300)}
    run = crawl(seeds=[urls[0], OFF_TOPIC], max_pages=10, **given)
    (tmp_path / "marks.csv").write_text("url,relevant\n" + "".join(f"{url},true\n" for url in (OFF_TOPIC, *urls[1:3])))
    assert "1 pages are exported when you resume with" in command("mark", run.folder, "marks.csv").wait().said
    before = run.items
    assert (OFF_TOPIC in run.urls, urls[1] in run.urls) == (False, True)
    assert_nothing_leaks(run.folder)

    assert crawl("-O", "feed.jsonl").items == read_lines(tmp_path / "feed.jsonl") == before
    assert f"{__name__}.Scrub: give it again" in start(max_pages=30).error
    assert OFF_TOPIC in crawl(max_pages=30, **given).urls
    assert_nothing_leaks(run.folder)

    assert urls[2] in crawl(ITEM_PIPELINES=pipelines(Scrub=None)).urls
    assert "ann@secret" in all_results(run.folder)
    assert crawl(**given).items[0]["words"]
    assert_nothing_leaks(run.folder)


def write_often():
    periodic_tasks.LOOK_SECONDS = periodic_tasks.WRITE_SECONDS = 0.1
    export_buffer.CLEAR_DELAY = export_buffer.CLOSE_CALL_DELAY = Delay(100, 100)


def test_the_files_of_a_running_or_killed_crawl_are_not_ahead_of_the_pipelines(web, urls, start, command):
    run = start(seeds=urls[:3], DOWNLOAD_DELAY=0.4, ITEM_PIPELINES=pipelines(Scrub=300), prepare=write_often)
    wait_until(lambda: len(web.fetched) > 5 and (run.folder / "pages.warc.gz").exists())
    run.kill()
    command("report", run.folder).wait()
    assert urls[1] in all_results(run.folder)
    assert_nothing_leaks(run.folder)


def test_a_pipeline_that_only_looks_costs_no_result_and_one_that_fails_is_reported(web, urls, crawl):
    run = crawl(seeds=[urls[0], OFF_TOPIC], ITEM_PIPELINES=pipelines(Broken=300), max_pages=4, LOG_FILE="log")
    assert "about tax" in gzip.decompress((run.folder / "pages.warc.gz").read_bytes()).decode()
    run = crawl(ITEM_PIPELINES=pipelines(Broken=300), max_pages=30, LOG_FILE="log")
    assert urls[3] not in run.urls
    assert "An item pipeline failed on 1 page;" in run.said
    assert urls[3] in crawl(ITEM_PIPELINES=pipelines(Broken=None)).urls


def test_a_row_that_has_been_sent_does_not_change_as_the_crawl_learns(web, crawl, tmp_path):
    def with_slogan(body, visit):
        """The first page has it long before it is known to be boilerplate."""
        return body + f"<p>{SLOGAN}</p>" * (visit.url == urls[0] or len(web.fetched) > 30)

    urls = web.add_site("a.test", 60)
    for number, url in enumerate(urls):  # some are close calls
        web[url] = partial(with_slogan, web[url] + f"<p>{prose('tax', url, 40 * (number % 8))}</p>")
    first = crawl("-O", "first.jsonl", seeds=urls[0], keep="all", prune="false", max_pages=40, prepare=hasten).items
    assert by_url(read_lines(tmp_path / "first.jsonl")) == by_url(first)
    run = crawl("-O", "second.jsonl", max_pages=60, prepare=hasten)
    assert by_url(read_lines(tmp_path / "second.jsonl")) == by_url(run.items)
    assert (run.items[:40], len(run.items)) == (first, 60)
    has_slogan = [SLOGAN in item["text"] for item in run.items]
    assert (has_slogan[0], has_slogan[-1]) == (True, False)
    assert [SLOGAN in path.read_text() for path in sorted(run.folder.glob("markdown/*"))] == has_slogan


class Telling:
    def process_item(self, item):
        print(item["url"], flush=True)
        return item


def test_a_row_is_sent_while_no_further_page_comes(web, start):
    urls, go_on = web.add_site("a.test", 2), threading.Event()
    web[urls[1]] = partial(lambda body, visit: go_on.wait(100) and body, web[urls[1]])
    run = start(seeds=urls[0], ITEM_PIPELINES=pipelines(Telling=1), prepare=hasten)
    wait_until(lambda: run.printed)
    go_on.set()
    assert run.wait().printed.split() == urls


def test_the_files_follow_rows_and_marks_while_no_further_page_comes(web, start, command, tmp_path):
    def in_files():
        with suppress(OSError, ValueError):  # not there yet, or being written
            return run.urls, [row["url"] for row in read_csv(run.folder / "pages.csv")]

    urls, go_on = web.add_site("a.test", 2), threading.Event()
    web[urls[1]] = partial(lambda body, visit: go_on.wait(100) and body, web[urls[1]])
    run = start(seeds=urls[0], prepare=hasten, DOWNLOAD_TIMEOUT=100)
    wait_until(lambda: in_files() == (urls[:1], urls[:1]))
    (tmp_path / "marks.csv").write_text(f"url,relevant\n{urls[0]},false\n")
    command("mark", run.folder, "marks.csv").wait()
    wait_until(lambda: in_files() == ([], []))
    assert run.is_running
    go_on.set()


@needs_redis
def test_the_list_in_redis_the_workers_shares_and_gather_agree(urls, start, command, redis, tmp_path):
    given = {"seeds": [urls[0], OFF_TOPIC], "REDIS_URL": redis.url, "ITEM_PIPELINES": pipelines(Scrub=300)}
    workers = [start(**given, JOBDIR=tmp_path / name, DOWNLOAD_DELAY=0.2, prepare=hasten) for name in "ab"]
    shares = [item for worker in workers for item in worker.wait().items]
    whole = command(
        "gather", "-s", f"REDIS_URL={redis.url}", "-a", "topic=birds", "all", folder=tmp_path / "all"
    ).wait()
    listed = [json.loads(item) for item in redis.client.lrange("focused:items", 0, -1)]
    assert by_url(listed) == by_url(shares) == by_url(whole.items)
    assert sorted(whole.urls) == sorted(set(urls) - {urls[2]})
    assert_nothing_leaks(whole.folder)


def test_a_marked_page_joins_those_that_max_relevant_allows(web, urls, crawl, command, tmp_path):
    run = crawl(seeds=[OFF_TOPIC, urls[0]], max_relevant=5, CONCURRENT_REQUESTS=1)
    before, visits = run.urls, len(web.visits)
    strays = "".join(f"http://elsewhere.test/{number},false\n" for number in range(5))
    (tmp_path / "marks.csv").write_text(f"url,relevant\n{OFF_TOPIC},true\n{strays}")
    said = command("mark", run.folder, "marks.csv").wait().said
    assert "5 of 6 marks are on URLs that this crawl does not have, such as http://elsewhere.test/0, " in said
    assert (run.urls, len(before), len(web.visits)) == ([OFF_TOPIC, *before], 5, visits)
    assert "not a crawl's folder" in command("mark", "renamed", "marks.csv").error
    assert not (tmp_path / "renamed").exists()


def test_files_that_could_not_be_rewritten_are_mended_by_the_next_command(urls, crawl, command, tmp_path):
    run = crawl(seeds=urls[0], max_pages=5)
    (tmp_path / "marks.csv").write_text(f"url,relevant\n{urls[0]},false\n")
    (run.folder / "pages.csv").unlink()
    (run.folder / "pages.csv").mkdir()
    assert "pages.csv" in command("mark", run.folder, "marks.csv").error
    (run.folder / "pages.csv").rmdir()
    command("report", run.folder).wait()
    assert urls[0] not in run.urls
    assert [row["url"] for row in read_csv(run.folder / "pages.csv")] == run.urls


def test_a_file_that_a_pipeline_never_closes_is_flushed_as_in_any_scrapy_project(web, tmp_path):
    url = web.add_site("a.test", 1)[0]
    words = ["crawl", "birds", "--seeds", url, "-s", f"ITEM_PIPELINES={pipelines(Unclosed=1)}"]
    subprocess.run([sys.executable, "-m", "focused", *words], cwd=tmp_path, env=environment(web.url), check=True)
    assert (tmp_path / "urls.txt").read_text().split() == [url]


def test_deleted_markdown_files_are_made_again(web, crawl):
    run = crawl(seeds=web.add_site("a.test", 30)[0], prepare=hasten)
    files = {path: path.read_text() for path in sorted(run.folder.glob("markdown/*"))}
    for path in list(files)[::20]:
        path.unlink()
    crawl(prepare=hasten)
    assert {path: path.read_text() for path in run.folder.glob("markdown/*")} == files


def test_front_matter_is_text_and_opt_outs_are_in_it_and_in_the_archive(web, crawl):
    title = "![a](http://i.test/a.png) `birds` *x* <b>"
    web["http://a.test/"] = page("birds", 0, title=title, head="<meta name=robots content=noai>")
    run = crawl(seeds="http://a.test/", keep="all")
    front = next(run.folder.glob("markdown/*")).read_text().split("---\n")[1]
    assert not re.search(r"!\[|\]\(|[`*<]", front)
    assert (yaml.safe_load(front)["title"], yaml.safe_load(front)["opt_outs"]) == (title, ["noai"])
    assert b"Focused-Opt-Outs: noai\r\n" in gzip.decompress((run.folder / "pages.warc.gz").read_bytes())


def test_the_archive_holds_no_session_id(web, crawl):
    session = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
    links = [link(url, "birds", "birds") for url in (f"/birds/a;jsessionid={session}", f"/old?PHPSESSID={session}")]
    web["http://a.test/?*"] = page("birds", 0, *links, f"<form><input type=hidden name=s value={session}></form>")
    web["http://a.test/old*"] = redirect(f"/birds/b?id=7&sid={session}")
    web["http://a.test/birds/*"] = lambda visit: page("birds", visit.url[:21])
    run = crawl(seeds=f"http://a.test/?session_id={session}")
    assert len(run.items) == 3
    assert session not in all_results(run.folder)
    with (run.folder / "pages.warc.gz").open("rb") as file:
        targets = {record.rec_headers["WARC-Target-URI"] for record in ArchiveIterator(file, check_digests="raise")}
    assert targets >= set(run.urls)
