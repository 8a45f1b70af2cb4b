import json
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas
import pyarrow as pa
import pytest

import focused
from tests.running import ROOT, environment, read_lines
from tests.texts import OWL
from tests.web import page, prose


def test_texts_and_html_are_scored_whatever_their_company_and_after_pickling():
    judge = focused.Judge("birds")
    pages = [prose("birds", 0), page("birds", 1), "Owls are birds.", prose("tax", 0), page("tax", 1), "", None]
    scores = judge.score(pages)
    assert [score >= 0.5 for score in scores] == [True] * 3 + [False] * 4
    assert [pickle.loads(pickle.dumps(judge)).score([text])[0] for text in pages[:2]] == scores[:2]
    assert judge.score(iter([])) == []


def test_an_iterator_of_exclusions_outlives_pickling():
    judge = pickle.loads(pickle.dumps(focused.Judge("birds", exclude=(word for word in ["penguin"]))))
    birds = prose("birds", 1)
    assert [score >= 0.5 for score in judge.score([birds, f"Penguin. {birds.replace('bird', 'penguin')}"])] == [
        True,
        False,
    ]


def test_missing_cells_score_nothing_and_are_no_examples():
    column = pandas.Series([prose("birds", 0), None], dtype="string")
    scores = focused.Judge("birds", examples=column).score([*column, pandas.NaT, np.float32("nan"), ""])
    assert (scores[0] > 0.5, scores[1:]) == (True, [0, 0, 0, 0])


def test_threads_that_share_judges_or_make_their_own_get_the_same_scores():
    texts = [
        f"{prose('birds', n, 20)} {prose('tax', n, 20)} " + " ".join(f"owl{n}x{k}" for k in range(50))
        for n in range(32)
    ]
    expected, shared = focused.Judge("birds").score(texts), focused.Judge("birds")
    topics = ["volcanoes", "chess", "violins", "rivers"]
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            scores = list(threads.map(lambda text: shared.score([text])[0], texts))
            others = list(threads.map(lambda topic: focused.Judge(topic).score(texts[:2]), topics))
    finally:
        sys.setswitchinterval(usual)
    assert scores == shared.score(texts) == expected
    assert others == [focused.Judge(topic).score(texts[:2]) for topic in topics]


def test_an_interrupted_judge_gives_the_same_scores_afterwards(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    judge, texts = focused.Judge("birds"), [f"{prose('birds', 0, 20)} {prose('tax', 0, 20)}"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("focused.topic.lexicon.key_of", interrupt)
        judge.score(texts)
    assert judge.score(texts) == focused.Judge("birds").score(texts)


def test_examples_choose_the_sense_and_counterexamples_lower_their_like():
    coffee, island = prose("java coffee", 0), prose("java island", 0)
    for subject, expected in (("java coffee", [True, False]), ("java island", [False, True])):
        scores = focused.Judge("java", examples=[prose(subject, 1), page(subject, 2)]).score([coffee, island])
        assert [score >= 0.5 for score in scores] == expected
    mixed = [f"{prose('birds', n, 60)} {prose('cooking', n, 80)}" for n in range(4)]
    plain, taught = focused.Judge("birds"), focused.Judge("birds", counterexamples=mixed[:3])
    assert taught.score(mixed[3:])[0] < 0.5 < plain.score(mixed[3:])[0]
    assert taught.score([prose("birds", 9)])[0] > 0.5


def test_many_examples_do_not_crowd_out_the_counterexamples(monkeypatch):
    for module in ("filtering.judge", "relevance.scorer"):
        monkeypatch.setattr(f"focused.{module}.MAX_MARKS", 6)
    mixed = [f"{prose('birds', n, 60)} {prose('cooking', n, 80)}" for n in range(4)]
    judge = focused.Judge("birds", examples=[prose("birds", n) for n in range(10, 20)], counterexamples=mixed[:3])
    assert judge.score(mixed[3:])[0] < 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: focused.Judge(" "), "Bad value topic="),
        (lambda: focused.Judge("birds", max_pages=3), "max_pages is for a crawl"),
        (lambda: focused.Judge("birds", examples="https://a.test/"), "not URLs"),
        (lambda: focused.Judge("birds").score("Owls"), "a list of pages"),
        (lambda: focused.Judge("birds").score([{"text": "Owls"}]), "page 0 is a dict"),
        (lambda: focused.Judge("birds", exclude=["tax"] * 5_000), "the limit is"),
        (lambda: focused.Judge("birds").score(pandas.DataFrame({"text": ["Owls"]})), "not a whole DataFrame"),
        (lambda: focused.Judge("birds").score(pa.table({"text": ["Owls"]})), "not a whole Table"),
        (lambda: focused.Judge("birds").score({"a": "Owls"}), "not a whole dict"),
        (lambda: focused.Judge("birds", examples=pandas.DataFrame({"text": ["Owls"]})), "examples takes a list"),
        (lambda: focused.crawl("birds", seeds=pandas.DataFrame({"a.test": ["Owls"]})), "seeds takes a list"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(focused.FocusedError, match=message):
        call()


def test_the_datatrove_example_runs_as_several_tasks(web, tmp_path):
    (tmp_path / "corpus").mkdir()
    for shard in range(3):
        rows = [
            {"id": f"{subject} {shard}", "text": prose(subject, shard), "relevance": -1} for subject in ("birds", "tax")
        ]
        (tmp_path / f"corpus/{shard}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/filtering.md").read_text(), re.DOTALL)[1]
    (tmp_path / "run.py").write_text(example.replace("tasks=64", "tasks=3"))
    done = subprocess.run([sys.executable, "run.py"], cwd=tmp_path, env=environment(web.url), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    files = sorted((tmp_path / "birds").iterdir())
    kept = [row for file in files for row in read_lines(file)]
    assert (len(files), sorted(row["id"] for row in kept)) == (3, ["birds 0", "birds 1", "birds 2"])
    assert min(row["metadata"]["relevance"] for row in kept) > 0.5
    assert {row["metadata"]["source_relevance"] for row in kept} == {-1}


def test_the_datatrove_block_gives_the_scores_of_filter(command, tmp_path):
    from datatrove.data import Document

    from focused.datatrove import TopicFilter

    facts = [{}, {"title": "Barn owls and other birds"}, {"url": "http://a.test/birds/owls"}]
    rows = [{"text": text} | own for own in facts for text in ("They hunt at night in barns.", prose("tax", 0))]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command("filter", "--topic", "birds", "--keep", "all", "in.jsonl", "-O", "out.jsonl").wait()
    documents, block = [Document(row.pop("text"), "id", metadata=row) for row in rows], TopicFilter("birds")
    for document in documents:
        block.filter(document)
    scores = [document.metadata["relevance"] for document in documents]
    assert scores == [row["relevance"] for row in read_lines(tmp_path / "out.jsonl")]
    assert scores[0] < min(scores[2], scores[4])


def test_a_judge_that_an_earlier_release_saved_with_a_model_scores_as_without():
    saved = focused.Judge("birds", embeddings="static")
    expected = saved.score(OWL)
    saved._arguments["model"] = "gone.joblib"
    assert pickle.loads(pickle.dumps(saved)).score(OWL) == expected


def test_clear_misses_are_rejected_early_and_a_batch_changes_no_score():
    texts = [*OWL, *(prose(subject, n) for subject in ("birds", "tax", "cooking") for n in range(25)), "", "?"]
    quick, whole = focused.Judge("birds"), focused.Judge("birds", without="prefilter")
    scores, thorough = quick.score(texts), whole.score(texts)
    assert scores != thorough
    assert [score >= 0.5 for score in scores] == [score >= 0.5 for score in thorough]
    assert scores == [quick.score([text])[0] for text in texts]
    taught = focused.Judge("birds", examples=[prose("cooking", n) for n in range(90, 95)])
    assert min(taught.score(texts[-27:-2])) > 0.5
