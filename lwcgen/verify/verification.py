"""Verifies a build: links it, runs it under every test key, and says what was checked."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from random import Random

from lwcgen.ciphers import known_answers
from lwcgen.compiler import Compiled
from lwcgen.job import Job
from lwcgen.verify.checks import Checker, CheckFailedError, Tally
from lwcgen.verify.interpreter import Interpreter
from lwcgen.verify.machine import Machine
from lwcgen.verify.simulator import simulate
from lwcgen.verify.toolchain import link

# The model runs in Python, so the work is bounded by the blocks that it must compute.
_BLOCKS_OF_RANDOM_INPUT = 64
_LEAST_RANDOM_INPUTS = 4


@dataclass(frozen=True)
class Verification:
    under_simavr: bool
    tally: Tally


def verify(
    job: Job,
    compiled: Compiled,
    prefix: str,
    assembly_for: Callable[[bytes], str],
    key: bytes,
    under_simavr: bool,
) -> Verification:
    """Raises unless every check passes. `assembly_for(key)` is the file that will be written."""
    if compiled.by_key_size:
        whole, tallies = assembly_for(key), []
        for cipher, own in zip(job.key_sizes, compiled.by_key_size, strict=True):
            own_job, own_key = replace(job, cipher=cipher), key[: cipher.key.size]
            done = verify(own_job, own, prefix, lambda _: whole, own_key, under_simavr)
            tallies.append(astuple(done.tally))
        return Verification(under_simavr, Tally(*map(sum, zip(*tallies, strict=True))))
    checker, random = Checker(job, compiled, prefix), Random(1)
    published = [answer.key for answer in known_answers(job.cipher)]
    random_keys = [random.randbytes(len(key)) for _ in range(2)]
    keys_by_file: dict[str, list[bytes]] = {}
    for each in dict.fromkeys([key, *random_keys, *published]):
        keys_by_file.setdefault(assembly_for(each), []).append(each)

    inputs = max(_BLOCKS_OF_RANDOM_INPUT // job.blocks, _LEAST_RANDOM_INPUTS)
    for assembly, keys in keys_by_file.items():
        with _machine(job, assembly, under_simavr) as (machine, flash):
            checker.check_start_up(machine)
            for each in keys:
                checker.check_known_answers(machine, each)
                if each == key:
                    checker.check_against_model(machine, each, inputs // 2 + 2)
                    checker.check_counter_carries(machine, each)
                    checker.check_lengths(machine, each, _lengths(job, compiled))
                elif each in random_keys:
                    checker.check_against_model(machine, each, inputs // 4)
        if flash != compiled.listing.flash:
            problem = f"takes {flash} bytes of flash, and {compiled.listing.flash} were predicted"
            raise CheckFailedError("predicted-cost", f"{prefix}.S", problem)
    return Verification(under_simavr, checker.tally)


def _lengths(job: Job, compiled: Compiled) -> list[int]:
    """They take every path of a run-time length: none, each lane, and a partial block in each."""
    if not job.length_at_run_time:
        return []
    size = job.cipher.block.size
    lengths = [blocks * size for blocks in range(4)]
    if job.mode == "ctr":
        lengths += [1, size - 1, size + 1, 2 * size - 1, 3 * size + 1, 257]
    return [length for length in lengths if length - job.length <= job.spare_ram - compiled.ram]


@contextmanager
def _machine(job: Job, assembly: str, under_simavr: bool) -> Iterator[tuple[Machine, int]]:
    if under_simavr:
        image = link({"cipher.S": assembly}, job.part)
        with simulate(image, job.part) as simulator:
            yield simulator, len(image.flash)
    else:
        interpreter = Interpreter(assembly, job.part)
        yield interpreter, interpreter.flash_bytes
