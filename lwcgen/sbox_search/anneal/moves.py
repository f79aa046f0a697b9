"""The move: replace a gate by 0 to 2 gates that agree with it wherever an output can tell."""

import numpy as np

from lwcgen.sbox_search.anneal.netlist import NO_NODE, NONLINEAR, NOT, copy_in_order, evaluate
from lwcgen.sbox_search.anneal.state import below, bucket
from lwcgen.sbox_search.jit import Record, helper


@helper
def observe(net: Record, work: Record, gate: int) -> None:
    """Find the rows on which `gate` matters, and the divisors: the nodes that do not read it."""
    count = 0
    for node in range(gate):
        work.downstream[node] = 0
        work.divisors[count] = node
        count += 1
    work.downstream[gate] = 1
    for node in range(gate + 1, net.size):
        reads = work.downstream[net.first[node]] | work.downstream[net.second[node]]
        work.downstream[node] = reads
        work.divisors[count] = node
        count += 1 - np.int64(reads)
    work.divisor_count, work.helper_count = count, 0
    for word in range(net.words):
        for node in range(gate):
            work.flipped[node] = net.table[word, node]
        work.flipped[gate] = ~net.table[word, gate]
        for node in range(gate + 1, net.size):
            a, b = work.flipped[net.first[node]], work.flipped[net.second[node]]
            work.flipped[node] = evaluate(np.int64(net.code[node]), a, b)
        care = 0
        for j in range(net.outputs):
            if net.output[j] != NO_NODE:
                care |= work.flipped[net.output[j]] ^ net.table[word, net.output[j]]
        work.care[word] = care
        for d in range(count):
            work.divisor_table[word, d] = net.table[word, work.divisors[d]]


@helper
def propose(net: Record, work: Record, settings: Record, gate: int, room: int) -> bool:
    """Look for another expression for `gate`, and leave it in `work`."""
    may_grow = room >= 1
    _drop_outer(net, work, gate)
    if below(work, 16) < settings.tune[0] and _find_equal(net, work, 0):
        work.inner = 0
        return True
    start = below(work, settings.code_count)
    if not may_grow or below(work, 16) < settings.tune[1]:
        for turn in range(settings.code_count):
            code = settings.codes[(start + turn) % settings.code_count]
            if _find_inner(net, work, code, gate):
                return True
    if may_grow:
        if room >= 2:
            _add_helpers(net, work, settings, gate)
        for _ in range(settings.tune[2]):
            if not _choose_outer(net, work, gate, settings.codes[below(work, settings.code_count)]):
                continue
            start = below(work, settings.code_count)
            for turn in range(settings.code_count):
                code = settings.codes[(start + turn) % settings.code_count]
                if _find_inner(net, work, code, gate) and not _outer_is_idle(net, work, gate):
                    return True
    return False


@helper
def _add_helpers(net: Record, work: Record, settings: Record, gate: int) -> None:
    """Offer a few random new gates as divisors. Those that are used make the move a larger one."""
    count = work.divisor_count
    for extra in range(settings.tune[5]):
        node, code = net.size + 1 + extra, settings.codes[below(work, settings.code_count)]
        first, second = net.first[gate], net.second[gate]
        if below(work, 2):
            first, second = second, first
        if below(work, 16) < settings.tune[6]:
            first = work.divisors[below(work, count)]
        if below(work, 16) < settings.tune[7] or first == second:
            second = work.divisors[below(work, count)]
        second = first if code == NOT else second
        net.code[node], net.first[node], net.second[node] = code, first, second
        for word in range(net.words):
            table = evaluate(code, net.table[word, first], net.table[word, second])
            net.table[word, node] = work.divisor_table[word, count + extra] = table
        work.divisors[count + extra] = node
    work.helper_count = settings.tune[5]
    work.divisor_count += work.helper_count


@helper
def _drop_outer(net: Record, work: Record, gate: int) -> None:
    work.outer = 0
    for word in range(net.words):
        work.wanted[word], work.inner_care[word] = net.table[word, gate], work.care[word]


@helper
def _choose_outer(net: Record, work: Record, gate: int, code: int) -> bool:
    """Pick one operand of the outer gate, and work out what the other must be."""
    work.outer, work.side_first = code, code != NOT and below(work, 2) == 0
    if code & NONLINEAR:
        side_flip = -(code >> (2 if work.side_first else 1) & 1)
        count = _covering(net, work, gate, code, side_flip)
        if count == 0:
            return False
        work.side = work.divisors[work.firsts[below(work, count)]]
    else:
        work.side = work.divisors[below(work, work.divisor_count)]
    for word in range(net.words):
        side = net.table[word, work.side]
        if work.side_first:
            at_zero, at_one = evaluate(code, side, 0), evaluate(code, side, -1)
        else:
            at_zero, at_one = evaluate(code, 0, side), evaluate(code, -1, side)
        work.wanted[word] = net.table[word, gate] ^ at_zero
        work.inner_care[word] = work.care[word] & (at_zero ^ at_one)
    return True


@helper
def _covering(net: Record, work: Record, gate: int, code: int, flip: int) -> int:
    for word in range(net.words):
        work.wanted[word], work.inner_care[word] = net.table[word, gate], work.care[word]
    return _list_covering(net, work, _result_flip(code), flip, work.firsts)


@helper
def _result_flip(code: int) -> int:
    """Every nonlinear gate is an AND with some of its operands and its result complemented."""
    return -((code ^ (code >> 1 & code >> 2)) & 1)


@helper
def _list_covering(net: Record, work: Record, result_flip: int, flip: int, found: Record) -> int:
    """List the divisors that, after `flip`, are 1 wherever the AND must be 1."""
    ones = (work.wanted[0] ^ result_flip) & work.inner_care[0]
    count = 0
    for d in range(work.divisor_count):
        found[count] = d
        count += (work.divisor_table[0, d] ^ flip) & ones == ones
    for word in range(1, net.words):
        ones = (work.wanted[word] ^ result_flip) & work.inner_care[word]
        listed, count = count, 0
        for place in range(listed):
            found[count] = found[place]
            count += (work.divisor_table[word, found[place]] ^ flip) & ones == ones
    return count


@helper
def _find_equal(net: Record, work: Record, flip: int) -> bool:
    matches = 0
    for d in range(work.divisor_count):
        if (work.divisor_table[0, d] ^ flip ^ work.wanted[0]) & work.inner_care[0] == 0:
            if _agrees(net, work, NOT - 1 - flip, d, d):
                matches += 1
                if below(work, matches) == 0:
                    work.first = work.second = work.divisors[d]
    return matches > 0


@helper
def _agrees(net: Record, work: Record, code: int, first: int, second: int) -> bool:
    wrong = 0
    for word in range(net.words):
        value = evaluate(code, work.divisor_table[word, first], work.divisor_table[word, second])
        wrong |= (value ^ work.wanted[word]) & work.inner_care[word]
    return wrong == 0


@helper
def _find_inner(net: Record, work: Record, code: int, gate: int) -> bool:
    """Pick at random a gate of kind `code` over the divisors that gives the wanted rows."""
    work.inner = code
    if code == NOT:
        found = _find_equal(net, work, -1)
        return found and not _is_unchanged(net, work, gate, work.first, work.first)
    if code & NONLINEAR:
        return _find_nonlinear(net, work, code, gate)
    return _find_linear(net, work, code, gate)


@helper
def _find_nonlinear(net: Record, work: Record, code: int, gate: int) -> bool:
    first_flip, second_flip = -(code >> 2 & 1), -(code >> 1 & 1)
    result_flip = _result_flip(code)
    firsts = _list_covering(net, work, result_flip, first_flip, work.firsts)
    symmetric = first_flip == second_flip
    others = work.firsts if symmetric else work.seconds
    seconds = firsts if symmetric else _list_covering(net, work, result_flip, second_flip, others)
    zeros = ~(work.wanted[0] ^ result_flip) & work.inner_care[0]
    matches = 0
    for i in range(min(firsts, 32)):
        a = np.int64(work.firsts[i])
        left = (work.divisor_table[0, a] ^ first_flip) & zeros
        # A NAND or NOR of one node stands in for NOT.
        for k in range(i + 1 - (code & 1) if symmetric else 0, seconds):
            b = np.int64(others[k])
            if (work.divisor_table[0, b] ^ second_flip) & left == 0:
                matches = _consider(net, work, gate, a, b, matches)
    return matches > 0


@helper
def _find_linear(net: Record, work: Record, code: int, gate: int) -> bool:
    """Pairs are matched by a key that is linear in the table. A collision only hides a pair."""
    wanted = (work.wanted[0] ^ -(code & 1)) & work.inner_care[0]
    for d in range(work.divisor_count):
        work.keys[d] = work.divisor_table[0, d] & work.inner_care[0]
    for word in range(1, net.words):
        care = work.inner_care[word]
        wanted ^= _stir((work.wanted[word] ^ -(code & 1)) & care, word)
        for d in range(work.divisor_count):
            work.keys[d] ^= _stir(work.divisor_table[word, d] & care, word)
    matches = 0
    for d in range(work.divisor_count):
        key = work.keys[d]
        partner = np.int64(work.buckets[bucket(key ^ wanted)])
        if (work.keys[partner] == key ^ wanted) & (partner < d):
            matches = _consider(net, work, gate, partner, d, matches)
        work.buckets[bucket(key)] = d
    return matches > 0


@helper
def _stir(table: int, word: int) -> int:
    return table << 7 * word ^ table >> 5 * word


@helper
def _consider(net: Record, work: Record, gate: int, a: int, b: int, matches: int) -> int:
    """Count a pair of divisors if it fits, and keep it with the chance that makes the pick fair."""
    first, second = np.int64(work.divisors[a]), np.int64(work.divisors[b])
    if _is_unchanged(net, work, gate, first, second) or not _agrees(net, work, work.inner, a, b):
        return matches
    if below(work, matches + 1) == 0:
        work.first, work.second = first, second
    return matches + 1


@helper
def _is_unchanged(net: Record, work: Record, gate: int, first: int, second: int) -> bool:
    a, b = net.first[gate], net.second[gate]
    same_operands = (a == first and b == second) or (a == second and b == first)
    return bool(same_operands and work.inner == net.code[gate])


@helper
def _outer_is_idle(net: Record, work: Record, gate: int) -> bool:
    """Whether the inner gate alone would do."""
    wrong = 0
    for word in range(net.words):
        inner = evaluate(work.inner, net.table[word, work.first], net.table[word, work.second])
        wrong |= (inner ^ net.table[word, gate]) & work.care[word]
    return wrong == 0


@helper
def restate(net: Record, work: Record, gate: int) -> None:
    """Propose `gate` as it is, so that only its place in the order changes."""
    work.outer, work.inner = 0, net.code[gate]
    work.first, work.second = net.first[gate], net.second[gate]


@helper
def apply(net: Record, trial: Record, work: Record, gate: int, not_before: int) -> None:
    """Write to `trial` the circuit with the proposal in place of `gate`, less dead gates."""
    saved = net.code[gate], net.first[gate], net.second[gate]
    spare = net.size
    last = not_before
    for node in (work.first, work.second, work.side if work.outer else 0):
        newest = max(np.int64(net.first[node]), np.int64(net.second[node]))
        last = max(last, node if node < spare else newest)
    if work.outer:
        net.code[spare], net.first[spare], net.second[spare] = work.inner, work.first, work.second
        side = spare if work.outer == NOT else work.side
        net.code[gate] = work.outer
        net.first[gate], net.second[gate] = (side, spare) if work.side_first else (spare, side)
    else:
        net.code[gate], net.first[gate], net.second[gate] = work.inner, work.first, work.second

    # Walk backwards through the new order. Divisors up to `last` move ahead of the gate.
    for node in range(spare + 1 + work.helper_count):
        work.marked[node] = 0
    for j in range(net.outputs):
        if net.output[j] != NO_NODE:
            work.marked[net.output[j]] = 1
    count = 0
    for node in range(net.size - 1, last, -1):
        count = _keep_if_live(net, work, node, 1, count)
    for node in range(last, gate, -1):
        count = _keep_if_live(net, work, node, np.int64(work.downstream[node]), count)
    count = _keep_if_live(net, work, gate, 1, count)
    if work.inner == 0:
        count -= 1
    if work.outer:
        for node in range(spare, spare + 1 + work.helper_count):
            count = _keep_if_live(net, work, node, 1, count)
    for node in range(last, net.inputs - 1, -1):
        count = _keep_if_live(net, work, node, 1 - np.int64(work.downstream[node]), count)
    for place in range(count):
        work.order[place] = work.pending[count - 1 - place]
    if work.inner == 0:
        work.renamed[gate] = _new_number(net, work, work.first)
    copy_in_order(net, trial, work, count)
    net.code[gate], net.first[gate], net.second[gate] = saved


@helper
def _keep_if_live(net: Record, work: Record, node: int, due: int, count: int) -> int:
    live = work.marked[node] & due
    work.marked[net.first[node]] |= live
    work.marked[net.second[node]] |= live
    work.pending[count] = node
    return int(count + live)


@helper
def _new_number(net: Record, work: Record, node: int) -> int:
    if node < net.inputs:
        return node
    place = 0
    while work.order[place] != node:
        place += 1
    return int(net.inputs + place)
