"""A mode's program as the statements of a C function. Its locals are arrays of a block."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from lwcgen.ir.programs import (
    Apply,
    Assign,
    Count,
    EachBlock,
    Local,
    Place,
    Program,
    ReturnDifference,
    Statement,
    accesses,
)
from lwcgen.job import Job


class ProgramWriter:
    """The code calls `cipher(block, round_keys)`, and leaves any result in `difference`."""

    def __init__(self, job: Job, program: Program, prefix: str) -> None:
        self.job, self.program = job, program
        self.block_bytes = f"{prefix.upper()}_BLOCK_BYTES"
        self.data_bytes = f"{prefix.upper()}_DATA_BYTES"
        self._keys = "0" if job.keys == "none" else "round_keys"

    @property
    def locals(self) -> list[str]:
        if self.program.works_in_place:
            return []
        places = dict.fromkeys(place for place, _ in accesses(self.program.body))
        return [place.name for place in places if isinstance(place, Local)]

    def text(self) -> str:
        return self._block(self.program.body)

    def _block(self, statements: Sequence[Statement]) -> str:
        return indent("\n".join(line for each in statements for line in self._lines(each)), "    ")

    def _lines(self, statement: Statement) -> Iterator[str]:
        match statement:
            case EachBlock():
                yield from self._loop(statement)
            case Apply(block):
                yield f"cipher({block.name}, {self._keys});"
            case Assign():
                yield f"/* {statement.comment} */"
                yield from self._each_byte(statement.moves)
            case Count(block, counter):
                last = f"{counter.name}[{self.block_bytes} - i]"
                yield from self._each_byte([(block, (counter,))])
                yield "/* The carry never stops early, which would show in the time taken. */"
                width = counter.counter_bytes
                yield f"for (unsigned i = 1, carry = 1; i <= {width}; i++, carry >>= 8)"
                yield f"    {last} = (uint8_t)(carry += {last});"
            case ReturnDifference(first, second):
                yield f"for (unsigned i = 0; i < {self.block_bytes}; i++)"
                yield f"    difference |= {first.name}[i] ^ {second.name}[i];"

    def _loop(self, loop: EachBlock) -> Iterator[str]:
        job, data, unit = self.job, self.program.message.name, self.job.mode.lengths
        body = self._block(loop.body)
        if self.program.works_in_place:
            body = f"    cipher({data}, {self._keys});"
        if unit == "one block":
            yield from (line[4:] for line in body.splitlines())
            return
        step = "blocks--" if unit == "blocks" else "bytes -= count"
        count = f"{self.data_bytes} / {self.block_bytes}" if unit == "blocks" else self.data_bytes
        start = "" if job.length_at_run_time else f"unsigned {unit} = {count}"
        if unit == "blocks":
            yield f"for ({start}; blocks > 0; {step}, {data} += {self.block_bytes}) {{"
        else:
            yield f"for ({start}; bytes > 0;) {{"
            size = self.block_bytes
            yield f"    unsigned count = bytes < {size} ? (unsigned)bytes : {size};"
            yield ""
            body += f"\n    {step}, {data} += count;"
        yield body
        yield "}"

    def _each_byte(self, moves: Sequence[tuple[Place, tuple[Place, ...]]]) -> Iterator[str]:
        places = {place for dest, sources in moves for place in (dest, *sources)}
        may_be_short = self.job.mode.lengths == "bytes" and self.program.message in places
        yield f"for (unsigned i = 0; i < {'count' if may_be_short else self.block_bytes}; i++) {{"
        for dest, sources in moves:
            yield f"    {dest.name}[i] = {' ^ '.join(f'{source.name}[i]' for source in sources)};"
        yield "}"
