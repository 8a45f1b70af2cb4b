"""Pages of each kind, written for these tests."""

import random

OWL = [
    "The barn owl hunts over rough grassland at dusk, flying low and listening for the rustle of a vole.",
    "Its face is a dish of stiff feathers that gathers sound, and one ear sits a little higher than the other.",
    "A pair will use the same hollow tree or loft for years, and the female lays her eggs two days apart.",
    "In a wet spring the youngest chicks seldom survive, because the birds cannot fly well with soaked wings.",
    "Farmers who leave wide margins around their fields have seen numbers recover within a few seasons.",
    "Pellets found beneath a roost show what was eaten, down to the tiny jaws of shrews and harvest mice.",
    "Young birds leave in autumn and settle within about ten miles, though many die on busy roads.",
    "Nest boxes help most where old barns have been turned into houses and the elms are long gone.",
    "Unlike the tawny owl it does not hoot, and its thin screech is behind many a village ghost story.",
    "Ringers who visit the nests each June weigh every chick, which tells them how good the hunting has been.",
]
ARTICLE = "".join(f"<p>{sentence}</p>" for sentence in OWL)
KEYWORDS = "birds owl eagle sparrow heron finch feeder cage cheap best sale discount".split()


def document(title, body):
    return f"<html><title>{title}</title><body><h1>{title}</h1>{body}"


def manual(title, body):
    return document(title, f"<link rel=up href=/manual>{body}")


def _draw():
    return random.Random(0)


def shuffled():
    words = " ".join(OWL * 2).replace(".", "").split()
    return " ".join(_draw().sample(words, len(words)))


def templated():
    draw = _draw()
    forms = ["Looking for the best {} and {}?", "Our {} guide covers each {} that you need.", "People love {} with {}."]
    return " ".join(draw.choice(forms).format(*draw.sample(KEYWORDS, 2)) for _ in range(50))


def stuffed():
    return " ".join(f"{word} cheap bird cages" if n % 6 == 0 else word for n, word in enumerate(" ".join(OWL).split()))


def entries(form, count=10):
    return "".join(form.format(n=n, sentence=OWL[n % 10], word=KEYWORDS[n % 12]) for n in range(count))


CONTENTS = entries("<li><a href=/{n}>Section {n}: all that is known about the {word}</a>", 30)
TERMS = sorted(f"{word}{number}" for word in KEYWORDS for number in range(20))

PAGES = {
    "content": {
        "an article": document("Barn owls", ARTICLE),
        "a short note": document("Owl seen", f"<p>{OWL[0]} {OWL[1]}"),
        "an article among links": document("Owls", ARTICLE + entries("<li><a href=/{n}>More about the {word}</a>", 30)),
        "a page with a log-in box": document("Owls", f"{ARTICLE}<form>Sign in to comment <input type=password></form>"),
        "a page with a banner": document("Owls", f"<p>We use cookies. Accept all?</p><p>{' '.join(OWL[:4])}"),
        "a table": document("Spans", "<table>" + entries("<tr><td><a href=/{n}>{word}</a><td>{n}0 cm<td>2{n} g", 20)),
        "a reference page": document(
            "Class Owl", "<pre>class Owl extends Bird</pre>" + entries("<p><code>hoot{n}()</code> Hoots {n} times.")
        ),
        "a manual's page on one variable": manual(
            "OWL_HOME", "<p>The folder in which <code>owl</code> keeps its nests."
        ),
        "a chapter's opening above its contents": manual("Owls", f"<p>{OWL[0]} {OWL[1]}<ul>{CONTENTS}</ul>"),
        "a manual's page that repeats its subject": manual("Cages", f"<p>{stuffed()}"),
        "a page of signatures": document(
            "Nest", entries("<p>Nest::lay_{word}(const Egg &first_egg, const Egg &last_egg, Tree<Oak> &in_tree{n})", 30)
        ),
        "a recipe for cookies": document(
            "Cookies",
            "<p>Cream the butter with the sugar, then fold in the flour. Bake the cookies for twelve minutes, and"
            " let the cookies cool on a rack before you store them in a tin.",
        ),
        "a Chinese note": document(
            "仓鸮",
            "<p>仓鸮在黄昏时分低飞于草地上空，依靠敏锐的听觉寻找田鼠。它们常年使用同一个树洞，雌鸟每隔两天产一枚卵。",
        ),
    },
    "list": {
        "links": document("Birds", "<ul>" + entries("<li><a href=/{n}>All about the {word}</a>")),
        "teasers": document("Birds", entries("<h2><a href=/{n}>What we know of the {word} now</a></h2><p>{sentence}")),
        "teasers with short headlines": document("Birds", entries("<h3><a href=/{n}>{word}</a></h3><p>{sentence}</p>")),
        "a chapter's bare contents": manual("Owls", f"<p>This chapter is about owls.<ul>{CONTENTS}</ul>"),
        "a class hierarchy": document(
            "Hierarchy",
            "<ul>"
            + entries(
                "<li>org.birds.nest.<a href=/{n}>Nest{n}</a> (implements org.birds.Roost, org.birds.nest.Shelter)", 60
            ),
        ),
        "a manual's index": manual(
            "Index", "".join(f"<p>{word} of the northern forests, <a href=/{word}>Habitats</a>" for word in TERMS[::20])
        ),
        "a long index with summaries": manual(
            "Index", "".join(f"<dt><a href=/{word}><code>{word}</code></a><dd>{OWL[0]}" for word in TERMS)
        ),
        "a disambiguation": document(
            "Swift",
            "<p>Swift may mean:<ul>" + entries("<li><a href=/{n}>Swift {n}</a>, a {word} of the northern forests"),
        ),
        "a filtered shop": document(
            "Bird prints",
            entries("<li>Framed {word} print, large, 2{n}.00") + entries("<p><a href='?size={n}'>Size {n}</a>", 8),
        ),
    },
    "thin": {"a stub": document("Birds", "<p>No birds here yet."), "an empty page": "<title>Birds</title>"},
    "wall": {
        "a log-in": document("Birds", "<form>Name <input name=n> Word <input type=password></form>"),
        "consent": document(
            "Birds",
            "<p>We and our partners use cookies to remember you and to show personalised ads. Your consent can be"
            " withdrawn whenever you like. Choose Accept all to go on, or manage your preferences below.",
        ),
        "consent in German": document("Vögel", "<p>Wir verwenden Cookies und brauchen dafür Ihre Einwilligung."),
        "a challenge": document("Birds", "<p>Please confirm that you are human. This takes a few seconds."),
        "a notice in any words": document("a.test", f"<p>Before a.test lets you in, press the big button. {OWL[0]}"),
        "a teaser": document("Owls", f"<p>{' '.join(OWL[:5])}<p>Subscribe now to read the rest."),
    },
    "spam": {
        "a word salad": document("Birds", f"<p>{' '.join(_draw().choices(KEYWORDS, k=300))}"),
        "a template": document("Birds", f"<p>{templated()}"),
        "a stuffed article": document("Birds", f"<p>{stuffed()}"),
        "a shuffled article": document("Birds", f"<p>{shuffled()}"),
        "a link farm": document("Birds", entries("<p>{sentence} <a href=//{word}-4471{n}.ring.test/>{word}</a>")),
        "a ring": document(
            "Birds", entries("<p>{sentence} <a href=//{word}.ring.test/>{word}</a> <a href=//{word}.round.test/>it</a>")
        ),
        "a placeholder": document(
            "a.test", "<p>All that you need, at a.test." + entries("<p><a href='/r?k={word}'>{word}</a>")
        ),
        "a parked domain": document(
            "birds.test", "<p>The domain birds.test is for sale." + entries("<a href=/{n}>{word}</a>")
        ),
    },
}
