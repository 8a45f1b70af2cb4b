"""The scorer through `focused.Judge`, on texts written for these tests."""

from dataclasses import replace

import pytest

from focused import Judge
from focused.crawler import topic_reader
from focused.crawler.settings import CrawlSettings
from focused.extraction.document import Kind, RawResponse
from focused.extraction.responses import extract
from focused.filtering.judge import PageScorer, options_for
from focused.relevance.features import FEW_TOKENS, HALF_THE_TOKENS
from focused.relevance.page_text import OPENING, PASSAGE, PASSAGES, passages_of
from focused.text.encoders import ENGLISH, Encoder, load_embeddings
from focused.topic.parser import Parser
from tests.crawls import add_page, new_crawl
from tests.web import prose

GLACIER = """How glaciers move

A glacier is a mass of ice that flows under its own weight. Snow that outlasts the summer is pressed into firn and then
into ice, which creeps downhill and slides over its bed. As the glacier moves it plucks rock from the valley, opens
crevasses, and leaves moraines where its snout melts."""
SOURDOUGH = """Baking sourdough

Feed the starter the night before. Mix flour, water and salt, fold the dough a few times, and let it rise until it has
doubled. Shape the loaf, chill it overnight, and bake it in a covered pot until the crust is dark."""
SCHOOL = """Planning a school course

A good course for secondary school pupils has clear aims for each lesson. Teachers should explain the syllabus, set
homework that builds on the class, and mark tests soon, so that students learn from their mistakes."""
PENGUIN = (
    "Penguins\n\nPenguins are flightless birds of the southern seas. A penguin dives for fish, and nests in colonies."
)
HERON = "Herons\n\nHerons are long-legged wading birds. A heron stalks fish in shallow water, and nests high in trees."

both = pytest.mark.parametrize("embeddings", [pytest.param(None, marks=pytest.mark.slow), "static"])


@pytest.fixture
def encoded_lengths(monkeypatch):
    """The number of tokens in each text that the encoder reads from now on."""
    lengths, encode_tokens = [], Encoder.encode_tokens

    def noting(self, tokens):
        lengths.append(len(tokens))
        return encode_tokens(self, tokens)

    load_embeddings(ENGLISH).encoder.encode.cache_clear()
    monkeypatch.setattr(Encoder, "encode_tokens", noting)
    return lengths


@both
@pytest.mark.parametrize(
    "topic",
    [
        "glaciers",
        "how do glaciers move?",
        "I teach geography and would like readable material on glaciers, for a school course",
        "My class is studying glaciers and ice sheets. The texts should be easy to read. Please skip travel offers.",
    ],
)
def test_a_name_a_question_and_a_paragraph_keep_the_same_page(topic, embeddings):
    scores = Judge(topic, embeddings=embeddings).score([GLACIER, SOURDOUGH, SCHOOL])
    assert [score >= 0.5 for score in scores] == [True, False, False]


@pytest.mark.parametrize("embeddings", [pytest.param(None, marks=pytest.mark.slow), "static", "keywords"])
def test_a_page_that_is_mostly_on_the_topic_is_kept_wherever_that_begins(embeddings):
    def text(subject, paragraphs):
        return "\n".join(prose(subject, number, 80) for number in range(paragraphs))

    late, aside = f"Notes\n{text('tax', 10)}\n{text('birds', 20)}", f"Notes\n{text('tax', 28)}\n{text('birds', 2)}"
    assert late.index("bird") > 4_200
    mostly, hardly = Judge("birds", embeddings=embeddings).score([late, aside])
    assert mostly >= 0.5
    assert hardly < (mostly if embeddings == "keywords" else 0.5)  # keywords alone cannot tell what the rest is about


@pytest.mark.parametrize("size", [0, 10, OPENING + 1, 3_000, 4_700, 5_000, 10**6])
def test_a_short_page_is_read_whole_and_a_long_one_at_a_bounded_cost_up_to_its_end(size):
    text = "".join(f"{number:09} " for number in range(size // 10))
    passages = passages_of(text)
    assert len(passages) <= PASSAGES
    assert sum(map(len, passages)) <= OPENING + PASSAGES * PASSAGE
    assert "".join(passages) == text if size < 4_750 else text.index(passages[-1]) > 0.85 * size


@both
@pytest.mark.parametrize("given", [{"topic": "birds but not penguins"}, {"topic": "birds", "exclude": "penguins"}])
def test_an_exclusion_only_lowers_scores(given, embeddings):
    pages = [PENGUIN, HERON, GLACIER]
    before, after = (
        Judge("birds", embeddings=embeddings).score(pages),
        Judge(**given, embeddings=embeddings).score(pages),
    )
    assert after[0] < 0.5 < before[0]
    assert after[1:] == before[1:]


@pytest.mark.slow
def test_a_qualifier_informs_and_a_quote_decides():
    assert Judge("glaciers since 1850").score([GLACIER])[0] > 0.2
    far = f"{GLACIER}\n{prose('cooking', 1, 3)} " + GLACIER * 30 + " Rock flour clouds the lake. " + GLACIER * 30
    scores = Judge('glaciers "rock flour"').score([GLACIER, far])
    assert scores[0] < 0.05 < scores[1]


def test_not_even_the_last_digit_of_a_feature_depends_on_the_pages_read_before():
    def features_of_last(*texts):
        scorer = PageScorer(options_for({"topic": "birds"}), "static")
        pages = [extract(RawResponse(url="http://a.test/", body=f"<p>{text}".encode())) for text in texts]
        return [scorer._example(page) for page in pages][-1].page_features.values.tolist()

    text = f"{HERON} {GLACIER}"
    assert features_of_last(text) == features_of_last(" ".join(reversed(text.split())), text)


@pytest.mark.slow
def test_a_score_does_not_depend_on_the_other_pages():
    pages = [GLACIER, SOURDOUGH, HERON]
    assert Judge("glaciers").score(pages) == [Judge("glaciers").score([page])[0] for page in pages]


@pytest.mark.slow
def test_the_encoder_reads_only_the_pages_whose_verdict_it_could_change(encoded_lengths):
    judge = Judge("tidewater glaciers", without="prefilter")
    judge.score([HERON])
    encoded_lengths.clear()
    judge.score([f"{SOURDOUGH}\n{prose('cooking', 1, 400)}"])
    assert not encoded_lengths
    judge.score([f"{GLACIER} Some end in the sea."])
    assert encoded_lengths


@pytest.mark.parametrize(
    ("topic", "kept"), [("java island", [True, False]), ("java programming language", [False, True])]
)
@pytest.mark.slow
def test_the_topics_word_in_another_sense_is_no_evidence(topic, kept):
    texts = [
        "Java\n\nJava is an island of Indonesia, between Sumatra and Bali. Jakarta lies on the north coast of Java.",
        "Java\n\nJava code is compiled to bytecode. Java programs are made of classes, and run on a virtual machine.",
    ]
    assert [score >= 0.5 for score in Judge(topic).score(texts)] == kept


def test_a_name_is_one_subject_in_either_spelling():
    assert Parser("en", wordnet=True).parse("Apollo programme").alternatives[0].subjects == ["Apollo programme"]


@pytest.mark.parametrize(
    "above",
    [
        '<link rel="up" href="/4" title="4. Glaciers">',
        '<nav aria-label="Breadcrumb"><a href="/">Home</a> <a href="/4">Glaciers</a></nav>',
    ],
)
@pytest.mark.slow
def test_a_page_meets_the_topic_by_the_title_of_its_chapter(above):
    markup = "<html><title>Crevasses</title>{}<p>Where the ice flows over a step, it cracks. Snow may hide the cracks."
    pages = [RawResponse(url="http://a.test/9", body=markup.format(part).encode()) for part in (above, "")]
    within, alone = map(extract, pages)
    assert (within.chapters[-1].endswith("Glaciers"), alone.chapters) == (True, ())
    scorer = PageScorer(options_for({"topic": "glaciers", "without": "prefilter"}), "")
    with_chapter, without = scorer.relevances([replace(page, kind=Kind.CONTENT) for page in (within, alone)])
    assert with_chapter > without


@pytest.mark.slow
def test_an_abbreviation_is_met_by_its_long_form_and_not_by_chance_initials():
    text = "Farm subsidies\n\nThe {} pays farmers for each hectare, and sets quotas for milk and sugar each year."
    spelled, chance = Judge("EU farm subsidies").score(map(text.format, ("European Union", "end user")))
    assert spelled >= 0.5
    assert spelled > chance + 0.1


@pytest.mark.slow
def test_the_encoder_reads_half_the_opening_of_a_page_that_is_scored_alone(encoded_lengths):
    judge = Judge("tidewater glaciers")
    judge.score([HERON])
    encoded_lengths.clear()
    judge.score([f"{GLACIER} A few reach the sea."])
    assert max(encoded_lengths) == HALF_THE_TOKENS


@pytest.mark.slow
def test_the_encoder_reads_less_of_a_clear_match_once_the_topic_has_proved_broad(encoded_lengths, monkeypatch):
    monkeypatch.setattr(topic_reader, "BROAD_TOPIC_PAGES", 2)
    crawl, longest = new_crawl(settings=CrawlSettings(embeddings=ENGLISH)), []
    for number in range(5):
        encoded_lengths.clear()
        add_page(crawl, f"http://a.test/{number}")
        longest.append(max(encoded_lengths))
    assert longest[0] > FEW_TOKENS
    assert longest[-1] == FEW_TOKENS
    assert crawl.store.record.counts()["kept"] == 5
