"""Calls every function of a build and compares all that it does with what it should do."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import NamedTuple

from lwcgen.ciphers import known_answers
from lwcgen.compiler import Compiled
from lwcgen.errors import VerificationError
from lwcgen.ir.cipher import Cipher, Reference
from lwcgen.job import SCHEDULE, Job
from lwcgen.modes.reference import run_mode
from lwcgen.targets.avr.function import ARGUMENT_REGISTERS, CALL_SAVED, ZERO_REGISTER
from lwcgen.targets.avr.parts import Part
from lwcgen.verify.machine import READ, WRITTEN, Call, Fault, Machine, Outcome

_INTERRUPT_FLAG = 0x80
_FAULTS = {
    Fault.CYCLE_LIMIT: "does not return",
    Fault.OUTSIDE_RAM: "reaches outside RAM",
    Fault.OUTSIDE_FLASH: "reaches outside its own flash",
    Fault.CRASH: "crashes",
}


class CheckFailedError(VerificationError):
    """Its message never shows data, since data may give a key away."""

    def __init__(self, check: str, function: str, problem: str) -> None:
        super().__init__(f"the {check} check failed: {function} {problem}. Nothing was written.")
        self.check = check


class _Argument(NamedTuple):
    name: str
    before: bytes
    after: bytes
    writable: bool = True


class _Remembering(Reference):
    """The model is slow, and need not decrypt a block that it has just encrypted."""

    def __init__(self, cipher: Cipher, key: bytes) -> None:
        super().__init__(cipher, key)
        self._plaintexts: dict[bytes, bytes] = {}

    def encrypt(self, block: bytes) -> bytes:
        self._plaintexts[ciphertext := super().encrypt(block)] = block
        return ciphertext

    def decrypt(self, block: bytes) -> bytes:
        return self._plaintexts.get(block) or super().decrypt(block)


@dataclass
class Tally:
    known_answers: int = 0
    random_inputs: int = 0
    counter_carries: int = 0
    lengths: int = 0


class Checker:
    """One build's checks. Paths and addresses must agree across all its keys and machines."""

    def __init__(self, job: Job, compiled: Compiled, prefix: str) -> None:
        self.job = job
        self.compiled = compiled
        self.prefix = prefix
        self.tally = Tally()
        self._random = Random(0)
        self._paths: dict[tuple[str, int], tuple[int, int]] = {}
        self._addresses: dict[tuple[str, int, int], int] = {}
        self._deepest: Counter[str] = Counter()
        listing = compiled.listing
        self._tables_in_ram = b"".join(listing.lookups.values()) * listing.lookups_in_ram

    def check_start_up(self, machine: Machine) -> None:
        """The other checks take the tables in RAM as given."""
        part, listing = self.job.part, self.compiled.listing
        if not listing.static_ram:
            return
        ram, top = self._random.randbytes(part.ram_bytes), part.ram_start + part.ram_bytes - 1
        for number, (name, table) in enumerate(listing.lookups.items()):
            call = Call(f"{self.prefix}_load_{name}", bytes(32), ram, top)
            outcome, offset = machine.run(call), number * len(table)
            if outcome.fault or outcome.ram[offset:][: len(table)] != table:
                raise CheckFailedError("start-up", call.function, "does not copy its table")
            page = _Argument(name, table, table)
            self._check_memory(call, outcome, [(part.ram_start + offset, page)])

    def check_known_answers(self, machine: Machine, key: bytes) -> None:
        """Arranges each mode's inputs so that the published block goes through the cipher."""
        job, size = self.job, self.job.cipher.block.size
        reference = _Remembering(job.cipher, key)
        for answer in known_answers(job.cipher):
            if answer.key != key:
                continue
            rest = self._random.randbytes(max(job.length - size, 0))
            for direction in job.directions:
                given, expected = answer[1:] if direction == "encrypt" else answer[:0:-1]
                first, chain = (bytes(size), given) if job.mode == "ctr" else (given, bytes(size))
                data = (first + rest)[: job.length]
                result = self._check_call(
                    "known-answer", machine, reference, direction, data, chain
                )
                if result[:size] != expected[: job.length]:
                    raise CheckFailedError("known-answer", job.cipher.name, "has a wrong model")
                rest = result[size:]
            self.tally.known_answers += 1

    def check_against_model(self, machine: Machine, key: bytes, count: int) -> None:
        job, reference = self.job, _Remembering(self.job.cipher, key)
        for _ in range(count):
            # All zeros and all ones come first: they are the likeliest to change a path.
            fill = {0: b"\x00", 1: b"\xff"}.get(self.tally.random_inputs)
            data, chain = (
                fill * size if fill else self._random.randbytes(size)
                for size in (job.length, job.cipher.block.size)
            )
            for direction in job.directions:
                result = self._check_call("model", machine, reference, direction, data, chain)
                data = data if fill else result
            self.tally.random_inputs += 1

    def check_lengths(self, machine: Machine, key: bytes, lengths: Iterable[int]) -> None:
        """Twice each, for the paths to be compared. One of them must reach the deepest stack."""
        job, reference = self.job, Reference(self.job.cipher, key)
        for length, direction, ones in product(lengths, job.directions, (0, 1)):
            data, chain = map(self._random.randbytes, (length, job.cipher.block.size - ones))
            self._check_call("length", machine, reference, direction, data, chain + b"\xff" * ones)
            self.tally.lengths += ones and direction == job.directions[0]
        for name, deepest in self._deepest.items():
            self._check_cost(name, "bytes of stack", deepest, self.compiled.listing.stack[name])

    def check_counter_carries(self, machine: Machine, key: bytes) -> None:
        reference = Reference(self.job.cipher, key)
        for counter in self._carrying_counters():
            data = self._random.randbytes(self.job.length)
            self._check_call("counter-carry", machine, reference, "encrypt", data, counter)
            self.tally.counter_carries += 1

    def _carrying_counters(self) -> Iterator[bytes]:
        """Carries of every length, up to the one that must not happen, at each early block."""
        job, size = self.job, self.job.cipher.block.size
        if job.mode != "ctr":
            return
        for ones in range(1, min(job.counter_bytes + 1, size) + 1):
            for blocks_before in range(min(job.blocks, 3)):
                start = bytes(byte & 0x7F for byte in self._random.randbytes(size - ones))
                yield start + b"\xff" * (ones - 1) + bytes([0xFF - blocks_before])

    def _check_call(
        self,
        check: str,
        machine: Machine,
        reference: Reference,
        direction: str,
        data: bytes,
        chain: bytes,
    ) -> bytes:
        job = self.job
        result, next_chain = run_mode(job, reference, direction, data, chain)
        arguments = [_Argument("data", data, result)]
        if job.mode in ("cbc", "ctr"):
            arguments.append(_Argument("IV" if job.mode == "cbc" else "counter", chain, next_chain))
        key = _Argument("key", reference.key, reference.key, writable=False)
        if job.keys == "on-the-fly":
            arguments.append(key)
        if self.compiled.store:
            stored = self.compiled.key_header + self.compiled.store.contents(reference.round_keys)
            arguments.append(_Argument("round keys", stored, stored, writable=False))
            if direction == job.directions[0]:
                room = self._random.randbytes(self.compiled.round_key_bytes)
                buffer = _Argument("round keys", room, stored)
                self._call(check, machine, job.function(SCHEDULE), [buffer, key])
        self._call(check, machine, job.function(direction), arguments)
        return result

    def _call(self, check: str, machine: Machine, name: str, arguments: list[_Argument]) -> None:
        part, random = self.job.part, self._random
        placement = random.randrange(_PLACEMENTS)
        stack = self.compiled.listing.stack[name]
        tables = self._tables_in_ram
        addresses, stack_pointer = _place(part, len(tables), arguments, stack, Random(placement))
        ram, registers = (
            bytearray(tables + random.randbytes(part.ram_bytes - len(tables))),
            bytearray(random.randbytes(32)),
        )
        registers[ZERO_REGISTER] = 0
        for argument, address in zip(arguments, addresses, strict=True):
            offset = address - part.ram_start
            ram[offset : offset + len(argument.before)] = argument.before
        job, values = self.job, list(addresses)
        length = job.length if name == job.function(SCHEDULE) else len(arguments[0].before)
        if job.length_at_run_time and name != job.function(SCHEDULE):
            values.insert(1, length if job.mode == "ctr" else length // job.cipher.block.size)
        for value, low in zip(values, ARGUMENT_REGISTERS, strict=False):
            registers[low : low + 2] = value.to_bytes(2, "little")
        limit = (2 + length // job.length) * self.compiled.listing.cycles[name] + 1000
        function, status = f"{self.prefix}_{name}", random.getrandbits(8)
        listing = self.compiled.listing
        in_flash = sum(map(len, listing.lookups.values())) - len(tables)
        secrets = in_flash, listing.has_secret_skips, part.ram_start + len(tables)
        call = Call(function, bytes(registers), bytes(ram), stack_pointer, status, limit, *secrets)
        outcome = machine.run(call)

        if outcome.fault:
            where = f"{_FAULTS[outcome.fault]}, at address {outcome.program_counter:#x}"
            stray = outcome.fault in (Fault.OUTSIDE_RAM, Fault.OUTSIDE_FLASH)
            raise CheckFailedError("memory" if stray else "execution", function, where)
        buffers = list(zip(addresses, arguments, strict=True))
        pages = part.ram_start, _Argument("tables", tables, tables, writable=False)
        self._check_memory(call, outcome, [pages, *buffers])
        for address, argument in buffers:
            if outcome.ram[address - part.ram_start :][: len(argument.after)] != argument.after:
                raise CheckFailedError(check, function, f"leaves the wrong {argument.name}")
        self._check_convention(call, outcome)
        self._check_timing(name, length, placement, call, outcome)

    def _check_memory(
        self, call: Call, outcome: Outcome, buffers: Iterable[tuple[int, _Argument]]
    ) -> None:
        start = self.job.part.ram_start
        stack = range(outcome.lowest_stack_pointer + 1, call.stack_pointer + 1)
        permitted = dict.fromkeys(stack, READ | WRITTEN)
        for address, argument in buffers:
            span = range(address, address + len(argument.before))
            permitted.update(dict.fromkeys(span, READ | WRITTEN if argument.writable else READ))
        for address, access in enumerate(outcome.accesses, start):
            if access and (stray := access & ~permitted.get(address, 0)):
                verb = "writes" if stray & WRITTEN else "reads"
                raise CheckFailedError("memory", call.function, f"{verb} RAM that it must not")

    def _check_convention(self, call: Call, outcome: Outcome) -> None:
        kept = (ZERO_REGISTER, *CALL_SAVED) if self.job.abi == "c" else ()
        changed = [f"r{r}" for r in kept if outcome.registers[r] != call.registers[r]]
        if outcome.stack_pointer != call.stack_pointer:
            changed.append("the stack pointer")
        if (outcome.status ^ call.status) & _INTERRUPT_FLAG:
            changed.append("the interrupt flag")
        if changed:
            raise CheckFailedError("calling-convention", call.function, f"changes {changed[0]}")

    def _check_timing(
        self, name: str, length: int, placement: int, call: Call, outcome: Outcome
    ) -> None:
        listing, function = self.compiled.listing, call.function
        path = (outcome.cycles, outcome.path_hash)
        if self._paths.setdefault((name, length), path) != path:
            raise CheckFailedError("constant-time", function, "takes a path that its input steers")
        addresses = outcome.address_hash
        if self._addresses.setdefault((name, length, placement), addresses) != addresses:
            raise CheckFailedError(
                "constant-time", function, "uses addresses that its input steers"
            )
        stack = call.stack_pointer - outcome.lowest_stack_pointer
        self._deepest[name] = max(self._deepest[name], stack)
        if length == self.job.length:
            self._check_cost(name, "cycles", outcome.cycles, listing.cycles[name])
        if not self.job.length_at_run_time or stack > listing.stack[name]:
            self._check_cost(name, "bytes of stack", stack, listing.stack[name])

    def _check_cost(self, name: str, what: str, measured: int, predicted: int) -> None:
        if measured != predicted:
            problem = f"takes {measured} {what}, and {predicted} were predicted"
            raise CheckFailedError("predicted-cost", f"{self.prefix}_{name}", problem)


# Few enough that each comes up again with other data, for the addresses to be compared.
_PLACEMENTS = 4


def _place(
    part: Part, taken: int, arguments: list[_Argument], stack: int, random: Random
) -> tuple[list[int], int]:
    """Addresses for the buffers, and a stack pointer. Buffers straddle pages where RAM allows."""
    sizes = [len(argument.before) for argument in arguments]
    slack = part.ram_bytes - taken - sum(sizes) - stack
    order = random.sample(range(len(sizes)), len(sizes))
    addresses, address = [0] * len(sizes), part.ram_start + taken
    for index in order:
        gap = -(address + sizes[index] // 2) % 256
        gap = gap if gap <= slack else random.randint(0, slack) // 2
        slack -= gap
        addresses[index] = address + gap
        address += gap + sizes[index]
    return addresses, address + stack - 1 + random.randint(0, slack)
