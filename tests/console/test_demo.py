import re

from focused.console.demo_site import handbook


def downloads_in(run):
    """Return what the crawl spent on its pages, and what it says that a breadth-first one would."""
    return [int(count) for count in re.findall(r"(\d+)  (?:this|a breadth-first) crawl", run.printed)]


def test_the_demo_finds_its_topic_cheaply_with_no_network_and_no_model(web, command, tmp_path):
    run = command("demo", env={"HF_HUB_CACHE": str(tmp_path / "no models")}).wait()
    articles = [page.title for page in handbook().values() if page.title.endswith("(beekeeping)")]
    assert sorted(re.findall(r"\d\.\d\d  (.+)", run.printed)) == sorted(articles)
    spent, breadth_first = downloads_in(run)
    assert len(articles) < spent < breadth_first / 4
    assert not web.visits


def test_the_demos_breadth_first_figure_is_what_that_strategy_spends(command):
    run = command("demo", "fruit trees", "-a", "strategy=bfs", "-a", "max_pages=60", "-s", "CONCURRENT_REQUESTS=1")
    spent, breadth_first = downloads_in(run.wait())
    assert spent == breadth_first > 0
