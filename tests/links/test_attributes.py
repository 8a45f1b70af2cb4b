import pytest
from hypothesis import given
from hypothesis import strategies as st

from focused.crawler.page_reader import PageReader
from focused.crawler.scope import Scope
from focused.extraction.document import Document, Link
from focused.text.encoders import load_embeddings
from focused.text.tokens import words_of
from focused.topic.builder import TopicBuilder
from tests.web import prose


def attributes(topic, link, text="", language="en", **options):
    reader = TopicBuilder(topic, language, load_embeddings().words, **options)
    document, topic = Document(url="http://a.test/", text=text, links=[link]), reader.topic(reader.choose_senses([]))
    return PageReader(scope=Scope(())).parse(document, topic).features.links["attributes"][0].tolist()


@pytest.mark.parametrize("index", range(4))
def test_each_attribute_answers_to_its_own_source(index):
    url, anchor, text, context = ("birds" if place == index else "taxes" for place in range(4))
    values = attributes("bird", Link(f"http://a.test/{url}", anchor, context), text)
    assert [value > 0 for value in values] == [place == index for place in range(4)]


@pytest.mark.parametrize(
    ("topic", "words", "expected"),
    [
        ("java", "Java", 1),
        ("java", "javascript", 0),
        ("java", "JavaScript", 0),
        ("java", "learnJavaToday", 1),
        ("xml", "XMLReader", 1),
        ("c++", "modern-c++", 1),
        ("c++", "c", 0),
        ("c#", "C#", 1),
        ("c#", "c++", 0),
        ("café", "Cafés", 1),
        ("café", "cafe\u0301", 1),
        ("file systems", "filesystem", 1),
        ("kubernetes operators", "kubernetes_basics", 0.5),
        ("health and medicine", "medicines", 1),
    ],
)
def test_words_match_whole_in_urls_and_anchors(topic, words, expected):
    link = Link(f"http://a.test/x/{words.replace('#', '%23')}.html", words)
    assert attributes(topic, link, wordnet=False)[:2] == [expected, expected]


@pytest.mark.parametrize(
    ("language", "topic", "anchor"), [("de", "Vögel", "den Vögeln"), ("zh", "鸟类", "中国的鸟类很多")]
)
def test_other_languages_match(language, topic, anchor):
    assert attributes(topic, Link("http://a.test/x", anchor), language=language)[1] == 1


def test_a_phrases_terms_are_found_in_text():
    link = Link("http://a.test/x")
    assert attributes("stock market", link, "a technical analysis")[2] > 0
    assert attributes("stock market", link, "an analysis, technical")[2] == 0


def test_wordnet_knows_that_a_zebra_is_a_mammal():
    zebra = Link("http://a.test/x", "zebra")
    assert attributes("mammals", zebra)[1] > 0.9
    assert attributes("mammals", zebra, wordnet=False)[1] == 0


@pytest.mark.parametrize(
    ("topic", "samples", "options", "sense"),
    [
        ("java island", "java programming", {}, ["java.n.01"]),
        ("java coffee", "java programming", {}, ["coffee.n.01"]),
        ("java programming", "java island", {}, ["java.n.03"]),
        ("java", "java island", {}, ["java.n.01"]),
        ("java", "java coffee", {}, ["coffee.n.01"]),
        ("java", "java programming", {}, ["java.n.03"]),
        ("java", "java island", {"exclude": ["island", "coffee"]}, ["java.n.03"]),
        ("python", "java programming", {}, []),
        ("kubernetes operators", "tax", {}, []),
    ],
)
def test_the_sense_follows_the_phrase_and_else_the_samples(topic, samples, options, sense):
    reader = TopicBuilder(topic, "en", load_embeddings().words, **options)
    chosen = reader.topic(reader.choose_senses([prose(samples, n, 30) for n in range(5)]))
    assert [one.name for one in chosen.senses] == sense


@given(st.text())
def test_the_quick_way_to_split_agrees_with_the_general_one(text):
    assert [*words_of(text), "c#"] == words_of(f"{text} c#")
