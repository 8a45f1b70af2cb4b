"""The demo's site: a made-up handbook of country life, with parts, chapters and articles."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

TITLE = "The Country Handbook"

# Each part's chapters, each with the titles of its articles.
_CONTENTS = {
    "The garden": {
        "vegetables": "potatoes, carrots, onions, cabbages, runner beans, tomatoes, leeks, pumpkins",
        "fruit trees": "apples, pears, plums, cherries, grafting, rootstocks, pruning, espaliers",
        "flowers": "roses, tulips, dahlias, lilies, sweet peas, peonies, daffodils, borders",
        "soil": "compost, clay, manure, mulch, drainage, lime, earthworms, digging",
    },
    "Animals": {
        "poultry": "hens, ducks, geese, chicks, coops, eggs, incubators, roosters",
        "sheep": "ewes, lambing, shearing, rams, fleeces, pasture, sheepdogs, foot rot",
        "beekeeping": "hives, queen bees, swarms, honey, beeswax, drones, brood frames, varroa mites",
        "horses": "saddles, bridles, stables, hooves, foals, grooming, harness, ponies",
    },
    "The kitchen": {
        "bread baking": "sourdough, yeast, flour, kneading, loaves, crusts, rye, ovens",
        "cheese making": "rennet, curds, whey, cheddar, rinds, brine, starter cultures, ripening",
        "preserving": "jam, pickles, chutney, jars, vinegar, marmalade, sauerkraut, bottling",
        "brewing": "malt, hops, wort, ale, barrels, fermentation, stout, mashing",
    },
    "The workshop": {
        "woodworking": "chisels, saws, dovetails, planes, timber, varnish, lathes, workbenches",
        "pottery": "kilns, glazes, stoneware, throwing, slip, porcelain, firing, bowls",
        "weaving": "looms, warp, weft, shuttles, yarn, twill, tapestry, heddles",
        "metalwork": "anvils, forges, welding, rivets, tongs, steel, soldering, tempering",
    },
    "The house": {
        "roofing": "slates, thatch, gutters, rafters, tiles, chimneys, flashing, skylights",
        "plumbing": "pipes, taps, drains, cisterns, valves, boilers, leaks, septic tanks",
        "electricity": "fuses, wiring, sockets, solar panels, batteries, generators, switches, meters",
        "bookkeeping": "ledgers, invoices, receipts, taxes, budgets, loans, wages, insurance",
    },
    "Out of doors": {
        "fishing": "rods, reels, trout, bait, hooks, pike, nets, casting",
        "weather": "clouds, frost, thunderstorms, barometers, fog, rainfall, wind, snow",
        "astronomy": "telescopes, planets, comets, constellations, eclipses, meteors, the moon, galaxies",
        "sailing": "dinghies, masts, rudders, knots, anchors, tides, tacking, moorings",
    },
}
SUBJECTS = tuple(subject for chapters in _CONTENTS.values() for subject in chapters)
_SENTENCES = (
    "Anyone who takes up {subject} soon has questions about {own}.",
    "It is easier to understand {own} when you have some experience of {a} and {b}.",
    "Old books on {subject} say much about {a}, and far too little about {own}.",
    "A neighbour who knows {a} can often show you more in an hour than a chapter can.",
    "Write down what you notice about {own}, and compare it with your notes on {b}.",
    "Most early mistakes with {own} come from haste, and the same is true of {a}.",
    "Opinions on {a} differ from one valley to the next.",
    "Set aside a quiet morning for {own}, and leave {b} for another day.",
    "After a year or two of {subject}, you will have your own views on {a}.",
    "Trouble with {b} is sometimes the first sign that you should look at {own} again.",
    "There is no need to spend much on {own} until you are sure of {a}.",
    "Few parts of {subject} reward patience as well as {own} and {b} do.",
    "If in doubt about {a}, begin in a small way and change one thing at a time.",
    "What holds for {b} does not always hold for {own}.",
)
SENTENCES_PER_ARTICLE = 8


class Page(NamedTuple):
    title: str
    text: str
    links: Mapping[str, str]  # the anchor text for each path, in the page's order

    @property
    def html(self) -> str:
        items = "".join(f'<li><a href="{path}">{anchor}</a>' for path, anchor in self.links.items())
        body = f"<main><h1>{self.title}</h1><p>{self.text}</p><ul>{items}</ul></main>"
        return f'<html lang="en"><title>{self.title}</title>{body}</html>'


def handbook() -> dict[str, Page]:
    """Return the site's pages by their paths. They are the same every time."""
    parts = {_path("/", part): part for part in _CONTENTS}
    contents = {path: f"{part}: {', '.join(_CONTENTS[part])}" for path, part in parts.items()}
    pages = {"/": Page(TITLE, "", contents)}
    for part_path, part in parts.items():
        chapters = {_path(part_path, subject): subject for subject in _CONTENTS[part]}
        pages[part_path] = Page(part, "", {**chapters, "/": TITLE})
        for chapter_path, subject in chapters.items():
            terms = _CONTENTS[part][subject].split(", ")
            articles = {_path(chapter_path, term): term for term in terms}
            pages[chapter_path] = Page(subject.capitalize(), "", {**articles, part_path: part})
            for path, term in articles.items():
                title = f"{term.capitalize()} ({subject})"
                pages[path] = Page(title, _article(subject, term, terms), {chapter_path: subject, "/": TITLE})
    return pages


def _path(parent: str, name: str) -> str:
    return f"{parent}{name.lower().replace(' ', '-')}/"


def _article(subject: str, own: str, terms: Sequence[str]) -> str:
    draw = random.Random(own)
    others = [term for term in terms if term != own]
    sentences = []
    for sentence in draw.sample(_SENTENCES, SENTENCES_PER_ARTICLE):
        a, b = draw.sample(others, 2)
        sentences.append(sentence.format(subject=subject, own=own, a=a, b=b))
    return " ".join(sentences)
