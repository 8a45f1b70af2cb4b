"""Calls to the language model, made beside the crawl so that they hold up no download."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from functools import partial

from focused.base.errors import FocusedError
from focused.base.terminal import say
from focused.crawler.crawl import Crawl
from focused.llm.client import CallError, ChatClient, Completion, Trouble
from focused.llm.prompts import Prompts, description_in
from focused.llm.teacher import DUE_SECONDS, Question, Teacher, count_tokens, reserve_call
from focused.runtime.executor import Executor, in_daemon_thread
from focused.runtime.run import FatalErrors
from focused.store.formats import MetadataKey

CALLS_AT_ONCE = 4
MOST_FAILURES = 4  # in a row, after which the server counts as dead
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0  # seconds after a failure, doubling, unless the server names them
SILENT_SECONDS = 45.0  # without an answer, after which a finished crawl waits no longer
GOING_ON = "Going on with the scorer alone."

logger = logging.getLogger(__name__)


def ask_about_topic(client: ChatClient, crawl: Crawl) -> None:
    """Have the topic described, once in a crawl's life. A wrong key, model or URL raises FocusedError. This blocks.

    A CallError says that the model is there, and cannot be used for now.
    """
    record, token = crawl.store.record, secrets.token_hex(8)
    if record.get_metadata(MetadataKey.DESCRIPTION) is not None:
        return
    if crawl.store.is_shared and record.set_metadata(MetadataKey.DESCRIBER, token, replace=False) not in (token, None):
        return
    try:
        completion = _first_completion(client, crawl)
    except BaseException:
        record.set_metadata(MetadataKey.DESCRIBER, None)
        raise
    if completion:
        count_tokens(record, completion)
        crawl.describe(description_in(completion.fields))


def _first_completion(client: ChatClient, crawl: Crawl) -> Completion | None:
    prompt, deadline, failures = Prompts(crawl.options.topic, crawl.options.exclude).topic(), _after(DUE_SECONDS), 0
    while reserve_call(crawl.store.record, crawl.options.llm_calls):
        try:
            return client.complete(prompt)
        except CallError as error:
            if error.trouble == Trouble.ADJUSTED:
                continue
            if error.trouble == Trouble.SLOW:  # this reply is by far the longest
                say(f"{error} Going on without its description of the topic.")
                return None
            failures += 1
            pause = _pause(error, failures)
            if error.trouble == Trouble.SPENT or (error.trouble == Trouble.BUSY and _after(pause) > deadline):
                raise
            if error.trouble != Trouble.BUSY and (error.trouble != Trouble.AWAY or failures == MOST_FAILURES):
                raise FocusedError(str(error)) from None
            if failures == 1:
                say(f"{error} Waiting.")
            time.sleep(min(pause, DUE_SECONDS))
    return None


def _pause(error: CallError, failures: int) -> float:
    return min(FIRST_PAUSE * 2.0 ** min(failures - 1, 10), LONGEST_PAUSE) if error.seconds is None else error.seconds


def _after(seconds: float) -> float:
    return time.monotonic() + seconds


class LlmCalls:
    """One call is made at a time until one has succeeded, so that a failing server costs few."""

    def __init__(
        self,
        client: ChatClient,
        teacher: Teacher,
        crawl: Crawl,
        executor: Executor,
        fatal_errors: FatalErrors,
        notify: Callable[[str], None],
    ) -> None:
        self._client = client
        self._teacher = teacher
        self._reserve = partial(reserve_call, crawl.store.record, crawl.options.llm_calls)
        self._executor = executor
        self._fatal_errors = fatal_errors
        self._notify = notify
        self._under_way: dict[int, Callable[[], object]] = {}  # what cancels each
        self._at_once = 1
        self._failures = 0
        self._paused_until = self._answered_at = 0.0
        self._latest_seconds = 0.0  # that an answer took
        self._ending_since: float | None = None
        self._has_told = False

    def poll(self, then: Callable[[], None], *, is_last: bool = False) -> None:
        """Start the calls that are due, and call `then` as each ends."""
        room = self._at_once - len(self._under_way) if time.monotonic() >= self._paused_until else 0
        for question in self._teacher.questions(max(room, 0), is_last=is_last):
            if self._reserve():
                self._under_way[id(question)] = self._executor.start(self._ask(question, then))
            else:
                self._teacher.withdraw(question)

    def is_worth_waiting_for(self, then: Callable[[], None]) -> bool:
        """Ask the last questions of a crawl that would stop, and say whether their answers are still expected."""
        now = time.monotonic()
        since = self._ending_since = self._ending_since or now
        patience = max(SILENT_SECONDS, CALLS_AT_ONCE * self._latest_seconds)  # a local server answers them in turn
        if now > min(since + DUE_SECONDS, max(since, self._answered_at) + patience):
            return False
        self.poll(then, is_last=True)
        if self._under_way and now > since + 3 and not self._has_told:
            self._has_told = True
            self._notify("Waiting for the language model's last answers. Ctrl-C ends the crawl without them.")
        return bool(self._under_way)

    def note_download(self) -> None:
        self._ending_since = None

    def stop(self, reason: str | None = None) -> None:
        """Ask nothing more. With a `reason`, tell the user, and let the calls under way end."""
        if reason and self._teacher.is_asking:
            self._notify(f"{reason} {GOING_ON}")
        self._teacher.is_asking = False
        for cancel in () if reason else self._under_way.values():
            cancel()

    async def _ask(self, question: Question, then: Callable[[], None]) -> None:
        try:
            with self._fatal_errors.essential():
                await self._executor.run(await self._outcome(question))
        finally:
            self._executor.post(partial(self._under_way.pop, id(question), None), lambda _: then())

    async def _outcome(self, question: Question) -> Callable[[], None]:
        """Return what the teacher is to do. The first request has been counted."""
        teacher, deadline = self._teacher, _after(DUE_SECONDS)
        while True:
            began = time.monotonic()
            try:
                completion = await in_daemon_thread(partial(self._client.complete, question.prompt))
            except CallError as error:
                self._note_failure(error)
                if error.trouble in (Trouble.SLOW, Trouble.REFUSED):
                    return partial(teacher.take, question, None)
            else:
                self._at_once, self._failures, self._answered_at = CALLS_AT_ONCE, 0, time.monotonic()
                self._latest_seconds = self._answered_at - began
                return partial(teacher.take, question, completion)
            while teacher.is_asking and time.monotonic() < self._paused_until <= deadline:
                await asyncio.sleep(self._paused_until - time.monotonic())
            is_due = teacher.is_asking and max(self._paused_until, time.monotonic()) <= deadline
            if not is_due or not await self._executor.run(self._reserve):
                return partial(teacher.withdraw, question)

    def _note_failure(self, error: CallError) -> None:
        logger.info("%s", error)
        if error.trouble == Trouble.ADJUSTED:
            return
        self._at_once = 1
        self._failures += time.monotonic() >= self._paused_until  # calls that failed together count once
        is_dead = error.trouble != Trouble.BUSY and self._failures >= MOST_FAILURES
        if is_dead or error.trouble in (Trouble.SPENT, Trouble.MISCONFIGURED):
            self.stop(str(error))
        elif error.trouble not in (Trouble.SLOW, Trouble.REFUSED):
            self._paused_until = max(self._paused_until, _after(_pause(error, self._failures)))
