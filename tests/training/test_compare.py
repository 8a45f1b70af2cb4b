"""`focused compare`, on small crawls."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from focused.training.finished_crawls import read_crawl
from focused.training.user_labels import read_labels
from tests.running import ROOT, Run, environment
from tests.web import Web, link, page, redirect

SEED = "http://a.test/"
PAGES = 10


def add_site(web):
    """Add a site whose every page links to two on tax, and then to two on birds."""
    for subject in ("birds", "tax"):
        for number in range(15):
            targets = [(other, (2 * number + step) % 15) for other in ("tax", "birds") for step in (1, 2)]
            links = [link(f"/{to}/{n}", to) for to, n in targets]
            web[f"{SEED}{subject}/{number}"] = page(subject, number, *links)
    web[SEED] = redirect(f"{SEED}birds/0")


def documented_commands():
    """Return the words of each command for the student's figure, with this site's seed and budget."""
    block = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/training.md").read_text(), re.DOTALL)[0]
    block = block.replace("$SEEDS", SEED).replace("--max-pages 100", f"--max-pages {PAGES}")
    return [line.split()[1:] for line in block.splitlines() if line.startswith("focused ")]


@pytest.fixture(scope="module")
def documented_crawls(tmp_path_factory):
    """Run the crawls once. Returns their parent folder, and the pages that each has fetched."""
    folder, web, fetched = tmp_path_factory.mktemp("crawls"), Web(), {}
    add_site(web)
    env = environment(web.url)
    for words in documented_commands()[:-1]:
        web.visits.clear()
        settings = ["-s", "DOWNLOAD_DELAY=0", "-s", "FOCUSED_EMBEDDINGS=static"]
        Run([*words, *settings], folder, env, None, folder / "output").wait()
        fetched[words[words.index("--folder") + 1]] = web.fetched[1:]
    web.close()
    return folder, fetched


@pytest.fixture
def fetched(documented_crawls, tmp_path):
    """Copy the folders nb, svm and bfs to where commands run. Returns the pages of each."""
    folder, fetched = documented_crawls
    for name in fetched:
        shutil.copytree(folder / name, tmp_path / name)
    return fetched


def rows_of(run):
    titles, *rows = (re.split(r"  +", line) for line in run.wait().printed.splitlines())
    return {row[0]: dict(zip(titles, row, strict=True)) for row in rows}


def test_the_documented_commands_give_a_table_and_a_plot_with_no_warning(fetched, command, tmp_path):
    run = command(*documented_commands()[-1])
    rows = rows_of(run)
    methods = [(name, row["Strategy"], row["Model"]) for name, row in rows.items()]
    assert methods == [("nb", "adaptive", "nb"), ("svm", "adaptive", "svm"), ("bfs", "bfs", "-")]
    for name, urls in fetched.items():
        found = sum("birds" in url for url in urls)
        assert [rows[name][title] for title in ("Pages", "Relevant")] == [str(PAGES), str(found)]
        assert float(rows[name]["Harvest"]) == found / PAGES
    assert float(rows["nb"]["Harvest"]) > float(rows["bfs"]["Harvest"])
    assert run.said.splitlines() == ["Judged by the crawls' own verdicts.", "The plot is in curves.png."]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_curve_is_the_share_of_relevant_pages_after_each_download(fetched, tmp_path):
    crawl = read_crawl(tmp_path / "bfs", read_labels(None, [tmp_path / "bfs"]))
    assert crawl.harvest[:5].tolist() == [1, 1 / 2, 1 / 3, 2 / 4, 3 / 5]


def test_a_plot_names_each_folder_as_it_is_spelled(fetched, command, tmp_path):
    (tmp_path / "nb").rename(tmp_path / "_$x^$")
    command("compare", "_$x^$", "bfs", "-O", "plots/curves.SVG").wait()
    texts = set(ElementTree.parse(tmp_path / "plots/curves.SVG").getroot().itertext())
    assert {"birds", "_$x^$ (strategy adaptive, model nb)", "bfs", "Judged by the crawls' own verdicts."} <= texts


def test_a_mark_in_one_crawl_holds_for_all(fetched, command, tmp_path):
    before = rows_of(command("compare", "bfs"))
    (tmp_path / "marks.csv").write_text(f"url,relevant\n{SEED}birds/0,false\n")
    command("mark", "nb", "marks.csv").wait()
    run = command("compare", "nb", "bfs")
    assert int(rows_of(run)["bfs"]["Relevant"]) == int(before["bfs"]["Relevant"]) - 1
    assert "by your labels for 2 of 20 pages, and by the crawls' own verdicts for the rest" in run.said


def test_a_table_of_labels_outranks_the_verdicts_and_follows_redirects(fetched, command, tmp_path):
    lines = [f"{SEED};no", *(f"{url};{'yes' if 'tax' in url else 'no'}" for url in fetched["bfs"][1:])]
    (tmp_path / "labels.csv").write_text("\n".join(["URL;Relevant", *lines]))
    run = command("compare", "bfs", "--labels", "labels.csv")
    assert int(rows_of(run)["bfs"]["Relevant"]) == sum("tax" in url for url in fetched["bfs"])
    assert run.said == "Judged by your labels.\n"


def test_a_page_that_a_topics_file_does_not_list_is_irrelevant(fetched, command, tmp_path):
    topics = [
        {"topic": "Birds", "seeds": [SEED], "relevant": [f"{SEED}birds/0"]},
        {"topic": "tax", "seeds": [SEED], "relevant": [f"{SEED}tax/1"]},
    ]
    (tmp_path / "topics.json").write_text(json.dumps(topics))
    run = command("compare", "nb", "bfs", "--labels", "topics.json")
    assert [row["Relevant"] for row in rows_of(run).values()] == ["1", "1"]
    assert run.said == "Judged by your labels.\n"


def test_other_seeds_topics_and_searches_are_warned_of(fetched, web, crawl, command, tmp_path):
    add_site(web)
    hits = [{"url": f"{SEED}tax/{number}", "title": "Tax"} for number in range(9)]
    web["http://search.test/*"] = json.dumps({"results": hits})
    search = {"search": "searxng", "FOCUSED_SEARCH_URL": "http://search.test/search"}
    items = crawl(topic="tax", strategy="bfs", max_pages=7, keep="all", **search).items
    searched = sum(item["parent_url"] is None for item in items)
    run = command("compare", "bfs", "job")
    assert rows_of(run)["bfs"]["Harvest at 7"] == f"{3 / 7:.3f}"
    assert "different topics: job did not have that of bfs" in run.said
    assert "different seeds: job did not start from those of bfs" in run.said
    assert f"Search hits, and not links, led to {searched} pages of job." in run.said


@pytest.mark.parametrize(
    ("words", "labels", "told"),
    [
        (["nothing"], "", "nothing is not a crawl's folder"),
        (["-O", "curves.csv"], "", "end it in one of .png, .svg, .pdf"),
        (["--labels", "missing.csv"], "", "missing.csv"),
        (["--labels", "labels"], "url,relevant\nhttp://b.test/,true\n", "names none of these crawls' pages"),
        (
            ["--labels", "labels"],
            json.dumps([{"topic": "tax", "seeds": [SEED], "relevant": [SEED]}]),
            "no topic 'birds'",
        ),
    ],
)
def test_bad_input_is_one_line(fetched, command, tmp_path, words, labels, told):
    (tmp_path / "labels").write_text(labels)
    assert told in command("compare", "bfs", *words).error
