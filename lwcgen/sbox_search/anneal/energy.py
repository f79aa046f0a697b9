"""What a circuit costs: its energy steers the walk, and its score decides what is kept."""

from lwcgen.sbox_search.anneal.netlist import NO_NODE, NONLINEAR, NOT
from lwcgen.sbox_search.anneal.state import UNREACHED
from lwcgen.support.jit import Record, helper, wide

_LOOKAHEAD = 24


@helper
def measure(net: Record, work: Record, settings: Record, limit: int) -> int:
    """The circuit's energy, or any figure over `limit`. Leaves its score and schedule in `work`."""
    energy = score = broken = 0
    for node in range(net.inputs, net.size):
        code = net.code[node]
        energy += settings.weight[code]
        score += settings.price[code]
        broken += not settings.allowed[code]
        work.marked[node] = 0
        work.order[node - net.inputs] = node
    if settings.free_inputs or settings.free_outputs:
        free = _mark_free_complements(net, work, settings)
        energy -= free * settings.weight[NOT]
        score -= free * settings.price[NOT]
        broken -= free * (not settings.allowed[NOT])
    if energy > limit:
        return UNREACHED
    if settings.depth_aim != UNREACHED:
        depth, excess = _measure_depth(net, work, settings.depth_aim, False)
        energy += settings.penalty * excess
        score += settings.depth_price * depth
        broken += depth > settings.max_depth
    if settings.and_depth_aim != UNREACHED:
        depth, excess = _measure_depth(net, work, settings.and_depth_aim, True)
        energy += settings.penalty * excess
        score += settings.and_depth_price * depth
        broken += depth > settings.max_and_depth
    if settings.scheduled:
        excess = _schedule(net, work, settings.max_registers)
        energy += settings.copy_weight * work.copies + settings.penalty * excess
        score += settings.copy_price * work.copies
        broken += excess
    work.score = UNREACHED if broken else score
    return energy


@helper
def _mark_free_complements(net: Record, work: Record, settings: Record) -> int:
    """Count the NOT gates that `absorb_complements` removes, less those it has to add."""
    free = difference = 0
    for node in range(net.inputs, net.size):
        if net.code[node] != NOT:
            continue
        source = wide(net.first[node])
        if settings.free_inputs and source < net.inputs and net.uses[source] == 1:
            work.marked[node] = 1
            difference ^= 1 << source
        elif settings.free_outputs:
            readers = outputs = 0
            for j in range(net.outputs):
                readers += net.output[j] == node
                outputs |= (net.output[j] == node) << j
            if readers == net.uses[node]:
                work.marked[node] = 1
                difference ^= outputs
        free += work.marked[node]
    if settings.mask_difference >= 0:
        for j in range(net.outputs):
            free -= (difference ^ settings.mask_difference) >> j & 1
    return free


@helper
def _measure_depth(net: Record, work: Record, aim: int, of_ands: bool) -> tuple[int, int]:
    """The depth, and the sum of the outputs' levels above `aim`."""
    for node in range(net.inputs, net.size):
        deepest = max(work.levels[net.first[node]], work.levels[net.second[node]])
        counts = (net.code[node] & NONLINEAR) > 0 if of_ands else work.marked[node] == 0
        work.levels[node] = deepest + counts
    depth = excess = 0
    for j in range(net.outputs):
        if net.output[j] != NO_NODE:
            level = wide(work.levels[net.output[j]])
            depth = max(depth, level)
            excess += max(0, level - aim)
    return depth, excess


@helper
def _schedule(net: Record, work: Record, max_registers: int) -> int:
    """Order the gates and count copies. Returns how far the copies go over the register cap.

    A gate that is the last to read an operand needs no copy, and loses nothing by running at
    once. When there is none, the first gate in the present order runs.
    """
    live = 0
    for node in range(net.size):
        work.pending[node] = net.uses[node] if node < net.inputs else 0
        live += work.pending[node] > 0
    count = net.size - net.inputs
    copies = excess = 0
    for place in range(count):
        chosen = place
        for ahead in range(place, min(count, place + _LOOKAHEAD)):
            node = work.order[ahead]
            a, b = work.pending[net.first[node]], work.pending[net.second[node]]
            if min(a, b) == 1:
                chosen = ahead
                break
        node = work.order[chosen]
        for ahead in range(chosen, place, -1):
            work.order[ahead] = work.order[ahead - 1]
        work.order[place] = node
        first, second = net.first[node], net.second[node]
        work.pending[first] -= 1
        work.pending[second] -= first != second
        work.pending[node] = net.uses[node]
        freed = (work.pending[first] == 0) + ((work.pending[second] == 0) & (first != second))
        live += 1 - freed
        copies += freed == 0
        excess += (freed == 0) * max(0, live - max_registers)
    work.copies = copies
    return excess
