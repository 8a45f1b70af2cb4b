"""What examples and marks do to other pages, and which pages are offered for review."""

from dataclasses import replace

import numpy as np
import pytest

from focused import Judge
from focused.base.arrays import key_of, unit
from focused.relevance.context import Context
from focused.relevance.correction import Correction, Examples, _whitening_of, most_informative
from focused.relevance.features import PageFeatures
from focused.relevance.weights import Background
from focused.text.encoders import DIMENSIONS
from tests.relevance.test_scorer import GLACIER, HERON, PENGUIN, SCHOOL, SOURDOUGH
from tests.web import page, prose

OWL = (
    "Owls\n\nOwls are birds of prey that hunt by night. Soft feathers make their flight silent, and they nest in holes."
)
SWIFT = "Swifts\n\nThe swift is a bird that feeds on the wing. Flocks migrate south once the chicks have fledged."
ROBIN = "Robins\n\nThe robin is a small songbird with a red breast. The female builds the nest, and lays five eggs."
STRAYS = [GLACIER, SOURDOUGH, SCHOOL]

NO_HASHES = np.zeros(0, np.uint32)
BACKGROUND = Background(np.zeros(DIMENSIONS, np.float32), np.eye(DIMENSIONS, dtype=np.float32))


def cluster(name, count):
    """Return pages of one folder, whose cosines to one another are about a half."""
    draw = np.random.default_rng(key_of(name))
    subject, *own = unit(draw.normal(size=(count + 1, DIMENSIONS)))
    return [
        PageFeatures(
            key=key_of(f"{name} {number}"),
            folders=np.ones(3, np.uint32),
            values=np.zeros(0),
            vector=unit(subject + vector),
            words=NO_HASHES,
            links=NO_HASHES,
        )
        for number, vector in enumerate(own)
    ]


def context_of(pages, log_odds=0.0):
    context = Context(by_encoding=False)
    for each in pages:
        context.add(each, log_odds)
    return context


@pytest.mark.parametrize("embeddings", [pytest.param(None, marks=pytest.mark.slow), "static"])
@pytest.mark.parametrize("topic", ["my hobby", "things for the weekend", "birds"])
def test_pages_like_the_examples_are_kept_however_vague_the_topic(topic, embeddings):
    judge = Judge(topic, examples=[HERON, OWL, SWIFT], embeddings=embeddings)
    assert [score >= 0.5 for score in judge.score([ROBIN, PENGUIN, *STRAYS])] == [True, True, False, False, False]


@pytest.mark.slow
def test_an_exclusion_holds_against_the_examples():
    judges = (Judge("my hobby", exclude=exclude, examples=[HERON, OWL, SWIFT]) for exclude in (None, "penguins"))
    assert [judge.score([PENGUIN])[0] >= 0.5 for judge in judges] == [True, False]


def test_a_crawl_on_a_vague_topic_keeps_the_pages_that_are_like_the_users_documents(web, crawl, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    for number in range(3):
        (notes / f"{number}.txt").write_text(prose("birds", f"note {number}"))
    urls = {f"http://a.test/{subject}{n}": subject for subject in ("birds", "tax", "cooking") for n in range(4)}
    web.update({url: page(subject, url) for url, subject in urls.items()})
    run = crawl(topic="my hobby", examples=notes, seeds=list(urls))
    assert sorted(run.urls) == list(urls)[:4]


@pytest.mark.parametrize(("of_like_pages", "is_raised"), [(-4.0, True), (2.0, False)])
def test_an_example_raises_nothing_if_the_topic_finds_pages_like_it(of_like_pages, is_raised):
    example, asked, *others = cluster("a", 12)
    examples = Examples([example], np.array([-4.0]), context_of(others, of_like_pages), BACKGROUND)
    assert (examples.raised([asked], np.array([-4.0]))[0] > 0) == is_raised


def test_marks_on_wrongly_kept_pages_carry_over_to_like_pages_and_leave_the_right_ones():
    wrong, right = cluster("wrong", 20), cluster("right", 20)
    correction = Correction(wrong[:10], np.full(10, 0.99), np.zeros(10), context_of(wrong + right), BACKGROUND)
    assert correction.apply(wrong[10:], np.full(10, 0.95)).max() < 0.5
    assert correction.apply(right, np.full(20, 0.7)).min() > 0.5


def test_marks_carry_over_to_pages_whose_names_begin_alike():
    pages = [cluster(f"subject {number}", 1)[0] for number in range(30)]
    named = [replace(each, prefixes=np.array([7, 8], np.uint32)) for each in pages[:8]]
    correction = Correction(named[:6], np.full(6, 0.8), np.zeros(6), context_of(named + pages[8:]), BACKGROUND)
    assert (
        correction.apply(named[6:], np.full(2, 0.75)).max() < 0.5 < correction.apply(pages[8:], np.full(22, 0.75)).min()
    )


def test_review_offers_a_page_of_each_large_group_before_a_second_of_any_or_a_lone_one():
    pages = [*cluster("a", 10), *cluster("b", 10), *cluster("c", 10), *cluster("lone", 1)]
    scores = np.repeat([0.52, 0.6, 0.35, 0.5], [10, 10, 10, 1])
    assert sorted(place // 10 for place in most_informative(pages, scores, [], 3, BACKGROUND)) == [0, 1, 2]


@pytest.mark.parametrize("unmarked", range(3))
def test_review_begins_with_the_group_that_has_no_marks(unmarked):
    pages = [*cluster("a", 12), *cluster("b", 12), *cluster("c", 10)]
    marked = [12 * group + number for group in range(3) if group != unmarked for number in range(2)]
    assert most_informative(pages, np.full(34, 0.6), marked, 1, BACKGROUND)[0] // 12 == unmarked


def test_review_offers_sure_pages_last_and_marked_ones_never():
    pages = [*cluster("sure", 20), *cluster("lone", 1), *cluster("marked", 1)]
    chosen = most_informative(pages, np.array([*[0.99] * 20, 0.9, 1.0]), [21], 30, BACKGROUND)
    assert (chosen[0], sorted(chosen)) == (20, list(range(21)))


def test_the_whitening_of_a_background_is_computed_once():
    assert _whitening_of(BACKGROUND) is _whitening_of(BACKGROUND)
