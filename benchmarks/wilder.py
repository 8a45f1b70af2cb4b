"""The test bed's wild.py on a web with other junk than the one that it ships with. Takes the same options."""

import html
from itertools import pairwise

from benchmarks.testbed import import_testbed

import_testbed()
import wild  # noqa: E402
import wildweb  # noqa: E402


class WilderWeb(wildweb.WildWeb):
    challenge = (
        "<title>{host}: security check</title><h1>One more step</h1><p>Our systems noticed something odd about the"
        " requests from your network. Press and hold the button so that we know a person is there. Reference {token}."
    )
    parked = (
        "<title>{host}: resources and information</title><h1>{host}</h1><p>{host} is your first and best source for"
        " everything you are looking for. From general subjects to more of what you would expect to find here, {host}"
        " has it all. We hope you find what you are searching for!<ul>{links}</ul>"
    )
    wall = (
        "<title>{host}</title><h1>A word about data</h1><p>To keep {host} free, we would like to place small files on"
        " your device and share what they tell us with advertisers. You can say no, and change your mind at any time"
        " at the foot of each page. Otherwise, take out a monthly plan.<form><button>Fine</button></form>"
    )
    login = "<title>{text}</title><h1>{text}</h1><p>Join {host} today to pass this on to your friends and family."
    tags = "subjects"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.links["farm"] = 5

    def listing(self, host, rng, count):
        """A page of teasers, each with the opening of an article on the topic."""
        if count < 15:
            return super().listing(host, rng, count)
        teasers = ((self.any_article(host, rng), self._sentences(rng)[0]) for _ in range(count))
        return "".join(f"<h3>{wildweb.link(*to)}</h3><p>{html.escape(opening)}</p>" for to, opening in teasers)

    def farm_link(self, rng):
        words = [word.split()[0] for word in rng.sample(self.words, 4)]
        host = f"{words[0]}{words[1]}{rng.choice('abcdefgh')}.{rng.choice(self.hosts['farm'])}"
        return f"https://{host}/{words[2]}", f"{words[3]} {self.topic}"

    def farm_text(self, rng):
        """Each topic's farms spin real sentences in another way."""
        words = " ".join(self._sentences(rng)[:3]).split()
        way = len(self.topic) % 3
        if way == 0:
            words = rng.sample(words, len(words))
        elif way == 1:
            words = [f"{word} {rng.choice(self.words)}" if n % 5 == 0 else word for n, word in enumerate(words)]
        else:  # a Markov chain
            pairs = list(pairwise(" ".join(self._sentences(rng)).split()))
            words = [pairs[0][0]]
            for _ in range(50):
                words.append(rng.choice([after for word, after in pairs if word == words[-1]] or [pairs[0][0]]))
        return html.escape(" ".join(words))

    def _sentences(self, rng):
        return self.text(rng.choice(self.subjects["topic"]))


if __name__ == "__main__":
    wild.main(WilderWeb)
