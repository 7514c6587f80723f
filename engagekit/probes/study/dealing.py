"""What falls to each slot: a level of each factor, an order for each block, and a variant of each topic.

Each between factor, then each counterbalanced order, then each within factor is a dial. The first turns with
every slot. A later one turns with every slot too, and takes an extra step whenever it would fall into line
with those before it. So among the first N slots, for any N, the counts differ by at most one for each dial
and for each crossing of the first few dials. Variants that name no factor are balanced in the same way within
each group of people, and with the other dials over a whole cycle.
"""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from engagekit.core.design import holds
from engagekit.core.sections import Only, Stimulus
from engagekit.probes.study.arrangement import Rotation, blocks_of, rotation_of, topics_with_levels
from engagekit.probes.study.model import Study, topic_key

T = TypeVar("T")


def williams_orders(count: int) -> list[list[int]]:
    """Orders in which each topic takes each place, and follows each other topic, equally often.

    Williams (1949): an even number of topics needs one square, an odd number the square and its mirror.
    """
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    square = [[(topic + shift) % count for topic in first] for shift in range(count)]
    return square + [order[::-1] for order in square] if count % 2 and count > 1 else square


def _digest(*seed: object) -> bytes:
    """Chance comes from a hash, because Python does not promise the same draws in every version."""
    return hashlib.sha256(repr(seed).encode()).digest()


def shuffled(items: Iterable[T], *seed: object) -> list[T]:
    return [item for _, item in sorted(enumerate(items), key=lambda pair: _digest(seed, pair[0]))]


def uniform(*seed: object) -> float:
    """From 0 up to 1."""
    return int.from_bytes(_digest(*seed)[:6]) / 2**48


def dial_positions(index: int, sizes: Sequence[int]) -> list[int]:
    """What each dial shows for a slot, which is counted from 0 here."""
    positions, before = [], 1
    for size in sizes:
        turn = index % (before * size)
        positions.append((turn + turn // math.lcm(before, size)) % size)
        before *= size
    return positions


@dataclass(frozen=True, slots=True)
class Deal:
    levels: Mapping[str, str]
    """By between factor."""
    topic_levels: Mapping[str, Mapping[str, str]]
    """By topic's key and within factor."""
    orders: Mapping[Rotation, Sequence[str]]
    """The keys of the topics. A fixed order has no entry."""
    variants: Sequence[Stimulus]


class Dealer:
    """Deals the slots of one study."""

    def __init__(self, study: Study) -> None:
        self._seed = seed = study.seed
        self._topics = {topic_key(topic): variants for topic, variants in study.topics.items()}
        levels = {f.id: shuffled(f.levels, seed, "factor", f.id) for f in study.factors if f.levels}
        assigned = {factor.id: factor.assign for factor in study.factors}
        self._between = {name: each for name, each in levels.items() if assigned[name] == "between"}
        self._within = {name: each for name, each in levels.items() if assigned[name] == "within"}
        self._carriers = {name: topics_with_levels(study, name) for name in self._within}
        self._starts = {name: self._starts_of(name) for name in self._within}
        self._listed: dict[Rotation, list[str]] = {}
        for block in blocks_of(study):
            if block.over:
                self._listed.setdefault(rotation_of(study, block), [topic_key(t) for t in block.over])
        self._squares: dict[Rotation, list[list[int]]] = {}
        for rotation, topics in self._listed.items():
            if rotation[1] == "williams":
                # The first is shuffled by the seed alone, as the one order of version 1 is.
                own = ("square", len(self._squares)) if self._squares else ()
                self._squares[rotation] = shuffled(williams_orders(len(topics)), seed, *own)
        self._sizes = [
            *map(len, self._between.values()),
            *map(len, self._squares.values()),
            *map(len, self._within.values()),
        ]
        self._groups, self._cells = math.prod(map(len, self._between.values())), math.prod(self._sizes)
        self._known_pools: dict[str, list[list[Stimulus]]] = {}

    @property
    def cycle(self) -> int:
        """After this many slots the deals repeat, but for random orders."""
        return self.round_trip * self._period()

    @property
    def round_trip(self) -> int:
        """In this many slots, every position of the dials meets every variant."""
        return self._lap_length(self._period())

    def _lap_length(self, period: int) -> int:
        return period * (self._cells if self._groups == 1 else math.lcm(self._cells, self._groups * period))

    def _period(self) -> int:
        return math.lcm(*(len(pool) for slot in range(1, 25) for pool in self._pools(self._turn(slot))))

    def deal(self, slot: int, levels: Mapping[str, str] | None = None) -> Deal:
        """``levels`` take the place of the slot's own."""
        turned = self._turn(slot, levels)
        pools, index = self._pools(turned), slot - 1
        period = math.lcm(*map(len, pools))
        crossing = self._groups * period
        # The variants are a dial that comes straight after the between factors. The extra step keeps a cell
        # from always meeting the same variant; the other two terms change which variants of different topics
        # go together.
        step = dial_positions(index, [self._groups, period])[1] + index // math.lcm(self._cells, crossing)
        lap = index // self._lap_length(period)
        stretch = 0 if self._cells % crossing else index % self._cells // crossing
        varied = [n for n, pool in enumerate(pools) if len(pool) > 1]
        shifts = {n: step + lap * rank + stretch * (rank // 2) for rank, n in enumerate(varied)}
        variants = [pool[shifts.get(n, 0) % len(pool)] for n, pool in enumerate(pools)]
        return Deal(turned.levels, turned.topic_levels, turned.orders, variants)

    def by_context(self, stimulus: Stimulus) -> Only:
        """The part of its ``only`` that no deal settles, because it depends on the block and the round."""
        if not stimulus.only:
            return {}
        topic = topic_key(stimulus.topic)
        return {
            factor: wanted
            for factor, wanted in stimulus.only.items()
            if factor not in self._between and topic not in self._carriers.get(factor, ())
        }

    def _turn(self, slot: int, levels: Mapping[str, str] | None = None) -> Deal:
        positions = iter(dial_positions(slot - 1, self._sizes))
        between = {name: each[next(positions)] for name, each in self._between.items()}
        orders = {
            rotation: [self._listed[rotation][place] for place in square[next(positions)]]
            for rotation, square in self._squares.items()
        }
        for rotation, topics in self._listed.items():
            if rotation[1] == "random":
                orders[rotation] = shuffled(topics, self._seed, "order", slot, sorted(topics))
        within: dict[str, dict[str, str]] = {}
        for name, each in self._within.items():
            rotated = next(positions)
            for topic, start in self._starts[name].items():
                within.setdefault(topic, {})[name] = each[(start + rotated) % len(each)]
        return Deal(between | dict(levels or {}), within, orders, ())

    def _starts_of(self, factor: str) -> dict[str, int]:
        """Each topic's level before the rotation: the first for the first topic, and so on.

        Factors that have the same topics are dials over those topics, so that each person gets them crossed.
        """
        topics = self._carriers[factor]
        crossed = [name for name in self._within if self._carriers[name] == topics]
        sizes, own = [len(self._within[name]) for name in crossed], crossed.index(factor)
        return {topic: dial_positions(number, sizes)[own] for number, topic in enumerate(topics)}

    def _pools(self, turned: Deal) -> list[list[Stimulus]]:
        """The variants that can stand in for each other. A person gets one from each pool."""
        cell = repr((turned.levels, turned.topic_levels))
        if cell in self._known_pools:
            return self._known_pools[cell]
        pools = self._known_pools[cell] = []
        for number, (topic, variants) in enumerate(self._topics.items()):
            levels = {**turned.levels, **turned.topic_levels.get(topic, {})}
            alike: dict[str, list[Stimulus]] = {}
            for variant in variants:
                unsettled = self.by_context(variant)
                if holds({f: wanted for f, wanted in variant.only.items() if f not in unsettled}, levels):
                    alike.setdefault(repr(sorted(unsettled.items())), []).append(variant)
            pools += [shuffled(pool, self._seed, number) if pool[1:] else pool for pool in alike.values()]
        return pools
