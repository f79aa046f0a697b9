"""Takes the prover to a verdict. An open obligation refutes a file only if some run shows it."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from lwcgen.job import SCHEDULE, Job
from lwcgen.keys.reading import default_key
from lwcgen.support.caching import PACKAGE, cache_name, read_cache, remembered, source_digest
from lwcgen.support.forking import Ahead
from lwcgen.verify.cases import Case, short_lengths
from lwcgen.verify.checks import Checker
from lwcgen.verify.claims import CheckFailedError, Inputs
from lwcgen.verify.image import Image
from lwcgen.verify.proof.forms import ONE, TooLargeError
from lwcgen.verify.proof.obligations import OpenObligationError
from lwcgen.verify.proof.prover import Prover
from lwcgen.verify.proof.solver import Simulation, inputs_that_set

_SUSPECTS_SIMULATED, _SUSPECTS_SOLVED = 64, 2
_PLACEMENTS_OF_A_WITNESS = 24
_FURTHER_BLOCKS = (4, 5, 8, 9, 16, 17)


@dataclass(frozen=True)
class Proof:
    verdict: Literal["proved", "unknown"]
    reason: str | None = None
    """Why it is unknown."""
    lengths: tuple[int, ...] = ()
    """In bytes. Between them they run every instruction that a length can reach."""
    secret_skips: bool = False
    secret_indexes: bool = False
    address: int | None = None
    """Of the instruction that the reason speaks of."""


def prove(checker: Checker, image: Image, key: bytes) -> Proof:
    """Raises CheckFailedError if the file is refuted. `checker` must have started on it."""
    try:
        with _without_collector():
            proof, may_sweep = _attempt(checker, image, key, sweeps=False)
            return _attempt(checker, image, key, sweeps=True)[0] if may_sweep else proof
    except TooLargeError:
        return Proof("unknown", "the proof outgrew its limits; a shorter --length may do")


@contextmanager
def proving(checker: Checker, image: Image, key: bytes) -> Iterator[Callable[[], Proof]]:
    """Gives what `prove` would, once the tests have run. Another core works on it meanwhile.

    A build with the same bytes as one that was proved is not proved again.
    """
    claims = checker.claims
    held_to = claims.job.identity, vars(claims) | {"job": None}
    # With any other key, an entry's name would let guesses at it be tested.
    is_public = key == default_key(claims.job.cipher)
    name = cache_name("proofs", source_digest(PACKAGE), held_to, image) if is_public else None

    def unaided(_: object) -> Proof | None:
        """What takes the simulator, or what the tests find out, is left to this process."""
        with _without_collector(), suppress(OpenObligationError, TooLargeError):
            return for_enough_lengths(
                Prover(checker.machine, claims, image, key, (), False), claims.job
            )
        return None

    def proof() -> Proof:
        is_ahead = ahead.knows(()) and not checker.scratch
        return (ahead.result(()) if is_ahead else None) or prove(checker, image, key)

    with Ahead[tuple[()], Proof | None](unaided) as ahead:
        ahead.expect(() if name and read_cache(name) else [()])
        yield partial(remembered, name, proof, _if_proved, _from_json) if name else proof


def _if_proved(proof: Proof) -> dict[str, Any] | None:
    return vars(proof) if proof.verdict == "proved" else None


def _from_json(stored: Any) -> Proof:
    return Proof(**stored | {"lengths": tuple(stored["lengths"])})


def locate(failure: CheckFailedError, checker: Checker, image: Image, key: bytes) -> int | None:
    """The address of the instruction behind a failed test, if the prover stops at one."""
    try:
        with _without_collector(), suppress(TooLargeError):
            for_enough_lengths(
                Prover(checker.machine, checker.claims, image, key, (), False), checker.job
            )
    except OpenObligationError as obligation:
        return obligation.address if obligation.check == failure.check else None
    return None


def _attempt(checker: Checker, image: Image, key: bytes, sweeps: bool) -> tuple[Proof, bool]:
    """Also says whether z3 might settle what was left open."""
    prover = Prover(checker.machine, checker.claims, image, key, checker.scratch, sweeps)
    try:
        return for_enough_lengths(prover, checker.job), False
    except OpenObligationError as obligation:
        return _confirm(obligation, prover, checker), bool(obligation.suspects)


def for_enough_lengths(prover: Prover, job: Job) -> Proof:
    lengths = short_lengths(job) if job.length_at_run_time else [job.length]
    further = [n * job.cipher.block.size for n in _FURTHER_BLOCKS if job.length_at_run_time]
    prover.prepare(max(lengths))
    for length in lengths:
        for direction in job.directions:
            prover.prove(direction, length)
        if length == lengths[-1] and further and prover.coverage.missed:
            lengths.append(further.pop(0))
    if job.length_at_run_time and (missed := prover.coverage.missed):
        reason = f"no length up to {lengths[-1]} bytes reaches the code at address {missed[0]:#x}"
        return Proof("unknown", reason, address=missed[0])
    secrets = prover.coverage.has_secret_skips, prover.has_secret_indexes
    return Proof("proved", None, tuple(lengths), *secrets)


def _confirm(obligation: OpenObligationError, prover: Prover, checker: Checker) -> Proof:
    """Raises if the simulator shows the fault."""
    function = checker.claims.symbol(prover.role)
    direction = checker.job.directions[0] if prover.role == SCHEDULE else prover.role
    if obligation.certain:
        failure = CheckFailedError(
            obligation.check, function, obligation.problem, obligation.address
        )
        failure.inputs = prover.inputs(Simulation(prover.algebra.atoms), 0)
        raise failure
    usual, checker.placements = checker.placements, _PLACEMENTS_OF_A_WITNESS
    for inputs in _witnesses(obligation, prover):
        checker.check([Case(obligation.check, direction, inputs)] * _PLACEMENTS_OF_A_WITNESS)
    checker.placements = usual
    where = "" if obligation.address is None else f", at address {obligation.address:#x}"
    is_suspicion = bool(obligation.suspects) or obligation.check == "constant-time"
    preface = "it was neither shown nor ruled out that " if is_suspicion else ""
    return Proof(
        "unknown", f"{preface}{function} {obligation.problem}{where}", address=obligation.address
    )


def _witnesses(obligation: OpenObligationError, prover: Prover) -> Iterator[Inputs]:
    """Inputs for which a suspect is set, and for which it is clear."""
    atoms = prover.algebra.atoms
    simulation, suspects = Simulation(atoms), [form for form in obligation.suspects if form]
    varying = next((form for form in suspects[:_SUSPECTS_SIMULATED] if simulation(form)), None)
    questions = suspects[:_SUSPECTS_SOLVED] if varying is None else [varying, varying ^ ONE]
    for form in questions:
        if patterns := simulation(form):
            yield prover.inputs(simulation, patterns.bit_length() - 1)
        elif (values := inputs_that_set(atoms, form)) is not None:
            yield prover.inputs(Simulation(atoms, values), 0)


@contextmanager
def _without_collector() -> Iterator[None]:
    """A proof keeps millions of small sets, which the collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
