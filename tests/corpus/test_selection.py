"""Which row stands, among the downloads of a URL and among like texts."""

import shutil

import pytest
from scrapy.exceptions import DropItem

import focused
from tests.corpus.test_export import write_rows
from tests.running import read_lines
from tests.web import Answer, page, prose

URL = "http://a.test/owl"
EARLIER, LATER = "2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"


@pytest.fixture
def export(tmp_path):
    """Return the rows of an export, and what it has left out."""

    def export(*inputs, **options):
        removed = focused.export(inputs, tmp_path / "out.jsonl", **options).removed
        return read_lines(tmp_path / "out.jsonl"), removed

    return export


class Dropping:
    def process_item(self, item):
        if item["url"].endswith("dropped"):
            raise DropItem
        return item | {"id": "mine"}


def test_a_page_that_the_latest_crawl_left_out_does_not_come_back(web, crawl, command, export, tmp_path):
    urls = {name: f"http://a.test/{name}" for name in "kept kept2 marked noindex gone dropped noai".split()}
    web.update({url: page("birds", url) for url in urls.values()})
    old = crawl(seeds=list(web)).folder
    for name in ("noindex", "noai"):
        web[urls[name]] = page("birds", urls[name], head=f"<meta name=robots content={name}>")
    web[urls["gone"]] = Answer(status=404)
    (tmp_path / "marks.csv").write_text("".join(f"{url},{name != 'marked'}\n" for name, url in urls.items()))
    given = {"feedback": "marks.csv", "opted_out": "drop", "ITEM_PIPELINES": f'{{"{__name__}.Dropping": 1}}'}
    new = crawl(seeds=list(web), JOBDIR=tmp_path / "new", **given).folder
    causes = dict.fromkeys(["off topic", "noindex", "gone", "dropped by a pipeline", "opted out"], 1)
    for inputs in ((old, new), (new, old), (old / "pages.jsonl", new)):
        rows, removed = export(*inputs)
        assert sorted(row["url"] for row in rows) == [urls["kept"], urls["kept2"]]
        assert removed == causes | {"same URL": 2}

    copy = shutil.copytree(old, tmp_path / "copy")  # the same downloads, so their times do not decide
    command("mark", copy, "marks.csv").wait()
    for inputs in ((old, copy), (copy, old), (old / "pages.jsonl", copy)):
        assert set(urls.values()) - {row["url"] for row in export(*inputs)[0]} == {urls["marked"]}


def test_a_verdict_holds_only_for_its_topic(web, crawl, export, tmp_path):
    web.update({URL: page("birds", 1), "http://a.test/tax": page("tax", 1)})
    runs = [crawl(seeds=list(web), topic=topic, JOBDIR=tmp_path / topic) for topic in ("birds", "accounting")]
    assert [run.urls for run in runs] == [[url] for url in web]
    assert [row["url"] for row in export(*(run.folder for run in runs))[0]] == list(web)


def test_a_crawl_in_another_language_takes_no_page_away(web, crawl, export, tmp_path):
    web[URL] = "<html lang=en>" + page("birds", 1)
    english, german = (crawl(seeds=URL, languages=code, JOBDIR=tmp_path / code) for code in ("en", "de"))
    assert german.urls == []
    assert [row["url"] for row in export(english.folder, german.folder)[0]] == [URL]


@pytest.mark.parametrize(
    ("cut", "later"), [({"min_relevance": 0.8}, {"relevance": 0.6}), ({"min_words": 9}, {"text": "Owls hoot."})]
)
def test_a_cut_does_not_bring_back_an_earlier_version(export, tmp_path, cut, later):
    row = {"url": URL, "text": prose("birds", 1), "fetched_at": EARLIER}
    assert export(write_rows(tmp_path / "in.jsonl", row, row | later | {"fetched_at": LATER}), **cut)[0] == []


def test_spellings_of_one_url_are_one_page(export, tmp_path):
    old = {"url": f"{URL}_(bird)", "text": prose("birds", 1), "fetched_at": EARLIER}
    new = {"url": f"{URL}_%28bird%29?utm_source=x", "text": prose("birds", 2), "fetched_at": LATER}
    rows, removed = export(write_rows(tmp_path / "in.jsonl", old, new))
    assert ([row["text"] for row in rows], removed) == ([new["text"]], {"same URL": 1})


@pytest.mark.parametrize("url", [f"{URL}#post-{{}}", "unknown", "/srv/posts.txt", "", URL])
def test_different_posts_all_stand_with_ids_that_last(export, tmp_path, url):
    posts = [{"url": url.format(number), "text": prose("birds", number)} for number in range(20)]
    rows, removed = export(write_rows(tmp_path / "in.jsonl", *posts, posts[0]))
    assert [row["text"] for row in rows] == [post["text"] for post in posts]
    assert len({row["id"] for row in rows}) == 20
    assert removed == {"same URL" if url.startswith("http") else "duplicate": 1}
    assert export(write_rows(tmp_path / "again.jsonl", *rows))[0] == rows


@pytest.mark.parametrize("url", ["", "http://a.test/{}", "http://{}.test/"])
def test_untitled_stubs_on_different_species_all_stand(export, tmp_path, url):
    names = "ash elm oak fir yew box bay fig".split()
    rest = (
        "warbler is a species of bird in the family Sylviidae. It is found in Kenya and Tanzania. Its natural habitats"
        " are subtropical or tropical moist lowland forests. It is threatened by habitat loss. This article is a stub."
    )
    stubs = [{"url": url.format(name), "text": f"The {name} {rest}"} for name in names]
    assert len(export(write_rows(tmp_path / "in.jsonl", *stubs))[0]) == 8
