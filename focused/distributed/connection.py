"""A connection to Redis that waits out an absence."""

import re
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from focused.base.errors import FocusedError, need_extra
from focused.base.terminal import say

MAX_ABSENCE_SECONDS = 600
BATCH = 1_000  # links or training examples in one command

_WRITES = {"offer", "complete", "publish"}  # all from one thread
_PASSING = re.compile(r"\b(?:READONLY|MASTERDOWN|BUSY)\b")  # it has become a replica, or runs a long script


class Connection:
    """Calls block while Redis is away: nothing useful can be done without it."""

    def __init__(self, url: str, prefix: str) -> None:
        need_extra("redis", "redis", "FOCUSED_REDIS_URL")
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self.prefix = prefix
        self.name = secrets.token_hex(8)
        self.notify: Callable[[str], None] = say
        self._writes = 0
        self._is_away = False
        self.is_worth_waiting: Callable[[], bool] = lambda: True
        self._errors = redis.exceptions
        try:
            parts = urlsplit(url)
            self.where = f"Redis at {parts.netloc.rpartition('@')[2] or parts.path}"  # without any password
            options = {"socket_connect_timeout": 5, "socket_timeout": 20, "retry": Retry(NoBackoff(), 0), "protocol": 2}
            self._client: Any = redis.Redis.from_url(url, **options)
            self._client.ping()
        except ValueError:
            raise FocusedError("FOCUSED_REDIS_URL should look like redis://host:6379/0.") from None
        except redis.AuthenticationError:
            raise FocusedError(f"{self.where} refused the password: check FOCUSED_REDIS_URL.") from None
        except redis.RedisError:
            raise FocusedError(f"{self.where} cannot be reached: start it, or check FOCUSED_REDIS_URL.") from None
        self._script = self._client.register_script((files("focused.distributed") / "shared.lua").read_text())

    def run(self, operation: str, *arguments: Any) -> Any:
        """Run an operation of shared.lua. If Redis has forgotten an earlier one that wrote pages or links, fail."""
        is_write = operation in _WRITES
        call = f"{operation} {self.name} {self._writes} {int(is_write)}"
        result = self._patiently(self._script, args=(self.prefix, call, *arguments))
        if is_write:
            self._writes += 1
        return result

    def ask(self, command: str, name: str, *arguments: Any, **options: Any) -> Any:
        """Send a command about one of the crawl's keys."""
        return self.ask_any(command, self.prefix + name, *arguments, **options)

    def ask_any(self, command: str, key: str, *arguments: Any, **options: Any) -> Any:
        return self._patiently(getattr(self._client, command), key, *arguments, **options)

    def scan(self, name: str) -> Iterator[dict[bytes, bytes]]:
        """Yield all of one of the crawl's hashes, a part at a time."""
        cursor = None
        while cursor != 0:
            cursor, part = self.ask("hscan", name, cursor or 0, count=BATCH)
            if part:
                yield part

    def close(self) -> None:
        self._client.close()

    def _patiently(self, call: Any, *arguments: Any, **options: Any) -> Any:
        deadline = None
        while True:
            try:
                result = call(*arguments, **options)
            except (self._errors.ConnectionError, self._errors.TimeoutError):
                pass
            except self._errors.RedisError as error:
                if not self._is_passing(error):
                    raise self._explained(error) from None
                self._client.connection_pool.disconnect(inuse_connections=False)  # the name may lead to a new master
            else:
                self._note(is_away=False)
                return result
            self._note(is_away=True)
            deadline = deadline or time.monotonic() + MAX_ABSENCE_SECONDS
            if time.monotonic() > deadline or not self.is_worth_waiting() or not _sleep(0.25):
                self._patiently = self._give_up  # type: ignore[method-assign]
                self._give_up()

    def gone_back(self) -> FocusedError:
        return FocusedError(
            f"{self.where} has gone back to an earlier state, and lost the latest pages: start all workers again to"
            " fetch them, and run it with --appendonly yes."
        )

    def _explained(self, error: Exception) -> FocusedError:
        if "LOST" in str(error):
            return FocusedError(f"{self.where} has lost this crawl: run it with --appendonly yes.")
        if "BEHIND" in str(error):
            return self.gone_back()
        return FocusedError(f"{self.where} refused a command ({error}): mend that, and start again.")

    def _is_passing(self, error: Exception) -> bool:
        kinds = (self._errors.ReadOnlyError, self._errors.MasterDownError)
        return isinstance(error, kinds) or _PASSING.search(str(error)) is not None

    def _note(self, *, is_away: bool) -> None:
        if is_away != self._is_away:
            self._is_away = is_away
            waiting = f"Waiting for it, up to {MAX_ABSENCE_SECONDS // 60} minutes."
            self.notify(f"{self.where} is away. {waiting}" if is_away else f"{self.where} is back.")

    def _give_up(self, *arguments: Any, **options: Any) -> Any:
        raise FocusedError(f"{self.where} has gone away: start the workers again when it is back.")


def _sleep(seconds: float) -> bool:
    """Return False on Ctrl-C, if this is the main thread."""
    try:
        with _interruptible():
            time.sleep(seconds)
    except KeyboardInterrupt:
        return False
    return True


@contextmanager
def _interruptible() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
