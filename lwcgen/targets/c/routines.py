"""A mode's routines as C functions. The stream is the buffer last read, from the index `at`."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from lwcgen.codegen.header import prototype
from lwcgen.ir.printing import described
from lwcgen.ir.programs import Buffer, Length
from lwcgen.ir.routines import (
    ABSORB,
    ADD_KEY_STREAM,
    DECRYPT,
    ENCRYPT,
    SQUEEZE,
    AddPadded,
    Block,
    Compare,
    Double,
    Fail,
    If,
    Increment,
    KeepIfEqual,
    Left,
    Move,
    Pad,
    Procedure,
    PutLength,
    Reached,
    Read,
    RunCipher,
    Scratch,
    Skip,
    Span,
    Statement,
    Through,
    While,
    spans_in,
)
from lwcgen.job import SCHEDULE, Job
from lwcgen.targets.c.functions import round_key_bytes

_SCALARS = {
    "at": "size_t at;",
    "left": "size_t left;",
    "position": "unsigned position;",
    "difference": "uint8_t difference = 0;",
}
_FEW_LITERALS = 2


def block_function(direction: str, rounds: int = 0) -> str:
    return f"{direction}_block" + f"_{rounds}_rounds" * bool(rounds)


class RoutineWriter:
    """What the mode derives from the key lies ahead of the cipher's round keys."""

    def __init__(self, job: Job, role: str, prefix: str) -> None:
        self._job, self._role, self._prefix = job, role, prefix
        self._signature, self._stream = job.signature(role), ""
        self._keys = "0" if job.cipher.sponge else _plus("round_keys", job.derivation.size)
        self._pointers = {"clean_up": "(void) = wipe_stack"}

    def text(self) -> str:
        job, is_schedule = self._job, self._role == SCHEDULE
        body, lines = () if is_schedule else job.routines[self._role].body, []
        bases = dict.fromkeys(span.base for span in spans_in(body))
        arrays = {base.name: base.size for base in bases if isinstance(base, Scratch)}
        has_keys = any(each.name == "key" for each in self._signature.parameters)
        if has_keys and not job.cipher.sponge:
            self._pointers["expand"] = "(uint8_t *, const uint8_t *) = make_round_keys"
            lines, body = [f"expand({self._keys}, key);"], (*job.derivation.body, *body)
            if not is_schedule:
                arrays["round_keys"] = job.derivation.size + round_key_bytes(job.cipher) or 1
        if any(span.base == "state" for span in spans_in(body)):
            arrays["state"] = job.cipher.block.size
        lines += self._lines(body)
        lines += [*(f"wipe({name}, sizeof {name});" for name in arrays), "clean_up();"]
        lines += ["return difference;"] * self._signature.has_result
        code = "\n".join(lines)
        words = set(re.findall(r"\w+", re.sub(r"/\*.*\*/", "", code)))
        declarations = [
            *(f"void (*volatile {name}){rest};" for name, rest in self._pointers.items()),
            *(f"uint8_t {name}[{size}];" for name, size in arrays.items()),
            *(declaration for name, declaration in _SCALARS.items() if name in words),
        ]
        inside = indent("\n".join([*declarations, "", code]), "    ")
        return f"{prototype(self._signature, self._prefix)}\n{{\n{inside}\n}}"

    def _lines(self, block: Block) -> Iterator[str]:
        for statement in block:
            yield from self._statement(statement)

    def _braced(self, head: str, lines: Iterator[str] | Sequence[str]) -> Iterator[str]:
        yield from (f"{head} {{", *(f"    {line}" for line in lines), "}")

    def _statement(self, statement: Statement) -> Iterator[str]:
        byte = self._byte
        match statement:
            case Procedure(_, body):
                yield from (f"/* {described(statement)} */", *self._lines(body))
            case Move():
                yield from self._move(statement)
            case RunCipher(block, direction, rounds):
                pointer = f"run_{direction}" + f"_{rounds}" * bool(rounds)
                target = block_function(direction, rounds)
                self._pointers[pointer] = f"(uint8_t *, const uint8_t *) = {target}"
                yield f"{pointer}({self._address(block)}, {self._keys});"
            case Read(source):
                self._stream = source.name if isinstance(source, Buffer) else self._array(source)
                yield f"at = 0, left = {self._length(source)};"
            case Skip(size):
                yield f"at += {size}, left -= {size};"
            case Through():
                yield from self._through(statement)
            case Pad(window, value, at):
                yield f"{byte(window, byte(at, '') if at else 'position')} ^= {value:#04x};"
            case AddPadded(value):
                yield from _each("left", f"state[i] ^= {self._stream}[at + i];")
                yield f"state[left] ^= {value:#04x};"
            case PutLength(dest):
                yield f"for (size_t i = {dest.size}, rest = left; i-- > 0; rest >>= 8)"
                yield f"    {byte(dest)} = (uint8_t)rest;"
            case Increment(counter):
                yield f"for (unsigned i = {counter.size}, carry = 1; i-- > 0; carry >>= 8)"
                yield f"    {byte(counter)} = (uint8_t)(carry += {byte(counter)});"
            case Double(dest, source, reduction):
                carried = f"(uint8_t)({byte(source)} << 1 | {byte(source[1:])} >> 7)"
                yield from _each(dest.size - 1, f"{byte(dest)} = {carried};")
                fed_back = f"({reduction:#04x} & -({byte(source, '')} >> 7))"
                lowest = f"(uint8_t)({byte(source[-1:], '')} << 1 ^ {fed_back})"
                yield f"{byte(dest[-1:], '')} = {lowest};"
            case Compare(first, second):
                differing = f"(uint8_t)({byte(first)} ^ {byte(second)})"
                yield from _each(first.size, f"difference |= {differing};")
            case Fail(reason):
                yield f"difference = 1; /* {reason} */"
            case KeepIfEqual():
                mask = "(uint8_t)((difference - 1u) >> 8)"
                yield from _each("left", f"{self._stream}[at + i] &= {mask};")
            case If(condition, then, otherwise):
                *lines, end = self._braced(f"if ({self._test(condition)})", self._lines(then))
                yield from lines
                yield from self._braced("} else", self._lines(otherwise)) if otherwise else [end]
            case While(condition, body):
                yield from self._braced(f"while ({self._test(condition)})", self._lines(body))

    def _move(self, statement: Move) -> Iterator[str]:
        dest, sources = statement
        spans = [source for source in sources if isinstance(source, Span)]
        if not spans:
            yield f"wipe({self._address(dest)}, {dest.size});"
        elif spans != [dest]:
            total = " ^ ".join(map(self._byte, spans))
            yield from _each(dest.size, f"{self._byte(dest)} = {total};")
        for constant in (source for source in sources if isinstance(source, bytes)):
            places = [n for n, value in enumerate(constant) if value]
            if len(places) > _FEW_LITERALS:
                text = "".join(f"\\x{value:02x}" for value in constant)
                yield from _each(dest.size, f'{self._byte(dest)} ^= (uint8_t)"{text}"[i];')
            else:
                yield from (f"{self._byte(dest[n:], '')} ^= {constant[n]:#04x};" for n in places)

    def _through(self, statement: Through) -> Iterator[str]:
        window, exchange, start, refill, is_lazy = statement
        own, theirs = self._byte(window, "position"), f"{self._stream}[at]"
        lines = {
            ABSORB: [f"{own} ^= {theirs};"],
            ENCRYPT: [f"{theirs} = {own} ^= {theirs};"],
            DECRYPT: [f"{theirs} ^= {own};", f"{own} ^= {theirs};"],
            ADD_KEY_STREAM: [f"{theirs} ^= {own};"],
            SQUEEZE: [f"{theirs} = {own};"],
        }[exchange]
        lines.append("position++, at++, left--;")
        starting_again = [*self._lines(refill), "position = 0;"]
        again = [*self._braced(f"if (position >= {window.size})", starting_again)] if refill else []
        yield f"position = {start if isinstance(start, int) else self._byte(start, '')};"
        condition = "left > 0" if refill else f"left > 0 && position < {window.size}"
        yield from self._braced(f"while ({condition})", again + lines if is_lazy else lines + again)
        if isinstance(start, Span):
            yield f"{self._byte(start, '')} = (uint8_t)position;"

    def _test(self, condition: Left | Reached) -> str:
        if isinstance(condition, Reached):
            return f"{self._byte(condition.at, '')} >= {condition.position}"
        if condition.least < 1 << 16:
            return f"left >= {condition.least}u"
        # A size_t may be too narrow for the number, which is a power of 256.
        return f"left{' >> 8' * (condition.least.bit_length() // 8)}"

    def _length(self, source: Buffer | Span) -> str:
        if isinstance(source, Span):
            return str(source.size)
        for each in self._signature.parameters:
            if isinstance(each, Length) and each.buffer == source.name:
                return each.name if each.unit == 1 else f"{each.name} * {each.unit}"
        return f"{self._prefix.upper()}_DATA_BYTES"

    def _array(self, span: Span) -> str:
        match span.base:
            case "stream":
                return self._stream
            case "derived":
                is_the_key = self._job.cipher.sponge and self._job.takes_keys
                return "key" if is_the_key else "round_keys"
            case Buffer(type_name=kind) if kind:
                return f"{span.base.name}->bytes"
        return span.base if isinstance(span.base, str) else span.base.name

    def _byte(self, span: Span, index: str = "i") -> str:
        terms = "at" * (span.base == "stream"), str(span.offset or ""), index
        return f"{self._array(span)}[{' + '.join(filter(None, terms)) or 0}]"

    def _address(self, span: Span) -> str:
        return _plus(self._array(span), span.offset)


def _each(count: int | str, line: str) -> Iterator[str]:
    yield from (f"for (size_t i = 0; i < {count}; i++)", f"    {line}")


def _plus(pointer: str, offset: int) -> str:
    return f"{pointer} + {offset}" if offset else pointer
