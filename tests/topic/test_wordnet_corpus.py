"""The shipped table of WordNet. The expected values are those of nltk's reader."""

import subprocess
import sys

import pytest

from focused.topic.wordnet_corpus import open_wordnet


def names(synsets):
    return [synset.name() for synset in synsets]


def test_the_senses_of_a_word_come_commonest_first():
    java = open_wordnet().synsets("Java")
    assert names(java) == ["java.n.01", "coffee.n.01", "java.n.03"]
    assert [sense.lexname() for sense in java] == ["noun.location", "noun.food", "noun.communication"]


@pytest.mark.parametrize(
    ("word", "lemma"),
    [("geese", "goose"), ("churches", "church"), ("flew", "fly"), ("kubernetes", None), ("", None), ("\ud800", None)],
)
def test_a_form_leads_to_its_lemma(word, lemma):
    assert open_wordnet().morphy(word) == lemma


def test_a_definition_leaves_out_the_examples():
    coffee = open_wordnet().synset("coffee.n.01")
    assert coffee.definition() == "a beverage consisting of an infusion of ground coffee beans"
    assert coffee.gloss() == f'{coffee.definition()}; "he ordered a cup of coffee"'


def test_relations_lead_to_other_synsets():
    dog, cat = map(open_wordnet().synset, ("dog.n.01", "cat.n.01"))
    assert names(dog.parents()) == ["domestic_animal.n.01", "canine.n.02"]
    assert dog.shortest_path_distance(cat) == 4
    assert dog.lemma_counts() == {"dog": 42, "domestic_dog": 0, "Canis_familiaris": 0}


def test_reading_a_topic_does_not_wait_for_nltk_to_load():
    code = "import focused, sys; focused.Judge('birds', embeddings='static').score(['owl'])"
    assert (
        subprocess.check_output([sys.executable, "-c", f"{code}; print('nltk' in sys.modules)"], text=True) == "False\n"
    )
