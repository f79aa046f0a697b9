"""S-boxes as tables in flash or RAM. Each fills a page, so its index is a pointer's low byte."""

from collections.abc import Callable, Iterable

from lwcgen.codegen.constants import TableAddress
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Var
from lwcgen.ir.sbox import SBox
from lwcgen.targets.avr import banks
from lwcgen.targets.avr.cores import X, Z
from lwcgen.targets.avr.module import AvrModule


def look_up(
    e: Emitter, sbox: SBox, indexes: Iterable[Callable[[], Var]], last: dict[Var, Var]
) -> list[Var]:
    """Each index is computed just before it is used, which lets it be computed in place.

    `last` holds the index that the pointer has already, and its variable there.
    """
    module = e.module
    assert isinstance(module, AvrModule)
    name, in_ram = module.lookup(sbox), module.lookups_in_ram
    load, pointer = ("look up", X) if in_ram else ("lpm", Z)
    page = module.variable(1 << pointer + 1)
    if in_ram:
        e.emit("ldi", (page,), k=TableAddress(name, 1))
    else:
        banks.load_high_byte(e, page, name)
    results = []
    for index in indexes:
        if (value := index()) not in last:
            last.clear()
            last[value] = module.variable(1 << pointer)
            e.assign((last[value],), (value,))
        results.append(e.op(load, last[value], page))
    if not in_ram:
        banks.release(e, page)
    return results
