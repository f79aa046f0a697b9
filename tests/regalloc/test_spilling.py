from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest
from random_code import RandomUnit, run_allocation, run_unit

from lwcgen.regalloc.allocate import allocate
from lwcgen.regalloc.checker import AllocationError
from lwcgen.regalloc.code import (
    RELOAD,
    SPILL,
    Instr,
    RegisterFile,
    Role,
    TooFewRegistersError,
    Unit,
)
from lwcgen.regalloc.framing import framed
from lwcgen.regalloc.liveness import analyse
from lwcgen.regalloc.slots import assign_slots, with_slots
from lwcgen.regalloc.spill_checker import check_spilling
from lwcgen.regalloc.spilling import spill

FILE = RegisterFile(tuple(range(12)), moves_pairs=True, exchanges_keep_flags=True)


def allocated(unit):
    """As a build does, it spills further if colouring fails."""
    for limit in range(11, 4, -1):
        with suppress(TooFewRegistersError):
            return allocate(framed(unit, FILE, limit, {}), FILE, effort=2)
    pytest.fail("no limit serves")


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_of_any_width_compute_the_same_in_twelve_registers(seed):
    random = Random(seed)
    for _ in range(8):
        unit = RandomUnit(random, 12, random.choice([3, 9, 14, 40])).unit
        assert run_allocation(allocated(unit)) == run_unit(unit)


def test_the_checker_rejects_every_wrong_slot_and_every_lost_spill_that_matters():
    random, harmful = Random(1), 0
    for _ in range(40):
        source = analyse(RandomUnit(random, 12, 16).unit)
        live = analyse(next(spill(source, FILE, 9, {})).unit)
        sound = with_slots(live.unit, assign_slots(live), FILE.everywhere)
        check_spilling(live.unit, sound, {})
        code = sound.unit.routines["main"]
        accesses = [n for n, instr in enumerate(code) if instr.name in (SPILL, RELOAD)]
        for position in random.sample(accesses, 8):
            changed = [*code]
            changed[position] = code[position]._replace(payload=random.randrange(12))
            mutant = replace(sound.unit, routines={**sound.unit.routines, "main": changed})
            with suppress(KeyError):  # A slot that nothing wrote is wrong too.
                if run_unit(mutant) == run_unit(source.unit):
                    continue
            harmful += 1
            with pytest.raises(AllocationError):
                check_spilling(live.unit, sound._replace(unit=mutant), {})
    assert harmful > 150


def test_the_checker_rejects_a_reload_of_another_variable():
    source = analyse(RandomUnit(Random(4), 12, 16).unit)
    spilled = next(spill(source, FILE, 9, {}))
    code = spilled.unit.routines["main"]
    *_, other, last = (n for n, instr in enumerate(code) if instr.name == RELOAD)
    code[last] = code[last]._replace(uses=code[other].uses)
    with pytest.raises(AllocationError, match="reads the wrong value"):
        check_spilling(source.unit, spilled, {})


def test_a_bitwise_step_on_wide_words_is_cut_into_columns():
    """Three words of 16 limbs, as in chi. Word by word, most limbs would be loaded three times."""
    words = [range(16 * n, 16 * n + 16) for n in range(3)]
    code, results = [Instr(Role.EFFECT, "input", (v,)) for v in range(48)], []
    fresh = iter(range(48, 200))

    def each(name, first, second):
        made = [next(fresh) for _ in first]
        pairs = zip(made, first, second, strict=True)
        code.extend(Instr(Role.PURE, name, (d,), (a, b), True, True) for d, a, b in pairs)
        return made

    code.append(Instr(Role.LABEL, "label", target="start"))
    for n in range(3):
        results += each("xor", words[n], each("and", words[n - 1], words[n - 2]))
    code.append(Instr(Role.LABEL, "label", target="end"))
    code += [Instr(Role.EFFECT, "output", uses=(v,)) for v in results]
    unit = Unit({"main": [*code, Instr(Role.RETURN, "ret")]}, [FILE.everywhere] * 200)
    names = [i.target or i.name for i in framed(unit, FILE, 10, {}).routines["main"]]
    assert names[names.index("start") : names.index("end")].count(RELOAD) <= 48
