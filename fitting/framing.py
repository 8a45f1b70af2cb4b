"""Make framing.npz, which tells the topic of an English sentence from its frame. It takes about two minutes.

The frames are filled with the names of the pages' categories, with those pages' titles, and with WordNet's nouns.
Every fifth frame and every fifth topic is held out for the figures that it prints.
"""

import random
import re
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from fitting.command import parser_for_fit, run
from fitting.frames import ASKING, CHOICES, FRAMES, IN_TWO_PARTS, NO_TOPIC, contracted, filled
from fitting.labelled_sets import read_sets
from fitting.manifest import SEED, record
from focused.base.errors import FocusedError
from focused.topic import framing
from focused.topic.names import _lands
from focused.topic.wordnet_corpus import open_wordnet

NETWORKS = 3  # their log-odds are averaged, since a single one depends much on its seed
SENTENCES = 28_000  # for each network
WORK_SHARE = 0.25  # of the things that people ask how to do
LEAST_CATEGORIES = 5
TITLES, TITLE_WORDS = 1_200, 4  # so many titles are taken as topics, of so many words at most
_OPENING = re.compile(r"how (?:to|do i|can i|do you) (.{8,60}?)\??$", re.IGNORECASE)


def split(text):
    return re.findall(r",|[^\s,()?!:.]+", text)


def topics_of(pages):
    """Return names, and things that people ask how to do."""
    labels = sorted({label for page in pages for label in page.categories})
    names = [label.rpartition("/")[2] for label in labels]
    draw = random.Random(SEED)
    nouns = [lemma.replace("_", " ") for lemma in open_wordnet().noun_lemmas()]
    joints = ["of", "in", "and", "for", "", "", ",", "or", "on", "with", "from"]
    short = [name.lower() for name in names if len(name.split()) < 3]
    if len(short) < LEAST_CATEGORIES:
        raise FocusedError(f"The sets' pages need at least {LEAST_CATEGORIES} `categories` of one or two words.")
    pairs = [f"{draw.choice(short)} {draw.choice(joints)} {draw.choice(short)}" for _ in range(1500)]
    wordnet = open_wordnet()
    common = [noun for noun in sorted(nouns) if len(wordnet.senses(noun).get("n", ())) > 3]
    common = [noun for noun in common if f"|{noun}s|" not in f"|{CHOICES['pages']}|"]
    places = sorted({land.lemma_names()[0].replace("_", " ") for land in _lands()})
    pairs += [f"{draw.choice(common)}s {draw.choice(joints[:4])} {draw.choice(places + short)}" for _ in range(1200)]
    pairs += [f"{draw.choice(common)}s {draw.choice(joints[:2])} {draw.choice(places)}" for _ in range(600)]
    titles = [page.title for page in pages if 0 < len(page.title.split()) <= TITLE_WORDS and page.title[-1] != "?"]
    titles = draw.sample(titles, min(len(titles), TITLES))
    tasks = [found[1] for page in pages if (found := _OPENING.match(page.title))]
    return [*names, *pairs, *titles, *draw.sample(sorted(nouns), 600)], tasks


def task(tasks, draw):
    """Return something that people ask how to do. Some are the works that frame other topics, such as a thesis."""
    if tasks and draw.random() > WORK_SHARE:
        return draw.choice(tasks)
    return filled("<verb> <work>", draw)


def sentence(names, tasks, frames, draw):
    """Return its words, and whether each belongs to the topic."""
    kind, topic = draw.random(), draw.choice(names)
    frame = draw.choice(frames) if kind < 0.55 else "{}"
    if kind > 0.93:
        frame, topic = draw.choice(NO_TOPIC.split("|")) + " {}", ""
    elif kind > 0.85:
        frame, topic = draw.choice(ASKING.split("|")), task(tasks, draw)
    elif kind > 0.77:
        frame = draw.choice(IN_TWO_PARTS)
    if topic and draw.random() < (0.1 if frame == "{}" else 0.35):
        frame += draw.choice([" , <aim>", " <aim>", " , <aim>", " <aim> , <aim>"])
    frame = filled(frame, draw)
    if draw.random() < 0.5:
        frame = contracted(frame)
    words, *later = (split(part) for part in frame.split("{}"))
    labels = [False] * len(words)
    for after in later:
        own = split(topic.lower() if draw.random() < 0.6 else topic)
        words += own + after
        labels += [True] * len(own) + [False] * len(after)
        topic = draw.choice(names)
    return words, labels


def fit_network(names, tasks, frames, seed):
    draw = random.Random(seed)
    made = [pair for _ in range(SENTENCES) if (pair := sentence(names, tasks, frames, draw))[0]]
    features = np.concatenate([framing.word_features(words) for words, _ in made])
    network = MLPClassifier(64, alpha=0.03, batch_size=512, learning_rate_init=0.003, max_iter=12, random_state=seed)
    return network.fit(features, np.concatenate([labels for _, labels in made]))


def fit(names, tasks, frames):
    """Return the weights of one wide network, whose log-odds are the mean of several networks'."""
    networks = [fit_network(names, tasks, frames, seed) for seed in range(SEED, SEED + NETWORKS)]
    return framing.Network(
        hidden=np.hstack([network.coefs_[0] for network in networks]),
        hidden_bias=np.concatenate([network.intercepts_[0] for network in networks]),
        output=np.concatenate([network.coefs_[1][:, 0] for network in networks]) / NETWORKS,
        output_bias=np.mean([network.intercepts_[1] for network in networks], axis=0),
    )


def save(network, path):
    np.savez(path, **{name: values.astype(np.float16) for name, values in network._asdict().items()})


def report(names, tasks):
    network = fit(*([one for n, one in enumerate(some) if n % 5] for some in (names, tasks, FRAMES)))
    draw, right = random.Random(SEED + 1), {"topic words kept": [], "frame words weighed down": []}
    for _ in range(2000):
        words, labels = sentence(names[::5], tasks[::5], FRAMES[::5], draw)
        if all(labels) or not words:
            continue
        is_kept = network.topic_odds(words) >= 1
        for verdict, is_topic in zip(is_kept, labels, strict=True):
            right["topic words kept" if is_topic else "frame words weighed down"].append(verdict == is_topic)
    print({kind: round(float(np.mean(rows)), 3) for kind, rows in right.items()})


def main():
    args = parser_for_fit(__doc__).parse_args()
    sets = read_sets(args.data, args.without)
    pages = {labelled: [page for page in labelled.pages() if page.categories] for labelled in sets}
    names, tasks = topics_of([page for own in pages.values() for page in own])
    warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is meant
    report(names, tasks)
    args.out.mkdir(parents=True, exist_ok=True)
    save(fit(names, tasks, FRAMES), args.out / framing.FILE_NAME)
    record(args.out / framing.FILE_NAME, [labelled for labelled in sets if pages[labelled]])


if __name__ == "__main__":
    run(main)
