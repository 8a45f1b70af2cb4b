"""A user's thesaurus, in SKOS."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.parsers import expat

from focused.base.errors import FocusedError, need_extra
from focused.base.files import read_text
from focused.base.spelling import option
from focused.text.tokens import words_of
from focused.topic.topic import Topic

MAX_EXPANSION = 10  # XML entities that shorten URIs stay under 2


@lru_cache(maxsize=1)
def read_skos(path: Path) -> tuple[dict[Any, list[str]], dict[Any, list[Any]]]:
    """Return each concept's labels, and its broader, narrower and related concepts."""
    need_extra("rdflib", "skos", option("ontology"))
    from rdflib import SKOS, Graph

    text = read_text(path).lstrip()
    is_xml = text.startswith(("<?xml", "<rdf:", "<!"))
    try:
        if is_xml and "<!ENTITY" in text:
            _check_expansion(text)
        graph = Graph().parse(data=text, format="xml" if is_xml else "turtle")
    except Exception as error:  # each parser has its own kinds
        raise FocusedError(f"{path} is not SKOS in Turtle or RDF/XML: {' '.join(str(error).split())[:200]}") from None
    labels, neighbours = defaultdict(list), defaultdict(list)
    for kind in (SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel):
        for concept, label in graph.subject_objects(kind):
            labels[concept].append(str(label))
    for relation in (SKOS.broader, SKOS.narrower, SKOS.related):
        for one, other in graph.subject_objects(relation):
            neighbours[one].append(other)
            neighbours[other].append(one)
    return labels, neighbours


def _check_expansion(text: str) -> None:
    """Raise ValueError if XML entities expand the text too far. The RDF parser would take hours over them."""
    left = MAX_EXPANSION * len(text)

    def spend(content: str, attributes: dict[str, str] | None = None) -> None:
        nonlocal left
        left -= len(content) + sum(map(len, (attributes or {}).values()))
        if left < 0:
            raise ValueError(f"its entities expand it past the limit of {MAX_EXPANSION} times its size")

    parser = expat.ParserCreate()
    parser.CharacterDataHandler = parser.StartElementHandler = spend
    parser.Parse(text, True)


def concept_distances(path: Path, topic: Topic, key: Callable[[Sequence[str]], str]) -> dict[str, int]:
    """Return the length of the path to the topic from each label, by the `key` of its words."""
    labels, neighbours = read_skos(path)
    wanted = {key(group) for group in (*topic.keyword_groups, words_of(topic.phrase))}
    steps = {concept: 0 for concept, names in labels.items() if any(key(words_of(name)) in wanted for name in names)}
    if not steps:
        raise FocusedError(f"No concept in {path} is labelled {topic.phrase!r}: use one of its labels as the topic.")
    queue = deque(steps)
    while queue:
        concept = queue.popleft()
        for other in neighbours[concept]:
            if other not in steps:
                steps[other] = steps[concept] + 1
                queue.append(other)
    return {key(words_of(name)): steps[concept] for concept in reversed(steps) for name in labels[concept]}
