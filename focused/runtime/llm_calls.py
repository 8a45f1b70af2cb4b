"""Calls to the language model, made beside the crawl so that they hold up no download."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from statistics import fmean

from focused.base.errors import FocusedError
from focused.base.executor import Executor, in_daemon_thread
from focused.base.fatal_errors import FatalErrors
from focused.base.terminal import say
from focused.crawler.crawl import Crawl
from focused.llm.client import CallError, ChatClient, Completion, Trouble
from focused.llm.prompts import Prompts, description_in
from focused.llm.teacher import DUE_SECONDS, Question, Teacher, count_tokens, reserve_call
from focused.store.formats import Count, MetadataKey

CALLS_AT_ONCE = 4
QUEUE_SHARE = 0.75  # of a request's time limit, which all calls under way may take if they are answered in turn
MOST_TRIES = 4  # of one question; if the next question fails too, the server counts as dead
MOST_UNANSWERED = 5  # questions in a row, after which the model counts as unusable
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0  # seconds after a failure, doubling, unless the server names them
SILENT_SECONDS = 45.0  # without an answer, after which a finished crawl waits no longer
GOING_ON = "Going on with the scorer alone."
_UNDESCRIBED = "Going on without its description of the topic."
_WAITING = "Waiting for the language model's last answers. Ctrl-C ends the crawl without them."
_WITHHELD = (
    "Pages at a private address or behind a login are not sent to the language model, since its address is public."
    " A cookie or an unusual header of yours counts as a login."
)

logger = logging.getLogger(__name__)


def described_by(client: ChatClient, crawl: Crawl) -> ChatClient | None:
    """Have the language model describe the topic, and show that. Return None if the crawl must do without it."""
    try:
        _ask_about_topic(client, crawl)
    except CallError as error:
        say(f"{error} {GOING_ON}")
        return None
    if text := crawl.labels.description.text:
        say(f"The language model reads the topic as: {text}")
    return client


def _ask_about_topic(client: ChatClient, crawl: Crawl) -> None:
    """Have the topic described, unless an earlier run has. A wrong key, model or URL raises FocusedError. This blocks.

    A CallError says that the model is there, and cannot be used for now.
    """
    record = crawl.store.record
    if any(crawl.labels.description) or not crawl.store.take_task(MetadataKey.DESCRIBER):
        return
    try:
        if completion := _first_completion(client, crawl):
            if any(description := description_in(completion.fields)):
                crawl.labels.describe(description)
                crawl.learner.restart()
            else:
                record.increment(Count.LLM_UNREADABLE)
                say(f"{completion.fault} {_UNDESCRIBED}")
    finally:
        if not any(crawl.labels.description):
            record.set_metadata(MetadataKey.DESCRIBER, None)


def _first_completion(client: ChatClient, crawl: Crawl) -> Completion | None:
    prompt, deadline, failures = Prompts(crawl.options.topic, crawl.options.exclude).topic(), _after(DUE_SECONDS), 0
    while reserve_call(crawl.store.record, crawl.options.llm_calls):
        try:
            completion = client.complete(prompt)
        except CallError as error:
            if error.trouble == Trouble.ADJUSTED:
                continue
            if error.trouble == Trouble.SLOW:  # this reply is by far the longest
                say(f"{error} {_UNDESCRIBED}")
                return None
            failures += 1
            pause = _pause(error, failures)
            if error.trouble == Trouble.SPENT or (error.trouble == Trouble.BUSY and _after(pause) > deadline):
                raise
            if error.trouble != Trouble.BUSY and (error.trouble != Trouble.AWAY or failures >= MOST_TRIES):
                raise FocusedError(str(error)) from None
            if failures == 1:
                say(f"{error} Waiting.")
            time.sleep(min(pause, DUE_SECONDS))
        else:
            count_tokens(crawl.store.record, completion)
            if not completion.is_worth_repeating:
                return completion
    return None


def _pause(error: CallError, failures: int) -> float:
    return min(FIRST_PAUSE * 2.0 ** min(failures - 1, 10), LONGEST_PAUSE) if error.seconds is None else error.seconds


def _after(seconds: float) -> float:
    return time.monotonic() + seconds


class Concurrency:
    """How many calls may be under way, so that the last is answered in time by a server that takes them in turn.

    It is one until a call has succeeded, and after a failure, so that a failing server costs few.
    """

    def __init__(self, reply_seconds: float) -> None:
        self._seconds = QUEUE_SHARE * reply_seconds
        self._turns: deque[float] = deque(maxlen=CALLS_AT_ONCE)  # seconds between the latest answers
        self.answered_at = 0.0
        self.limit = 1

    def note_answer(self, began: float, now: float) -> None:
        self._turns.append(now - max(began, self.answered_at))
        self.answered_at, turn = now, fmean(self._turns)
        self.limit = CALLS_AT_ONCE if CALLS_AT_ONCE * turn <= self._seconds else max(1, int(self._seconds / turn))

    def note_failure(self) -> None:
        self.limit = 1


class LlmCalls:
    """Asks the teacher's questions. A bad reply costs its own question, and only several in a row end the asking."""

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
        self._count_tokens = partial(count_tokens, crawl.store.record)
        self._executor = executor
        self._fatal_errors = fatal_errors
        self._notify = notify
        self._under_way: dict[int, Callable[[], object]] = {}  # what cancels each
        self._concurrency = Concurrency(client.reply_seconds)
        self._failures = 0  # of the server, in a row
        self._unanswered = 0  # questions in a row
        self._first_unanswered = ""  # as a message
        self._paused_until = 0.0
        self._ending_since: float | None = None
        self._told: set[str] = set()

    def poll(self, then: Callable[[], None], *, is_last: bool = False) -> None:
        """Start the calls that are due, and call `then` as each ends."""
        now = time.monotonic()
        may_ask = self._paused_until <= now < (self._ending_since or now) + DUE_SECONDS
        room = self._concurrency.limit - len(self._under_way) if may_ask else 0
        for question in self._teacher.questions(max(room, 0), is_last=is_last):
            if self._reserve():
                self._under_way[id(question)] = self._executor.start(self._ask(question, then))
            else:
                self._teacher.withdraw(question)
        if self._teacher.has_withheld:
            self._tell_once(_WITHHELD)

    def is_worth_waiting_for(self, then: Callable[[], None]) -> bool:
        """Ask the last questions of a crawl that would stop, and say whether their answers are still expected."""
        now = time.monotonic()
        since = self._ending_since = self._ending_since or now
        patience = max(SILENT_SECONDS, CALLS_AT_ONCE * self._client.latest_seconds)  # they may be answered in turn
        if now > max(since, self._concurrency.answered_at) + patience:
            return False
        self.poll(then, is_last=True)
        if self._under_way and now > since + 3:
            self._tell_once(_WAITING)
        return bool(self._under_way)

    def note_download(self) -> None:
        self._ending_since = None

    def stop(self, reason: str | None = None) -> None:
        """Ask nothing more. With a `reason`, tell the user, and let the calls under way end."""
        if not reason:
            self._tell_of_unanswered()
        elif self._teacher.is_asking:
            self._notify(f"{reason} {GOING_ON}")
        self._teacher.is_asking = False
        for cancel in () if reason else self._under_way.values():
            cancel()

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._notify(message)

    async def _ask(self, question: Question, then: Callable[[], None]) -> None:
        try:
            with self._fatal_errors.essential():
                await self._executor.run(partial(self._settle, question, await self._outcome(question)))
        finally:
            self._executor.post(partial(self._under_way.pop, id(question), None), lambda _: then())

    async def _outcome(self, question: Question) -> Completion | CallError | None:
        """Return the last reply or failure, or None if there was no time or call left. One request is counted."""
        deadline, tries = _after(DUE_SECONDS), 0
        while True:
            began = time.monotonic()
            try:
                completion = await in_daemon_thread(partial(self._client.complete, question.prompt))
            except CallError as error:
                if error.trouble in (Trouble.AWAY, Trouble.UNREACHABLE):
                    tries += 1
                is_last = tries == MOST_TRIES or error.trouble in (Trouble.SLOW, Trouble.REFUSED)
                self._note_failure(error, is_last=is_last)
                if is_last:
                    return error
            else:
                self._concurrency.note_answer(began, time.monotonic())
                self._failures = 0
                await self._executor.run(partial(self._count_tokens, completion))
                if not completion.is_worth_repeating:
                    return completion
            while self._teacher.is_asking and time.monotonic() < self._paused_until <= deadline:
                await asyncio.sleep(self._paused_until - time.monotonic())
            is_due = self._teacher.is_asking and max(self._paused_until, time.monotonic()) <= deadline
            if not is_due or not await self._executor.run(self._reserve):
                return None

    def _note_failure(self, error: CallError, *, is_last: bool) -> None:
        """If it `is_last` for its question, the next question follows with no pause."""
        if not is_last:
            logger.info("%s", error)
        if error.trouble in (Trouble.ADJUSTED, Trouble.REFUSED):
            return
        self._concurrency.note_failure()
        if time.monotonic() >= self._paused_until:  # calls that failed together count once
            self._failures += 1
        is_dead = error.trouble != Trouble.BUSY and self._failures > MOST_TRIES
        if is_dead or error.trouble in (Trouble.SPENT, Trouble.MISCONFIGURED):
            self.stop(str(error))
        elif not is_last:
            self._paused_until = max(self._paused_until, _after(_pause(error, self._failures)))

    def _settle(self, question: Question, outcome: Completion | CallError | None) -> None:
        """Hand the teacher what came of a question, and tell the user of one that has no answer."""
        if outcome is None:
            self._teacher.withdraw(question)
            return
        completion, fault = (outcome, outcome.fault) if isinstance(outcome, Completion) else (None, str(outcome))
        if self._teacher.take(question, completion):
            self._unanswered = 0
            self._tell_of_unanswered()
            return
        self._unanswered += 1
        self._concurrency.note_failure()
        subject = question.urls[0] if question.page_id else "a batch of links"
        logger.info("No verdict on %s. %s", subject, fault)
        if self._unanswered >= MOST_UNANSWERED:
            self.stop(f"{self._unanswered} questions in a row got no answer. {fault}")
        self._first_unanswered = self._first_unanswered or f"No verdict on {subject}. {fault} The log names any others."

    def _tell_of_unanswered(self) -> None:
        """Name the first question with no answer, once it is clear that no stop will give the same cause."""
        if self._first_unanswered and self._teacher.is_asking:
            self._tell_once(self._first_unanswered)
