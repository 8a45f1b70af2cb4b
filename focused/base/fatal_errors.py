"""The errors that end a run, such as a full disk."""

import errno
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from focused.base.errors import FocusedError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

logger = logging.getLogger(__name__)


class FatalErrors:
    """Keeps a run's first error, and stops the run."""

    def __init__(self, stop: Callable[[], object]) -> None:
        self.error: FocusedError | None = None
        self._stop = stop

    def fail(self, error: FocusedError) -> None:
        if self.error is None:
            self.error = error
            self._stop()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turn a failure of the store, or any FocusedError, into the end of the crawl."""
        try:
            with storage_errors():
                yield
        except FocusedError as error:
            self.fail(error)

    @contextmanager
    def essential(self) -> Iterator[None]:
        """Do the same for any error at all. Scrapy would log it, and end as if all were well."""
        try:
            with self.guarded():
                yield
        except Exception as error:
            logger.exception("Unexpected error")
            self.fail(FocusedError(f"The crawl failed with {error!r}. The log has the traceback."))


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn an error of SQLite or of the file system into a FocusedError that says what to do."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        name = getattr(error, "filename", None)
        cause = (f"{name}: " if name else "") + str(getattr(error, "strerror", None) or error)
        is_full = getattr(error, "errno", None) in _FULL or "disk" in str(error).replace("disk image", "")
        advice = "Free some disk space" if is_full else "Mend that"
        raise FocusedError(
            f"Cannot save the crawl ({cause}). {advice}, and run the command again with this crawl's folder."
        ) from None
