"""`scrapy train` and `scrapy study`, on a small recording."""

import json
import re
import subprocess
import sys
from collections import Counter
from io import BytesIO

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from focused.base.errors import FocusedError
from focused.links.model_files import load_model
from focused.training import study
from focused.training.estimators import checked_name
from focused.training.labelled_topics import LabelledTopic, read_topics
from focused.training.questions import StudyConfiguration, chosen_questions
from focused.training.replay import Recording, Replay, index_warcs
from focused.training.runner import Runner
from tests.running import ROOT, environment, read_csv
from tests.web import Answer, link, page, prose, redirect

SUBJECTS = ("birds", "tax", "cooking")


def url(subject, number):
    return f"http://a.test/p{SUBJECTS.index(subject)}-{number % 14}"


def write_warc(path, answers):
    with path.open("wb") as file:
        writer = WARCWriter(file)
        for address, answer in answers.items():
            lines = list(({"Content-Type": "text/html"} | answer.headers).items())
            headers = StatusAndHeaders(f"{answer.status} OK", lines, protocol="HTTP/1.1")
            body = BytesIO(answer.body.encode())
            writer.write_record(writer.create_warc_record(address, "response", body, http_headers=headers))


@pytest.fixture
def recorded(tmp_path, web):
    """Three subjects whose pages all link to each other. Returns the arguments that name the files."""
    for subject in SUBJECTS:
        for number in range(14):
            targets = [(other, number * 2 + step) for other in SUBJECTS for step in (1, 2)]
            links = [link(url(*to), prose(to[0], to, 5), to[0]) for to in targets]
            web[url(subject, number)] = Answer(page(subject, number, *links))
    write_warc(tmp_path / "pages.warc.gz", web)
    topics = [{"topic": s, "seeds": [url(s, 0)], "relevant": [url(s, n) for n in range(14)]} for s in SUBJECTS]
    (tmp_path / "topics.json").write_text(json.dumps(topics))
    return tmp_path / "topics.json", tmp_path / "pages.warc.gz"


def test_training_repeats_itself_and_any_classifier_steers_a_crawl(recorded, web, command, crawl, tmp_path):
    models = ("--model", "svm", "--model", "sklearn.tree.DecisionTreeClassifier(max_depth=4)")
    command("train", *recorded, *models, "--out", tmp_path / "one", "--jobs", 1).wait()
    words = ["train", *recorded, *models, "--out", tmp_path / "two", "--jobs", "2"]
    subprocess.run([sys.executable, "-m", "focused", *words], env=environment(web.url), check=True)
    name = "linear-svm.joblib"
    assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
    run = crawl(seeds=url("birds", 0), model=tmp_path / "one/DecisionTreeClassifier-max_depth-4.joblib", max_pages=10)
    assert len(run.items) >= 8
    assert set(run.urls) <= {url("birds", n) for n in range(14)}


def test_a_study_writes_its_tables_and_plots_and_agrees_with_a_live_crawl(recorded, command, crawl, web, tmp_path):
    command("study", *recorded, "--question", "strategy", "--folds", 2, "--jobs", 1).wait()
    summary = {row["contestant"].split()[0]: row for row in read_csv(tmp_path / "study/summary.csv")}
    best, bfs = summary["adaptive"], summary["bfs"]
    assert float(best["low"]) <= float(best["harvest"]) <= float(best["high"])
    assert float(best["harvest"]) > 0.8 > 0.6 > float(bfs["harvest"])
    assert float(bfs["p_against_best"]) == 0.25  # the least that three topics allow
    assert all(float(row["roc_area"]) > 0.5 for row in read_csv(tmp_path / "study/predictions-summary.csv"))
    assert (tmp_path / "study/strategy.png").read_bytes().startswith(b"\x89PNG")

    crawl(seeds=url("birds", 0), strategy="bfs", max_pages=14)
    live = sum(fetched.startswith("http://a.test/p0") for fetched in web.fetched) / 14
    (replayed,) = (
        row for row in read_csv(tmp_path / "study/crawls.csv") if (row["contestant"], row["topic"]) == ("bfs", "birds")
    )
    assert float(replayed["harvest"]) == pytest.approx(live, abs=1e-4)


def test_a_topics_own_labels_never_touch_the_model_that_it_is_tried_with(recorded, monkeypatch):
    tried = []
    run_trial = study.run_trial
    monkeypatch.setattr(study, "run_trial", lambda *given: tried.append(given[4]) or run_trial(*given))
    topics = read_topics(recorded[0])
    spoilt = topics[0].model_copy(update={"relevant": frozenset(url("birds", n) for n in range(0, 14, 2))})
    for first in (topics[0], spoilt):
        study.Comparison(Runner([first, topics[1]], [recorded[1]], jobs=1), [StudyConfiguration("adaptive")], 2).run()
    weights = [(model.classifiers["paper"].intercept, model.classifiers["adaptive"].intercept) for model in tried]
    assert weights[0] == weights[2]
    assert weights[1] != weights[3]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[{]", "line 1: not JSON"),
        ('[{"topic": "x", "seeds": ["http://a.test/"]}]', "topic 1, relevant: Field required"),
        ('[{"topic": "x", "seeds": ["a"], "relevant": ["http://a.test/"]}]', "topic 1, seeds.*not an http"),
        ("[]", "one or more topics"),
    ],
)
def test_a_bad_topics_file_is_explained(tmp_path, text, told):
    (tmp_path / "topics.json").write_text(text)
    with pytest.raises(FocusedError, match=told):
        read_topics(tmp_path / "topics.json")


def test_bad_input_to_train_is_one_line(recorded, command):
    assert "WARC" in command("train", recorded[0], recorded[0]).error
    assert "is no model" in command("train", *recorded, "--model", "os.getcwd").error


def test_a_replay_fetches_and_judges_as_a_live_crawl_does(recorded, web, crawl, tmp_path):
    """With a feed, redirects of both kinds, and a soft 404."""
    entries = "".join(f"<item><title>Birds</title><link>{url('birds', n)}</link></item>" for n in (9, 12))
    odd = {
        "http://a.test/feed": Answer(f"<rss>{entries}</rss>", headers={"Content-Type": "application/xml"}),
        "http://a.test/birds/moved": redirect(url("birds", 5)),
        "http://a.test/birds/stub": Answer(f"<meta http-equiv=refresh content='0;url={url('birds', 7)}'>"),
        "http://a.test/birds/gone": Answer("<title>Page not found</title>"),
    }
    head = "<link rel=alternate type=application/rss+xml href=/feed>"
    odd["http://a.test/"] = Answer(
        page("birds", "home", *(link(to, "birds", "birds") for to in list(odd)[1:]), head=head)
    )
    web.update(odd)
    write_warc(tmp_path / "odd.warc.gz", odd)
    run = crawl(seeds="http://a.test/", keep="all", prune="false", max_pages=30)

    topic = LabelledTopic(topic="birds", seeds=["http://a.test/"], relevant=[url("birds", 0)], budget=30)
    replay = Replay(Recording(index_warcs([tmp_path])), topic, "near", load_model("nb"), prune=False, encoder="static")
    pages = list(replay)
    replay.crawl.learner.review()
    assert [page.url for page in pages] == run.urls
    assert [page.predicted for page in pages] == pytest.approx([item["predicted"] for item in run.items], abs=1e-3)
    assert +replay.store.record.counts() == +Counter({**run.counters, "waiting": 0})
    assert (run.counters["listed"], run.counters["failed/soft 404"]) == (1, 1)


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ("sklearn.svm.SVC(C=-1)", "'C' parameter of SVC must be"),
        ("sklearn.svm.SVC(c=1)", "unexpected keyword argument 'c'"),
        ("sklearn.svm.SVC(3)", "by name, as a literal"),
        ("sklearn.svm.SVC(C=open('x'))", "by name, as a literal"),
        ("sklearn.svm.SVC(C=3", "is no model"),
        ("sklearn.svm.SVR", "is no model"),
        ("subprocess.Popen(args='true')", "is no model"),
    ],
)
def test_a_classifier_that_cannot_be_fitted_is_refused_before_the_work(given, told):
    with pytest.raises(FocusedError, match=told):
        checked_name(given)


def test_a_study_trains_the_users_classifiers_and_names_them_beside_ours(recorded, command, tmp_path):
    given = ["sklearn.naive_bayes.MultinomialNB(alpha=0.5)", "sklearn.svm.SVC(C=3)", "nb"]
    run = command("study", *recorded, *(f"--model={name}" for name in given), "--folds", 2, "--jobs", 1).wait()
    rows = {row["contestant"]: row for row in read_csv(tmp_path / "study/summary.csv")}
    assert set(rows) == {f"{s} {name}" for s in ("paper", "adaptive") for name in (*given[:2], "kde-nb")}
    assert float(rows["adaptive sklearn.svm.SVC(C=3)"]["harvest"]) > 0.8
    assert "at most 0% of a contestant's links were not recorded" in run.printed


def test_a_study_of_chosen_strategies_has_each_with_every_model_and_no_other(recorded, command, tmp_path):
    (line,) = re.findall(r"^focused (study .*--strategy.*)", (ROOT / "docs/training.md").read_text(), re.MULTILINE)
    printed = command(*line.split(), "--folds", 2, "--jobs", 1).wait().printed
    contestants = {"adaptive kde-nb", "adaptive linear-svm", "bfs"}
    for name in ("summary", "crawls", "curves"):
        assert {row["contestant"] for row in read_csv(tmp_path / f"study/{name}.csv")} == contestants
    assert {row["strategy"] for row in read_csv(tmp_path / "study/predictions.csv")} == {"adaptive"}
    assert [path.name for path in tmp_path.glob("study/*.png")] == ["strategy.png"]
    assert "Best strategy: adaptive" in printed


def test_a_strategy_that_was_not_chosen_does_not_stop_the_ranking(recorded, crawl, command):
    folder = crawl(seeds=url("birds", 0), max_pages=14).folder
    recorded[0].write_text(json.dumps(json.loads(recorded[0].read_text())[:1]))
    printed = command("study", recorded[0], folder, "--strategy", "adaptive", "--jobs", 1).wait().printed
    assert "Best strategy: adaptive" in printed


def test_chosen_strategies_restrict_the_other_questions():
    asked = chosen_questions(["attributes for kde-nb"], (), ["mine"], ["paper", "mine", "paper"])
    assert {question: list(map(str, own)) for question, own in asked.items()} == {
        "strategy": ["paper linear-svm", "mine"],
        "attributes for kde-nb": ["paper kde-nb"],
    }


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--strategy=dfs"], "No strategy 'dfs': give one of adaptive, paper, bfs"),
        (["--strategy=svm"], "give --strategy adaptive --model svm"),
        (["--strategy=bfs", "--model=nb"], "--model needs a --strategy that takes one"),
        (["--strategy=bfs", "--question=SVM for paper"], "needs --strategy paper"),
    ],
)
def test_a_choice_of_strategies_that_cannot_hold_is_refused(recorded, command, words, told):
    assert told in command("study", *recorded, *words).error


def test_a_study_on_the_recording_of_a_focused_crawl_ranks_nobody(recorded, crawl, command, tmp_path):
    folder = crawl(seeds=url("birds", 0), max_pages=14).folder
    recorded[0].write_text(json.dumps(json.loads(recorded[0].read_text())[:1]))
    printed = command("study", recorded[0], folder, "--question", "strategy", "--jobs", 1).wait().printed
    rows = {row["contestant"]: row for row in read_csv(tmp_path / "study/summary.csv")}
    assert float(rows["bfs"]["not_recorded"]) > 0.4
    assert {row["p_against_best"] for row in rows.values()} == {""}
    assert "Best" not in printed
    assert "No ranking for strategy" in printed
    assert "--strategy bfs --no-prune --allowed-domains HOSTS" in printed


def test_a_study_in_which_no_contestant_finds_a_page_names_no_best(recorded, command):
    topic = json.loads(recorded[0].read_text())[0]
    recorded[0].write_text(json.dumps([topic | {"relevant": topic["relevant"][-1:], "budget": 2}]))
    printed = command("study", *recorded, "--strategy", "bfs", "--jobs", 1).wait().printed
    assert "No ranking for strategy: none found a relevant page" in printed
