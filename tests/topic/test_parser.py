import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focused.text.encoders import load_embeddings
from focused.topic.builder import TopicBuilder
from focused.topic.parser import Parser
from focused.topic.topic import paraphrase


def parsed(phrase, language="en"):
    """Write alternatives between bars, qualifiers in brackets, and exclusions after a minus."""
    found = Parser(language, wordnet=language == "en").parse(phrase)
    alternatives = (
        " ".join([" + ".join(one.subjects), *(f"[{'/'.join(options)}]" for options in one.qualifiers)])
        for one in found.alternatives
    )
    return " - ".join([" | ".join(alternatives), *found.exclusions])


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("British monarchs of the 18th century", "monarchs [British] [18th century]"),
        ("battles of World War II", "battles [World War II]"),
        ("Kenya's tea exports", "tea + exports [Kenya]"),
        ("wars between 1900 and 1950", "wars [between 1900 and 1950]"),
        ("18th and 19th century novels", "novels [18th century/19th century]"),
        ("cities of North and South Korea", "cities [North Korea/South Korea]"),
        ("West German banks", "banks [West German]"),
        ("Latin American music", "music [Latin American]"),
        ("southern France", "southern France"),
        ("French and German wine", "wine [French/German]"),
        ("tea, rice and maize from Kenya", "tea [Kenya] | rice [Kenya] | maize [Kenya]"),
        ("history of dance and opera", "history + dance | history + opera"),
        ("bees, wasps or ants", "bees | wasps | ants"),
        ("France and Germany", "France | Germany"),
        ("hepatitis B and C", "hepatitis B | hepatitis C"),
        ("rock and roll", "rock and roll"),
        ("French horn", "French horn"),
        ("turkey recipes", "turkey + recipes"),
        ("mammals other than cats and dogs", "mammals - cats - dogs"),
        ("fruit, except apples", "fruit - apples"),
        ("tea but not from China", "tea - China"),
        ("cakes without nuts", "cakes - nuts"),
        ("jaguar -car", "jaguar - car"),
        ("non-European rivers", "rivers - European"),
        ("non-fiction", "non-fiction"),
        ('"Doctors without Borders"', '"Doctors without Borders"'),
        ("“deep learning” in medicine", 'medicine ["deep learning"]'),
        ("to be or not to be", '"to be or not to be"'),
        ("I'm looking for articles on bees, please", "bees"),
        ("places in Portugal", "places [Portugal]"),
        ("the Thirty Years' War, 1618-1648", "Thirty Years' War [1618-1648]"),
        ("how can I prune apple trees?", "prune + apple trees"),
        ("why does bread not rise?", "bread + rise"),
        ("We need good sources on bees, for a lecture. Thanks! Please skip honey.", "bees - honey"),
        ("vegan desserts, no nuts", "vegan + desserts - nuts"),
        ("U.S. Capitol", "Capitol [U.S.]"),
        ("information theory", "information theory"),
        ("IT security", "IT + security"),
        ("can bus", "CAN + bus"),
        ("vitamin E", "vitamin E"),
        ("vitamin a", "vitamin A"),
        ("die casting", "die + casting"),
        ("human Y chromosome", "human + Y chromosome"),
    ],
)
def test_english_phrases_fall_into_their_parts(phrase, expected):
    assert parsed(phrase) == expected


@pytest.mark.parametrize(
    ("language", "phrase", "expected"),
    [
        ("de", "Ich suche Seiten über Musik ohne Oper", "Musik - Oper"),
        ("de", "Recht", "Recht"),
        ("es", "vitamina E y cocina", "vitamina + E | cocina"),
        ("fr", "histoire de l'art sauf la peinture", "histoire + art - peinture"),
        ("ru", "музыка, кроме оперы", "музыка - оперы"),
        ("zh", "音乐不包括歌剧", "音乐 - 歌剧"),
        ("fi", "musiikki, tanssi -ooppera", "musiikki | tanssi - ooppera"),
    ],
)
def test_each_language_has_its_own_small_words(language, phrase, expected):
    assert parsed(phrase, language) == expected


def test_a_search_gets_the_topic_without_its_frame_and_in_few_words():
    parse = Parser("en", wordnet=True).parse
    assert parse("I would like articles about tidal power, for my thesis").queries(apart=True) == ["tidal power"]
    (query,) = parse("small wooden fishing boat hull repair using epoxy resin").queries(apart=True)
    assert (len(query.split()), "epoxy" in query) == (5, True)


def lines(phrase):
    reader = TopicBuilder(phrase, "en", load_embeddings().words)
    return "\n".join(paraphrase(reader.topic(reader.choose_senses([]))))


@pytest.mark.parametrize(
    ("phrase", "said", "unsaid"),
    [
        ("python programming language", 'Reading "python" in the sense of: programming language', "Apollo"),
        ("mercury planet", "the smallest planet", "metal"),
        ("Apollo programme", "space flights", "television"),
        ("CAN bus", '"CAN" with "bus"', "vehicle"),
        ("African birds but not owls", 'that mention "African"', "girl"),
        ("birds but not owls", 'but not on "owls"', "girl"),
    ],
)
def test_the_reading_is_told_truly(phrase, said, unsaid):
    assert said in lines(phrase)
    assert unsaid not in lines(phrase)


WORDS = """and or not but of in the , ; " ' - -x non- A B IT us 1990s 18th century 1900 between Peru French java birds
planet ( ) 's I want pages about 鸟 é & please without _ . c++""".split()


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS), max_size=7), st.sampled_from(WORDS[9:-3]), st.sampled_from(["en", "de"]))
def test_any_phrase_with_a_word_is_a_topic(words, last, language):
    reader = TopicBuilder(" ".join([*words, last, "x"]), language, load_embeddings().words)
    topic = reader.topic(reader.choose_senses([]))
    assert all(topic.keyword_groups)
    assert list(paraphrase(topic))


def test_an_apposition_is_one_thing_and_a_list_with_articles_is_several():
    def count(phrase):
        return len(Parser("en", wordnet=True).parse(phrase).alternatives)

    assert list(map(count, ["Java, the island", "Python, the programming language"])) == [1, 1]
    assert list(map(count, ["comets, the moon and the sun", "comets and the moon", "comets, asteroids"])) == [3, 2, 2]
