"""The order of the waiting links, in memory, and the scheduling rule."""

from array import array
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from focused.base.arrays import Flags, Floats, Integers, with_room
from focused.frontier.base import Rule, Wait
from focused.frontier.hosts import Hosts

BLOCK_SIZE = 1024
LEADING_BLOCKS = 16


class Cold(NamedTuple):
    """An answer of `Ranking.choose`: the best link may be one of this host's that are not in memory."""

    host: str


class Ranking:
    """Links, by number, in blocks that each hold links of one host and an upper bound on their scores.

    A heap would pay for every change of score; here a batch of changes is one array operation, and finding
    the best link looks at the blocks' bounds and inside a block or two.
    """

    def __init__(self) -> None:
        self.scores = np.zeros(0)
        self.count = 0
        self._block_of = np.zeros(0, np.int32)  # plus one; 0 for a link that is not waiting
        self._blocks: list[array[int]] = []
        self._bounds = np.zeros(0)
        self._block_hosts = np.zeros(0, np.intp)
        self._open_blocks: dict[str, int] = {}
        self.hosts = Hosts()
        self._cursor = 0

    def add(self, links: Sequence[int], hosts: Sequence[str]) -> None:
        """Make links wait. They need scores next."""
        size = max(links, default=0) + 1
        self.scores, self._block_of = with_room(self.scores, size), with_room(self._block_of, size)
        for link, host in zip(links, hosts, strict=True):
            block = self._open_blocks.get(host)
            if block is None or len(self._blocks[block]) >= BLOCK_SIZE:
                block = self._new_block(host)
            self._blocks[block].append(link)
            self._block_of[link] = block + 1
        self.count += len(links)

    def set_scores(self, links: Integers, scores: Floats) -> None:
        self.scores[links] = scores
        np.maximum.at(self._bounds, self._block_of[links] - 1, scores)

    def remove(self, link: int) -> None:
        self._blocks[self._block_of[link] - 1].remove(link)
        self._block_of[link] = 0
        self.count -= 1

    def remove_worst(self, count: int) -> Integers:
        waiting = self.all()
        worst = waiting[np.argpartition(self.scores[waiting], count - 1)[:count]]
        changed = np.unique(self._block_of[worst]) - 1
        self._block_of[worst] = 0
        for block in changed:
            members = self._members(block)
            self._blocks[block] = array("q", members[self._block_of[members] > 0].tolist())
        self.count -= count
        return worst

    def is_waiting(self, links: Integers) -> Flags:
        self._block_of = with_room(self._block_of, int(links.max(initial=0)) + 1)
        return np.asarray(self._block_of[links] > 0)

    def all(self) -> Integers:
        return np.flatnonzero(self._block_of)

    def due(self, count: int) -> Integers:
        """Return about `count` links to score again: half the best, half whose turn it is."""
        if self.count <= count:
            return self.all()
        blocks = np.argsort(-self._bounds[: len(self._blocks)])
        sizes = np.cumsum([len(self._blocks[block]) for block in blocks[:count]])
        best = np.concatenate([self._members(b) for b in blocks[: 1 + sizes.searchsorted(LEADING_BLOCKS * BLOCK_SIZE)]])
        if len(best) > count // 2:
            best = best[np.argpartition(-self.scores[best], count // 2)[: count // 2]]
        in_turn = self._cursor + np.flatnonzero(self._block_of[self._cursor : self._cursor + 8 * count])[: count // 2]
        self._cursor = int(in_turn[-1]) + 1 if len(in_turn) else self._cursor + 8 * count
        if self._cursor >= len(self._block_of):
            self._cursor = 0
        return np.concatenate([best, in_turn])

    def choose(self, rule: Rule, now: float, *, with_cold: bool) -> int | Cold | Wait:
        """Return the link to fetch now, a host whose links must first be loaded, or how long to wait."""
        if (self.hosts.table["busy"] >= rule.per_host).all():
            return Wait(inf)
        has_room, is_busy, moment = self.hosts.state(rule)
        is_ready = has_room & ~is_busy & (moment <= now)
        ready, cold = self._best(is_ready, rule.floor), self.hosts.table["best_cold"] if with_cold else np.array(-inf)
        if (is_ready & (cold > (rule.floor if ready is None else self.scores[ready]))).any():
            return Cold(self.hosts.names[np.where(is_ready, cold, -inf).argmax()])
        if ready is None:
            resting = has_room & ~is_busy & ~is_ready
            is_wanted = resting & (cold > rule.floor)
            if self._best(resting, rule.floor) is not None:
                is_wanted[self._block_hosts[: len(self._blocks)][self._bounds[: len(self._blocks)] > rule.floor]] = True
            return Wait(float(moment[resting & is_wanted].min(initial=inf)) - now)
        until, score = moment + is_busy * rule.patience, self.scores[ready]
        soon = has_room & (until > now) & (until <= now + rule.patience)
        better = score + (rule.margin_below_bar if score + rule.margin_below_bar < rule.bar else rule.margin)
        if better < 0 and (self._best(soon, better) is not None or (soon & (cold > better)).any()):
            return Wait(float(until[soon].min()) - now)
        return ready

    def score_at(self, rank: int) -> float:
        return float(np.partition(self.scores[self.all()], -rank)[-rank]) if rank <= self.count else -inf

    def _best(self, hosts: Flags, floor: float) -> int | None:
        if not hosts.any():
            return None
        count = len(self._blocks)
        bounds = np.where(hosts[self._block_hosts[:count]], self._bounds[:count], -inf)
        while count and bounds[block := int(bounds.argmax())] > floor:
            members = self._members(block)
            scores = self.scores[members]
            best = scores.max(initial=-inf)
            if best == bounds[block]:
                return int(members[scores.argmax()])
            bounds[block] = self._bounds[block] = best
        return None

    def _members(self, block: int) -> Integers:
        return np.array(self._blocks[block], np.intp)

    def _new_block(self, host: str) -> int:
        block = self._open_blocks[host] = len(self._blocks)
        self._blocks.append(array("q"))
        self._bounds, self._block_hosts = with_room(self._bounds, block + 1), with_room(self._block_hosts, block + 1)
        self._bounds[block], self._block_hosts[block] = -inf, self.hosts.number(host)
        return block
