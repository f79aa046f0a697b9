"""The annealing loop."""

from collections.abc import Callable
from math import log
from pathlib import Path

import numpy as np

from lwcgen.sbox_search.anneal.energy import weigh
from lwcgen.sbox_search.anneal.moves import apply, observe, propose, restate
from lwcgen.sbox_search.anneal.netlist import CAPACITY, copy_in_order, simulate
from lwcgen.sbox_search.anneal.placement import extra_copies
from lwcgen.sbox_search.anneal.state import UNREACHED, below
from lwcgen.sbox_search.jit import Record, entry_point, helper, source_digest


@helper
def _adopt(trial: Record, net: Record, best: Record, work: Record, settings: Record) -> None:
    """Make the circuit just weighed the present one, and keep it if it is the best yet."""
    count = trial.size - trial.inputs
    copy_in_order(trial, net, work, count)
    simulate(net)
    score = work.score
    if settings.in_place and score < work.best_score:
        most = (work.best_score - 1 - score) // settings.copy_price
        extra = extra_copies(net, work, settings.max_registers, most)
        score = score + extra * settings.copy_price if extra <= most else UNREACHED
    if score < work.best_score:
        work.best_score = score
        copy_in_order(trial, best, work, count)


@helper
def _walk(
    net: Record, trial: Record, best: Record, work: Record, settings: Record, stop: Record
) -> int:
    for place in range(net.size - net.inputs):
        work.order[place] = net.inputs + place
    copy_in_order(net, trial, work, net.size - net.inputs)
    work.energy = energy = weigh(trial, work, settings, UNREACHED)
    _adopt(trial, net, best, work, settings)
    for step in range(settings.steps):
        if stop[0] or net.size == net.inputs:
            return step
        temperature = settings.hot + (settings.cold - settings.hot) * step / settings.steps
        allowance = int(-temperature * log((below(work, 1 << 30) + 1) / (1 << 30)))
        gate = net.inputs + below(work, net.size - net.inputs)
        observe(net, work, gate)
        not_before = gate
        if settings.copy_price and below(work, 16) < settings.tune[3]:
            restate(net, work, gate)
            not_before += below(work, min(net.size - gate, 16))
        elif not propose(net, work, settings, gate, _room(net, settings, gate, allowance)):
            continue
        work.stat[0] += 1
        apply(net, trial, work, gate, not_before)
        proposed = weigh(trial, work, settings, energy + allowance)
        if proposed <= energy + allowance:
            work.stat[1] += 1
            work.energy = energy = proposed
            _adopt(trial, net, best, work, settings)
    return int(settings.steps)


@helper
def _room(net: Record, settings: Record, gate: int, allowance: int) -> int:
    """About how many gates a move may add to this one and still be accepted."""
    if net.size >= CAPACITY - 100:
        return 0
    room = allowance // settings.lightest
    first, second = np.int64(net.first[gate]), np.int64(net.second[gate])
    for node in (first, second if second != first else 0):
        if node >= net.inputs and net.uses[node] == 1:
            room += 1 + (_serves_one(net, net.first[node]) or _serves_one(net, net.second[node]))
    return int(room)


@helper
def _serves_one(net: Record, node: int) -> bool:
    return bool(node >= net.inputs and net.uses[node] == 1)


def _compile(digest: int) -> Callable[..., int]:
    def anneal(
        net: Record, trial: Record, best: Record, work: Record, settings: Record, stop: Record
    ) -> int:
        """Walk from `net`, leaving the best circuit in `best`. Returns the steps taken."""
        return _walk(net[0], trial[0], best[0], work[0], settings[0], stop) + 0 * digest

    return entry_point(anneal)


anneal = _compile(source_digest(Path(__file__).parent))
