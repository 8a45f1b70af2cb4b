"""The names under which a record keeps its memos and counts. The values are stored."""

from enum import StrEnum


class Memo(StrEnum):
    FORMAT = "format"  # of a crawl in Redis
    LAYOUT = "layout"  # of its evidence and lessons
    JOB = "job"  # the arguments of the latest run
    FLOOR = "floor"  # the score at which a link is dropped
    SCORING = "scoring"  # how the waiting links were last scored
    STOP = "stop"  # why the latest run ended
    ERROR = "error"  # what it said, if it failed
    GATHERED = "gathered"  # the topic, in a copy of a shared crawl
    HAS_SEEDS = "has seeds"  # the user gave some, so there is no search unless asked for
    SEEDED = "seeded"  # there were some from anywhere
    TRUSTED = "trusted"  # the origins of the user's own URLs
    DROPS_OPT_OUTS = "drops opt-outs"  # as the pages' statuses stand
    SEALED = "sealed"  # how far the verdicts are final
    JUDGED = "judged"  # a digest of the judge and the marks by which all pages were last judged
    ROWS = "rows"  # how far the rows are final and sent
    PIPELINES = "pipelines"  # the user's item pipelines, and what they have done
    BEHIND = "behind"  # the results' files lack a change to the state
    ALTERED = "altered"  # how often recorded pages have been given another URL or status
    BODIES = "bodies"  # where those of a shared crawl are, if not in Redis
    MARKS = "marks"  # in formats 1 and 2, which had no table of labels
    MARKS_READ = "marks read"  # bytes of the live page's file of marks
    CHANGED = "changed"  # the pages that the latest marks added and removed
    NEXT = "next"  # a running crawl's best links, and how many wait
    SENSES = "senses"
    READING = "reading"  # how the topic was read, for showing
    SEARCHES = "searches"  # each query with its next page, or 0 if it has no more
    REFRESH = "refresh"  # where an unfinished refresh began
    GONE = "gone"  # the URLs that a refresh has reported as gone
    FEEDS = "feeds"  # where this crawl's rows begin in each
    COPIES = "copies"  # of a host: the archived copies that wait for its pages to prove dead
    TROUBLE = "trouble"  # why each of the latest hosts to be given up was
    SESSION_PARAMETERS = "session parameters"  # of a host: each with the URLs that have shown it not to matter
    WIKIMEDIA_PAUSE = "wikimedia paused until"  # in seconds since the epoch
    CLAIMANT = "claimant"  # of a URL: the first page that named it as canonical before it was fetched

    def of(self, subject: str) -> str:
        return f"{self} {subject}"


class Count(StrEnum):
    PAGES = "pages"
    KEPT = "kept"
    LEASED = "leased"
    SHED = "shed"
    LISTED = "listed"
    UNCHANGED = "unchanged"
    SCRIPT_SHELLS = "script shell"
    WITH_LINKS = "with links"
    FAILED = "failed"
    SKIPPED = "skipped"
    CUT = "cut"

    def by(self, cause: str) -> str:
        """Return the name of this count's part that has one cause."""
        return f"{self}/{cause}"
