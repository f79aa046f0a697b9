"""Improves a valid colouring by exchanging two registers, or two pairs, over part of the code."""

from collections.abc import Mapping
from math import exp
from random import Random
from typing import NamedTuple

from lwcgen.regalloc.code import members
from lwcgen.regalloc.problem import Problem, Tie, Transfer


class _Schedule(NamedTuple):
    hottest: float
    """In units of the weight of the wish that a step aims at."""
    steps_per_wish: int
    """The length of one cooling."""
    rivals: int
    """A step aims at the heaviest of this many unmet wishes."""


# Short, hot coolings reorder the inner loops. Long, cool ones then tidy up what runs only once.
_SCHEDULES = (_Schedule(1.2, 5, 6), _Schedule(0.35, 20, 2))


class _Annealer:
    def __init__(
        self, problem: Problem, registers: list[int], schedule: _Schedule, random: Random
    ) -> None:
        self.problem = problem
        self.register = list(registers)
        self.random = random
        self.schedule = schedule
        self.temperature = schedule.hottest
        self.holds = dict.fromkeys(problem.file.order, 0)
        for node, register in enumerate(registers):
            self.holds[register] |= 1 << node
        self.partner = dict(problem.pairs) | {high: low for low, high in problem.pairs}
        self.wishes_of: list[set[int]] = [set() for _ in registers]
        self.links_of: list[list[tuple[int, int, bool]]] = [[] for _ in registers]
        for index, wish in enumerate(problem.wishes):
            has_choice = isinstance(wish, Tie) and len(wish.sources) > 1
            for link in wish.links():
                for node, other in (link, link[::-1]):
                    self.wishes_of[node].add(index)
                    self.links_of[node].append((other, wish.weight, has_choice))
            if isinstance(wish, Transfer) and len(wish.moves) == 2:
                for first, second in zip(*wish.moves, strict=True):
                    self.links_of[first].append((second, wish.weight, False))
                    self.links_of[second].append((first, wish.weight, False))
        self.costs = [wish.cost(registers) for wish in problem.wishes]
        self.unmet = {index: None for index, cost in enumerate(self.costs) if cost}

    def run(self, steps: int) -> list[int]:
        best, excess = list(self.register), 0
        file = self.problem.file
        period = min(steps, max(self.schedule.steps_per_wish * len(self.problem.wishes), 500))
        for step in range(steps):
            self.temperature = (
                self.schedule.hottest * ((steps - step - 1) % period / period) ** 2 + 0.01
            )
            if file.saved and self.random.random() < 0.1:
                excess += self._vacate_saved_register()
            elif self.unmet:
                excess += self._meet_wish()
            elif not file.saved:
                break
            if excess < 0:
                best, excess = list(self.register), 0
        return best

    def _meet_wish(self) -> int:
        random, register = self.random, self.register
        unmet = list(self.unmet)
        rivals = (self.problem.wishes[random.choice(unmet)] for _ in range(self.schedule.rivals))
        wish = max(rivals, key=lambda rival: rival.weight)
        links = [link for link in wish.links() if register[link[0]] != register[link[1]]]
        link = random.choice(links)
        side = random.getrandbits(1)
        if random.random() < 0.1:
            # Some gains begin with a copy that nothing asks for, somewhere near.
            near = members(self.problem.neighbours[link[side]]) or link
            goal = random.choice(self.problem.file.order)
            return self._try_exchange(random.choice(near), goal, -1, wish.weight)
        node, anchor = link[side], link[1 - side]
        goal = register[anchor]
        if isinstance(wish, Transfer) and len(links) > 1 and random.random() < 0.5:
            # Beside another move's register, so that one MOVW can make both.
            anchor = random.choice(links)[side]
            goal = register[anchor] ^ 1
        elif random.random() < 0.1:
            goal = random.choice(self.problem.file.order)
        return self._try_exchange(node, goal, anchor, wish.weight)

    def _vacate_saved_register(self) -> int:
        file = self.problem.file
        used = [register for register in file.order if self.holds[register]]
        if not used or used[-1] not in file.saved:
            return 0
        last = self.random.choice([register for register in used if register in file.saved][-4:])
        node = self.random.choice(members(self.holds[last]))
        goal = self.random.choice(file.order[: file.order.index(last)] or file.order)
        return self._try_exchange(node, goal, -1, 1)

    def _try_exchange(self, node: int, goal: int, anchor: int, weight: int) -> int:
        """Returns the change in cost, which is 0 if the exchange was not made."""
        start = self.register[node]
        swap = {start: goal, goal: start}
        if node in self.partner or self.random.random() < 0.4:
            swap |= {start ^ 1: goal ^ 1, goal ^ 1: start ^ 1}
        if start == goal or not swap.keys() <= self.holds.keys():
            return 0
        region = self._region(node, swap, anchor, weight)
        if region is None:
            return 0
        before = self._save_cost(swap)
        self._exchange(region, swap)
        touched = set().union(*(self.wishes_of[moved] for moved in region))
        costs = {index: self.problem.wishes[index].cost(self.register) for index in sorted(touched)}
        change = sum(cost - self.costs[index] for index, cost in costs.items())
        change += self._save_cost(swap) - before
        if change > 0 and self.random.random() >= exp(-change / (self.temperature * weight)):
            self._exchange(region, swap)
            return 0
        for index, cost in costs.items():
            self.costs[index] = cost
            if cost:
                self.unmet[index] = None
            else:
                self.unmet.pop(index, None)
        return change

    def _region(
        self, node: int, swap: Mapping[int, int], anchor: int, weight: int
    ) -> list[int] | None:
        """The nodes that must move with `node`, and by chance those that would rather."""
        register, chance, problem = self.register, self.random.random, self.problem
        loyalty = self.random.choice((0.5, 0.9, 0.98))
        region, seen = [node], 1 << node
        for moved in region:
            here = register[moved]
            there = swap[here]
            if not problem.allowed[moved] >> there & 1:
                return None
            joining = problem.neighbours[moved] & self.holds[there]
            if moved in self.partner:
                if len(swap) < 4 or (here ^ there) & 1:
                    return None
                joining |= 1 << self.partner[moved]
            for other, link_weight, has_choice in self.links_of[moved]:
                if register[other] | 1 == here | 1 and register[other] in swap and other != anchor:
                    cheap = has_choice or link_weight < weight
                    if chance() < (0.6 if cheap else 1 if link_weight > weight else loyalty):
                        joining |= 1 << other
            if joining := joining & ~seen:
                seen |= joining
                region += members(joining)
        return region

    def _exchange(self, region: list[int], swap: Mapping[int, int]) -> None:
        for node in region:
            here = self.register[node]
            self.register[node] = swap[here]
            self.holds[here] ^= 1 << node
            self.holds[swap[here]] ^= 1 << node

    def _save_cost(self, registers: Mapping[int, int]) -> int:
        file = self.problem.file
        return file.save_cost * sum(
            bool(self.holds[register] & nodes)
            for register in registers
            if register in file.saved
            for nodes in self.problem.nodes_by_function
        )


def improve(problem: Problem, registers: list[int], steps: int, random: Random) -> list[int]:
    """The best colouring seen in `steps` steps, which is never worse than the one given."""
    for schedule in _SCHEDULES:
        registers = _Annealer(problem, registers, schedule, random).run(steps // len(_SCHEDULES))
    return registers
