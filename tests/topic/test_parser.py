import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focused.text.encoders import load_embeddings
from focused.text.tokens import STOP_WORDS
from focused.topic.builder import TopicBuilder
from focused.topic.parser import Parser
from focused.topic.topic import paraphrase


def parsed(phrase, language="en"):
    """Write alternatives between bars, qualifiers in brackets, and exclusions after a minus."""
    found = Parser(language, wordnet=language == "en").parse(phrase)
    alternatives = (
        " ".join([" + ".join(one.subjects), *(f"[{name}]" for name in one.qualifiers)]) for one in found.alternatives
    )
    return " - ".join([" | ".join(alternatives), *found.exclusions])


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("British monarchs of the 18th century", "monarchs [British] [18th century]"),
        ("battles of World War II", "battles [World War II]"),
        ("Kenya's tea exports", "tea + exports [Kenya]"),
        ("wars between 1900 and 1950", "wars [between 1900 and 1950]"),
        ("18th and 19th century novels", "novels [18th century] | novels [19th century]"),
        ("cities of North and South Korea", "cities [North Korea] | cities [South Korea]"),
        ("West German banks", "banks [West German]"),
        ("Latin American music", "music [Latin American]"),
        ("southern France", "southern France"),
        ("French and German wine", "wine [French] | wine [German]"),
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


def topic_of(phrase):
    builder = TopicBuilder(phrase, "en", load_embeddings().words)
    return builder.topic(builder.choose_senses([]))


def lines(phrase):
    return "\n".join(paraphrase(topic_of(phrase)))


PLAIN = [
    "redis sorted set commands",
    "database indexes",
    "huge pages on Linux",
    "find command options",
    "content caching in nginx",
    "reading to children",
    "news sites in Germany",
    "Elizabeth I portraits",
    "Kafka consumer groups",
    "climate change and agriculture",
    "browser exploits and their fixes in Firefox",
    "small wooden fishing boat hull repair with epoxy resin",
]


@pytest.mark.parametrize("phrase", [*PLAIN, "mercury planet", "java island", "python programming language"])
def test_a_plain_topic_loses_no_word(phrase):
    topic = topic_of(phrase)
    words = [word for word in phrase.split() if word not in STOP_WORDS]
    (branch,) = topic.branches
    facets = [*branch.subjects, *branch.qualifiers]
    assert topic.wanted == phrase
    assert [word for word in topic.keyword_groups[0] if word != "I"] == [word for word in words if word != "I"]
    assert sorted(word for facet in facets for word in facet.shown.split()) == sorted(words)
    assert {facet.weight for facet in facets} == {1.0}
    for apart in (True, False):
        assert Parser("en", wordnet=True).parse(phrase).queries(apart=apart)[0] == phrase


@pytest.mark.parametrize("phrase", [*PLAIN, "My Little Pony", "birds", "chemistry", "African birds"])
def test_a_plain_topic_is_shown_as_typed(phrase):
    assert lines(phrase) == f'Looking for pages on "{phrase}".'


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("bees and wasps", ["bees", "wasps"]),
        ("tea and rice from Kenya", ["tea from Kenya", "rice from Kenya"]),
        ("reading and writing CSV files in Go", ["reading CSV files in Go", "writing CSV files in Go"]),
        ("board and card games", ["board games", "card games"]),
        ("civil rights and liberties", ["civil rights", "civil liberties"]),
        ("air pollution, causes and effects", ["air pollution, causes", "air pollution, effects"]),
        ("video input and output", ["video input", "video output"]),
        ("postgres backup and restore", ["postgres backup", "postgres restore"]),
        ("Django models and database migrations", ["Django models", "Django database migrations"]),
        ("solar panels and wind turbines", ["solar panels", "wind turbines"]),
        ("birds of Kenya and mammals of Peru", ["birds of Kenya", "mammals of Peru"]),
        ("effects of caffeine and alcohol on sleep", ["effects of caffeine on sleep", "effects of alcohol on sleep"]),
        ("inflation: causes and effects", ["inflation: causes", "inflation: effects"]),
        ("French Revolution, causes and effects", ["French Revolution, causes", "French Revolution, effects"]),
        ("I'm writing about inflation. I need causes and effects.", ["inflation: causes", "inflation: effects"]),
        ("I want pages about bees. Also volcanoes.", ["bees", "volcanoes"]),
    ],
)
def test_alternatives_keep_the_words_that_they_share(phrase, expected):
    assert list(topic_of(phrase).alternatives) == expected


@pytest.mark.parametrize(
    "phrase",
    [
        "sleep and memory",
        "asthma, diagnosis and consequences",
        "trade between China and Japan",
        "git rebase and merge conflicts",
        "install and configure nginx",
        "postgres, connection pooling",
        "the Black Death and its causes and effects",
        "bees, for a school course",
        "Our team is migrating to Kubernetes and we need guides on network policies",
    ],
)
def test_unlike_things_are_one_topic(phrase):
    assert len(topic_of(phrase).branches) == 1


@pytest.mark.parametrize(
    ("sentence", "wanted"),
    [
        ("articles about tidal power", "tidal power"),
        ("pages that describe coral reefs, for a lesson", "coral reefs"),
        ("how to set up a firewall on debian", "set up a firewall on debian"),
        ("why is my postgres query slow", "postgres query slow"),
        ("I need the docs on how the Go garbage collector works, for a talk I'm giving", "Go garbage collector"),
        ("what is the best way to train a language model", "train a language model"),
        ("I'm writing a paper on the Cold War and need material about its causes", "Cold War and its causes"),
    ],
)
def test_a_sentence_keeps_its_topic_words_wherever_they_stand(sentence, wanted):
    assert topic_of(sentence).wanted == wanted


def test_a_word_that_is_probably_frame_weighs_less_and_is_no_keyword():
    topic = topic_of("guide to sourdough baking")
    weights = {facet.shown: facet.weight for facet in topic.branches[0].subjects}
    assert 0 < weights.pop("guide") < 1
    assert weights == {"sourdough": 1, "baking": 1}
    assert topic.keyword_groups == [["sourdough", "baking"]]


def test_a_long_query_is_followed_by_its_most_telling_words():
    phrase = "small wooden fishing boat hull repair using epoxy resin"
    whole, short = Parser("en", wordnet=True).parse(phrase).queries(apart=True)
    assert (whole, len(short.split()), "epoxy" in short) == (phrase, 5, True)


@pytest.mark.parametrize(
    ("phrase", "word"),
    [
        ("sorting lists in Java", "Java"),
        ("apache access logs", "apache"),
        ("python decorators", "python"),
        ("rust ownership", "rust"),
        ("Android app widgets", "Android"),
        ("git branches", "git"),
        ("Kafka consumer groups", "Kafka"),
    ],
)
def test_a_products_name_takes_no_sense_that_the_other_words_do_not_support(phrase, word):
    (branch,) = topic_of(phrase).branches
    (facet,) = (facet for facet in [*branch.subjects, *branch.qualifiers] if facet.shown == word)
    assert {term.lower() for term in facet.expansions} == {word.lower()}
    assert not facet.contrasts


def test_a_sense_that_fits_the_other_words_is_taken():
    assert "java.n.01" in topic_of("volcanoes of Java").sense_names


def test_one_alternatives_place_does_not_count_against_another():
    french, _ = topic_of("French and German wine").branches
    assert {"Germany", "Italy"}.intersection(french.qualifiers[0].contrasts) == {"Italy"}


@pytest.mark.parametrize(
    ("phrase", "names"),
    [("java island", ["java.n.01"]), ("database indexes", ["index.n.04"]), ("python", ["hint:programming language"])],
)
def test_stored_names_of_senses_are_used(phrase, names):
    topic = TopicBuilder(phrase, "en", load_embeddings().words).topic(names)
    assert [sense.name for sense in topic.senses] == names or f"hint:{topic.hint}" in names


@pytest.mark.parametrize(
    ("phrase", "said", "unsaid"),
    [
        ("python programming language", 'Reading "python" in the sense of: programming language', "Apollo"),
        ("mercury planet", "the smallest planet", "metal"),
        ("planet Mercury", "the smallest planet", "metal"),
        ("CAN bus", '"CAN bus"', "vehicle"),
        ("African birds but not owls", 'on "African birds"; but', "girl"),
        ("birds but not owls", 'but not on "owls"', "girl"),
    ],
)
def test_the_reading_is_told_truly(phrase, said, unsaid):
    assert said in lines(phrase)
    assert unsaid not in lines(phrase)


WORDS = """and or not but of in the , : ; " ' - -x non- A B IT us 1990s 18th century 1900 between Peru French java birds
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
