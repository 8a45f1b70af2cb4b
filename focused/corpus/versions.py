"""Which of the downloads of one URL stands: the latest, whether it has a row or not."""

from collections.abc import Sequence
from dataclasses import dataclass

UNKNOWN_TIME = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class Version:
    """What one input says of a URL."""

    number: int  # in the order of reading
    source: int  # the place of its input
    time: int  # of the download, in milliseconds
    topic: str | None  # that it was judged for, if that is known
    is_crawled: bool = False
    is_marked: bool = False  # by the user
    is_rejected: bool = False  # for a cause that holds only for its topic
    text_hash: str | None = None  # None if it has no row

    @property
    def has_row(self) -> bool:
        return self.text_hash is not None


def standing(versions: Sequence[Version]) -> list[Version]:
    """Return the version that stands, and after it any other rows that are not known to be versions of the same text.

    A verdict holds only for its topic, so a page that is off one topic keeps its row for another.
    """
    ranked = sorted(versions, key=_rank, reverse=True)
    rejections: dict[str | None, Version] = {}  # the latest for each topic
    for version in ranked:
        if version.is_rejected:
            rejections.setdefault(version.topic, version)
        elif not any(_overrules(rejection, version) for rejection in rejections.values()):
            return _with_parts(version, ranked)
    return _with_parts(ranked[0], ranked)


def _rank(version: Version) -> tuple[int, bool, bool, bool, bool]:
    """Return the sort key of a version: the latest ranks highest.

    Several inputs may hold one download, as a copy of a folder or an export does. Then the crawl goes before a file,
    since it has the markup and the marks. Between crawls, a page that must not be kept goes first, then the user's
    verdict, and then the one that leaves the page out.
    """
    is_barred = not version.has_row and not version.is_rejected
    return version.time, version.is_crawled, is_barred, version.is_marked, not version.has_row


def _overrules(rejection: Version, version: Version) -> bool:
    if rejection.topic and version.topic:
        return rejection.topic.casefold().split() == version.topic.casefold().split()
    # Otherwise the row may be that very download, filtered for another topic.
    return rejection.time > version.time or rejection.is_marked


def _with_parts(first: Version, versions: Sequence[Version]) -> list[Version]:
    """Return `first` and the other texts that a file holds under its URL and time, such as a thread's posts."""
    by_text = {first.text_hash: first}
    if not first.is_crawled:
        for version in versions:
            is_part = version.time == first.time and (version.source == first.source or first.time == UNKNOWN_TIME)
            if is_part and version.has_row:
                by_text.setdefault(version.text_hash, version)
    return list(by_text.values())
