"""With no delay, asking a host for its next page while the last ones are still being read."""

from focused.frontier.contract import Entry, Frontier

# That link is chosen without the latest verdicts, which matters in a young crawl and hardly at all later.
YOUNG_PAGES = 20
PAGES_PER_STEP = 40
MOST_AHEAD = 12


class ReadingAhead:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._vacated: set[str] = set()
        self._holding: dict[str, Entry] = {}  # downloaded, and keeping their hosts busy
        self._allowed = 0

    def downloaded(self, lease: Entry, lessons: int) -> None:
        self._allowed = min((lessons - YOUNG_PAGES) // PAGES_PER_STEP, MOST_AHEAD)
        self._holding[lease.url] = lease
        self._vacate()

    def read(self, lease: Entry) -> None:
        self._vacated.discard(lease.url)
        self._holding.pop(lease.url, None)
        self._vacate()

    def _vacate(self) -> None:
        if self._holding and len(self._vacated) < self._allowed:
            lease = self._holding.pop(next(iter(self._holding)))
            self._vacated.add(lease.url)
            self._frontier.vacate(lease)
