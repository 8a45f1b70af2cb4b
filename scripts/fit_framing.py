"""Make models/framing.npz, which tells the topic of an English sentence from its frame. It takes about a minute.

python -m scripts.fit_framing ../shared/testbed models/framing.npz

The frames below are model-written. They are filled with the names of the test bed's categories, with the subjects of
its questions, and with WordNet's nouns. Every fifth frame and every fifth topic is held out for the figures it prints.
"""

import argparse
import random
import re
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.testbed import import_testbed
from focused.topic import framing
from focused.topic.names import _lands
from focused.topic.wordnet_corpus import open_wordnet

SENTENCES = 14_000
CHOICES = {
    "we": "I|we|I|our team|my students|our lab|my supervisor|a client",
    "want": "want|need|would like|am looking for|are after|require|am interested in|are searching for|am collecting"
    "|am trying to find|hope to find|would love|am gathering|only want|just need|really need|am seeking",
    "make": "am putting together|are assembling|am compiling|are creating|want to build|need to make|am writing"
    "|are preparing|am working on|have to give|am doing|are training|are building|am making|plan to publish",
    "work": "a dataset|a reading list|a report|a text collection|a thesis|a search engine|a language model|a talk"
    "|an archive|a literature review|a knowledge base|a blog post|a lesson|some research|a project|a training corpus"
    "|an essay|a newsletter|a chatbot|a survey|a presentation|a study guide",
    "pages": "pages|articles|web pages|documents|texts|material|information|resources|content|anything|everything"
    "|sources|papers|posts|websites|stuff|sites|writing|guides|tutorials|reading|stories|discussions|explanations"
    "|details|facts|news|background|references|documentation|all|info|data|reports|something|things",
    "good": "||||||good|some|recent|in-depth|reliable|any|introductory|the best|detailed|all the|useful|high-quality",
    "about": "about|about|on|on|regarding|concerning|related to|covering|dealing with|to do with|discussing"
    "|that discuss|that describe|which cover|that talk about|that are about|focused on|on the subject of|devoted to"
    "|on the topic of|explaining|describing|that deal with|that teach|introducing|which explain|relevant to|around",
    "get": "find|find me|get me|collect|gather|show me|give me|crawl|fetch|search for|look for|download|help me find"
    "|can you find|could you collect|please find|please gather|let's collect|bring me|look up|list",
    "learn": "learn about|know about|read about|understand|study|know more about|find out about|read up on|explore"
    "|research|learn more about|get into|get started with|know everything about|catch up on|learn|teach",
    "aim": "for my thesis|for a university seminar|for our research project|for beginners|for my students|for work"
    "|to train a language model|for a class I teach|for an upcoming exam|for a general audience|for my homework"
    "|for a high school lesson|for a presentation|so that I can write a summary|for our search index|in plain language"
    "|suitable for children|at an introductory level|in as much detail as possible|for a college class|if possible"
    "|please|thanks|and related topics|and similar things|in general|and anything related|for a book I am writing"
    "|to use in a dataset|aimed at non-experts|because I have a test next week|for teaching|in English|in depth"
    "|for an online course|written for students|and nothing else|of any kind|from reliable sources|for my corpus"
    "|for <work> <doing>|for <work> <doing>|as background for <work> <doing>|because <we> <make> <work>",
    "doing": "I'm writing|I'm preparing|we're making|I have to give|that I'm putting together|we are giving|I'm doing"
    "|we're planning|that is due soon|I'm working on|we're running|I'm teaching",
}
FRAMES = """<we> <want> <good> <pages> <about> {}
<we> <want> <good> <pages> <about> {}
<we> <make> <work> <about> {}
<we> <make> <work> and <want> <pages> <about> {}
<get> <good> <pages> <about> {}
<get> <good> <pages> <about> {}
<good> <pages> <about> {}
<good> <pages> <about> {}
<we> want to <learn> {}
I'd like to <learn> {}
help me <learn> {}
I'm trying to <learn> {}
where can I <learn> {}
<aim> , <we> <want> <pages> <about> {}
looking for <good> <pages> <about> {}
tell me about {}
tell me everything you can about {}
teach me about {}
explain {}
can you explain {} to me
what is {}
what are {}
what is known about {}
what do people say about {}
what has been written <about> {}
what do I need to <learn> {}
what is there to <learn> {}
what does a beginner need to know about {}
what are the most important things to <learn> {}
how does {} work
how do {} work
why does {} matter
<we> <want> <pages> <about> how {} works
what should a newcomer know about {}
what do we know about {}
which <pages> are <about> {}
are there any <good> <pages> <about> {}
is there <pages> <about> {}
who has written <about> {}
where can I find <good> <pages> <about> {}
I am curious about {}
I'm interested in {}
I have a question about {}
I care about {}
my topic is {}
the subject of my project is {}
our focus is on {}
my research is <about> {}
the <pages> should be <about> {}
each page must be <about> {}
it should cover {}
keep <good> <pages> <about> {}
also include <pages> <about> {}
I am especially interested in {}
an introduction to {}
an overview of {}
a beginner's guide to {}
the basics of {}
<work> <about> {}
{} is what I want to <learn>
{} is the topic of <work> that <we> <make>
<pages> <about> {} would be useful
<pages> <about> {} are welcome too
<pages> where {} is the main subject
<pages> in which people discuss {}
as a student , I need to <learn> {}
I am a teacher and <want> <pages> <about> {}
hi , <get> <pages> <about> {}""".split("\n")
ASKING = "how do I {}|how can I {}|how to {}|how do you {}|what is the best way to {}|I want to know how to {}"
ASKING += "|<pages> <about> how to {}|how should we {}|can I {}|is it possible to {}|show me how to {}|how would one {}"
# The topic's words need not stand together.
IN_TWO_PARTS = """<we> <make> <work> <about> {} and <want> <pages> <about> {}
<we> <want> <pages> <about> {} , and above all <pages> <about> {}
I have {} and want to <learn> {}
we use {} and <want> <good> <pages> <about> {}
we are moving to {} , so <get> <pages> <about> {}
I'm new to {} and would like to <learn> {}
for {} , where can I <learn> {}""".split("\n")
NO_TOPIC = """it is <aim>|this is <aim>|<we> <make> <work>|<we> <make> <work> <aim>
|thanks|thank you|hello|thank you very much|thanks in advance
|the <pages> should be reliable|longer <pages> are better|I prefer <good> <pages>|any level of detail is fine
|I am a graduate student|we are a small research group|I work at a university|they will be used <aim>
|it should be easy to read|quality matters more than quantity|I do not know much about it yet|I am new to this field
|<we> <want> as many <pages> as possible|the results go into <work>|old and new <pages> are both fine
|I am a teacher|that is all I need|the deadline is next month|we need about a thousand <pages>""".replace("\n", "")
_OPENING = re.compile(r"how (?:to|do i|can i|do you) (.{8,60}?)\??$", re.IGNORECASE)


def filled(frame, draw):
    return re.sub(r"<(\w+)>", lambda slot: filled(draw.choice(CHOICES[slot[1]].split("|")), draw), frame)


def split(text):
    return re.findall(r",|[^\s,()?!:.]+", text)


def topics_of(testbed):
    """Return names, and things that people ask how to do."""
    import_testbed(testbed)
    import many

    sets = {name: many.load(name) for name in many.TOPICS}
    labels = sorted({label for pages in sets.values() for page in pages for label in page["labels"]})
    names = [label.rpartition("/")[2] for label in labels]
    draw = random.Random(0)
    nouns = [lemma.replace("_", " ") for lemma in open_wordnet().noun_lemmas()]
    joints = ["of", "in", "and", "for", "", "", ",", "or", "on", "with", "from"]
    short = [name.lower() for name in names if len(name.split()) < 3]
    pairs = [f"{draw.choice(short)} {draw.choice(joints)} {draw.choice(short)}" for _ in range(1500)]
    wordnet = open_wordnet()
    common = [noun for noun in sorted(nouns) if len(wordnet.senses(noun).get("n", ())) > 3]
    common = [noun for noun in common if f"|{noun}s|" not in f"|{CHOICES['pages']}|"]
    places = sorted({land.lemma_names()[0].replace("_", " ") for land in _lands()})
    pairs += [f"{draw.choice(common)}s {draw.choice(joints[:4])} {draw.choice(places + short)}" for _ in range(1200)]
    pairs += [f"{draw.choice(common)}s {draw.choice(joints[:2])} {draw.choice(places)}" for _ in range(600)]
    titles = [page["title"] for name in ("vital", "openstax") for page in sets[name] if page["title"]]
    tasks = [found[1] for page in sets["stackexchange"] if (found := _OPENING.match(page["title"]))]
    works = CHOICES["work"].split("|")  # what frames one topic is another's subject
    tasks += [f"{verb} {work}" for work in works for verb in ("write", "build", "train", "plan", "evaluate")]
    return [*names, *pairs, *draw.sample(titles, 1200), *draw.sample(sorted(nouns), 600)], tasks


def sentence(names, tasks, frames, draw):
    """Return its words, and whether each belongs to the topic."""
    kind, topic = draw.random(), draw.choice(names)
    frame = draw.choice(frames) if kind < 0.55 else "{}"
    if kind > 0.93:
        frame, topic = draw.choice(NO_TOPIC.split("|")) + " {}", ""
    elif kind > 0.85:
        frame, topic = draw.choice(ASKING.split("|")), draw.choice(tasks)
    elif kind > 0.77:
        frame = draw.choice(IN_TWO_PARTS)
    if topic and draw.random() < (0.1 if frame == "{}" else 0.35):
        frame += draw.choice([" , <aim>", " <aim>", " , <aim>", " <aim> , <aim>"])
    words, *later = (split(part) for part in filled(frame, draw).split("{}"))
    labels = [False] * len(words)
    for after in later:
        own = split(topic.lower() if draw.random() < 0.6 else topic)
        words += own + after
        labels += [True] * len(own) + [False] * len(after)
        topic = draw.choice(names)
    return words, labels


def fit(names, tasks, frames, out):
    draw = random.Random(0)
    made = [pair for _ in range(SENTENCES) if (pair := sentence(names, tasks, frames, draw))[0]]
    features = np.concatenate([framing.word_features(words) for words, _ in made])
    network = MLPClassifier(64, alpha=0.03, batch_size=512, learning_rate_init=0.003, max_iter=12, random_state=0)
    network.fit(features, np.concatenate([labels for _, labels in made]))
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    weights = {"hidden": hidden, "hidden_bias": hidden_bias, "output": output[:, 0], "output_bias": output_bias}
    np.savez(out, **{name: values.astype(np.float16) for name, values in weights.items()})
    framing._weights.cache_clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testbed", type=Path)
    parser.add_argument("out", type=Path, help="the shipped file, since the figures are of that")
    args = parser.parse_args()
    names, tasks = topics_of(args.testbed)
    fit(*([one for n, one in enumerate(some) if n % 5] for some in (names, tasks, FRAMES)), args.out)
    draw, right = random.Random(1), {"topic words kept": [], "frame words weighed down": []}
    for _ in range(2000):
        words, labels = sentence(names[::5], tasks[::5], FRAMES[::5], draw)
        if all(labels) or not words:
            continue
        for odds, is_topic in zip(framing.topic_odds(words), labels, strict=True):
            right["topic words kept" if is_topic else "frame words weighed down"].append((odds >= 1) == is_topic)
    print({kind: round(float(np.mean(rows)), 3) for kind, rows in right.items()})
    fit(names, tasks, FRAMES, args.out)


if __name__ == "__main__":
    main()
