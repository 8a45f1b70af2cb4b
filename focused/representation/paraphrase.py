"""How a topic was read, in words."""

from collections.abc import Iterator, Sequence

from focused.representation.parts import Part
from focused.representation.topic import Branch, Topic
from focused.representation.words import words_of

EXAMPLES = 2


def paraphrase(topic: Topic) -> Iterator[str]:
    branches = [_branch(branch) for branch in topic.branches]
    is_plain = len(branches) == 1 and branches[0] == _quoted(topic.phrase) and not topic.exclusions
    is_none_known = is_plain and topic.other_senses and not topic.senses and not topic.hint
    if is_none_known:
        yield f"Reading {branches[0]} as the first pages use it, which is none of its senses in WordNet."
    elif not is_plain or not (topic.glossed or topic.hint):
        unwanted = f"; but not on {' or '.join(map(_with_kin, topic.exclusions))}" if topic.exclusions else ""
        yield f"Looking for pages on {', or on '.join(branches)}{unwanted}."
    for sense in topic.glossed:
        yield f"Reading {_quoted(sense.word)} as: {sense.gloss}."
    for branch in topic.branches if topic.hint and not topic.glossed else ():
        yield f"Reading {_quoted(branch.subjects[0].shown)} in the sense of: {topic.hint}."


def _branch(branch: Branch) -> str:
    subjects = [part.shown for part in branch.subjects]
    text = " with ".join(map(_quoted, subjects)) if len(subjects) < 3 else _quoted(" ".join(subjects))
    qualifiers = [_with_kin(part) for part in branch.qualifiers if part.shown not in subjects]
    return f"{text} that mention {' and '.join(qualifiers)}" if qualifiers else text


def _with_kin(part: Part) -> str:
    """Show a few of the other words that count for the part."""
    own = set(words_of(part.shown.lower()))
    kin: Sequence[str] = [name for name in part.kin if own.isdisjoint(words_of(name.lower())) and " " not in name]
    examples = kin[len(kin) // 4 :: len(kin) // EXAMPLES + 1][:EXAMPLES]
    return _quoted(part.shown) + (f" (or {', '.join(examples)} and the like)" if len(kin) > EXAMPLES else "")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', "") + '"'
