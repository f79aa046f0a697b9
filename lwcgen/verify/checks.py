"""Runs a file's functions on the test cases, and compares their results with the reference's."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from random import Random

from lwcgen.job import SCHEDULE
from lwcgen.verify.calls import Caller
from lwcgen.verify.cases import Case, random_keys
from lwcgen.verify.claims import CheckFailedError, Claims, Inputs
from lwcgen.verify.linked import Linked
from lwcgen.verify.machines.machine import Machine, OtherLink
from lwcgen.verify.reference import RESULT
from lwcgen.verify.routine_cases import cases_for


class Checker(Caller):
    def __init__(self, machine: Machine, claims: Claims) -> None:
        super().__init__(machine, claims)
        self.job, self.cases = claims.job, cases_for(claims.job)
        self._stacks: dict[tuple[str, str], bytes] = {}

    def run_tests(self, keys: Iterable[bytes], main_key: bytes, lengths: Sequence[int]) -> None:
        for key in keys:
            self.check(self.cases.under(key, main_key, lengths))
            if key in (main_key, *random_keys(len(key))):
                self.check_stack(key)

    def check(self, cases: Iterable[Case]) -> None:
        for case in cases:
            expected, function = self.cases.expected(case), self.claims.symbol(case.direction)
            with _blaming(case.inputs):
                *_, (_, left, result) = self._calls(case.direction, case.inputs)
                for buffer in self.job.buffers(case.direction):
                    if buffer.is_written and left[buffer.name] != expected[buffer.name]:
                        raise CheckFailedError(case.check, function, f"leaves the wrong {buffer}")
                has_result = self.job.signature(case.direction).has_result
                if has_result and bool(result) != any(expected.get(RESULT, b"")):
                    raise CheckFailedError(case.check, function, "gives the wrong result")

    def check_stack(self, key: bytes) -> None:
        """Makes the calls that it made with other keys, which must leave the same on the stack."""
        job, usual = self.job, self.random
        has_partial_block = job.length_unit == 1 and job.length_at_run_time
        self.random = Random(0)
        for direction in job.directions:
            inputs = self.cases.filled(key, b"\0", job.length - has_partial_block, direction)
            with _blaming(inputs):
                for role, *_ in self._calls(direction, inputs):
                    left = self._stacks.setdefault((direction, role), self.left_on_stack)
                    if left != self.left_on_stack:
                        problem = "leaves bytes on the stack that depend on the key"
                        raise CheckFailedError("stack", self.claims.symbol(role), problem)
        self.random = usual

    def check_other_links(self, file: Linked) -> None:
        for link in self.machine.other_links(file.assembly, file.flags, self.job.reach):
            self.check_link(link, file.key)

    def check_link(self, link: OtherLink, key: bytes, check: str = "link") -> None:
        how, machine, image = link
        job = replace(self.job, part=machine.part)
        other = Checker(machine, replace(self.claims, job=job, stack=None))
        with machine.simulated(image) as loaded:
            other.start(loaded)
            try:
                other.check(other.cases.random_inputs(key, 1))
                other.check(other.cases.lengths(key, [job.length]))
            except CheckFailedError as failure:
                found = CheckFailedError(check, failure.function, f"{failure.problem} {how}")
                found.inputs = failure.inputs
                raise found from None

    def fitting(self, lengths: Iterable[int], ram: int | None = None) -> list[int]:
        """Those that the part has room for, beside the `ram` of the file, or what it has taken."""
        if ram is None:
            ram = (
                self.claims.round_key_bytes
                + self.static_bytes
                + max(self.stack.values(), default=0)
            )
        return [
            length for length in lengths if length - self.job.length <= self.job.spare_ram - ram
        ]

    def _calls(self, direction: str, inputs: Inputs) -> Iterator[tuple[str, dict[str, bytes], int]]:
        """Each role as it returns, with what its buffers then hold and its result."""
        buffers = {**inputs.buffers, "key": inputs.key}
        if self.job.keys == "ram":
            room = self.random.randbytes(self.claims.round_key_bytes)
            left, result = self.call(SCHEDULE, buffers | {"round_keys": room})
            yield SCHEDULE, left, result
            buffers |= left
        yield direction, *self.call(direction, buffers)


@contextmanager
def _blaming(inputs: Inputs) -> Iterator[None]:
    try:
        yield
    except CheckFailedError as failure:
        failure.inputs = inputs
        raise
