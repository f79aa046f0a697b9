"""Measures the S-box search. Every run ignores the catalogue and uses all cores.

python benchmarks/sbox_search.py targets    time to reach the best known costs
python benchmarks/sbox_search.py proofs     time to prove minimality, and a circuit for AES
python benchmarks/sbox_search.py unseen     10 s against 120 s on random permutations (45 minutes)
python benchmarks/sbox_search.py engines    each engine alone
"""

import resource
import statistics
from contextlib import suppress
from random import Random
from time import monotonic, process_time
from typing import Any

import click

from lwcgen.errors import InputError
from lwcgen.sbox_search import Goal, Progress, Result, SBox, known_sbox, search

PAIR = Goal("avr-pair")
BOTH_FREEDOMS = Goal("avr-pair", any_register=True, free_complements="both")

# Gates and in-place avr-pair cost. `lwcgen sbox catalogue` credits the published ones.
TARGETS = {
    "prince": (16, 35),
    "prince-inverse": (16, 36),
    "present": (14, 30),
    "present-inverse": (14, 31),
    "rectangle": (12, 26),
    "rectangle-inverse": (12, 27),
    "gift": (11, 25),
    "piccolo": (10, 22),
    "noekeon": (12, 27),
    "serpent-3": (15, 33),
    "serpent-7": (16, 35),
    "ascon": (16, 36),
    "keccak-chi": (13, 30),
}
FREE_TARGETS = {
    "prince": 32,
    "prince-inverse": 32,
    "present": 27,
    "present-inverse": 29,
    "rectangle": 23,
    "rectangle-inverse": 23,
}
PROOFS = [
    ("present", "and"),
    ("rectangle", "and"),
    ("prince", "and"),
    ("pride", "gates"),
    ("piccolo", "gates"),
    ("gift", "gates"),
    ("rectangle", "gates"),
]
ENGINE_TRIALS = [
    ("pride", "gates"),
    ("present", "gates"),
    ("prince", "and"),
    ("prince", "depth"),
    ("ascon", "gates"),
    ("des-s1", "gates"),
    ("aes", "gates"),
]


def timed(sbox: SBox, goal: Goal | str, stop_at: int = -1, **effort: Any) -> tuple[Result, float]:
    """The result and the wall time of a search that is stopped once it costs `stop_at`."""

    def watch(progress: Progress) -> None:
        if progress.best and progress.best.cost <= stop_at:
            raise KeyboardInterrupt

    started = monotonic()
    return search(sbox, goal, fresh=True, on_progress=watch, **effort), monotonic() - started


@click.group(help=__doc__)
def main() -> None:
    search(known_sbox("present"), steps=1, fresh=True)  # Compile before anything is timed.


@main.result_callback()
def report_memory(_: None) -> None:
    own, children = (
        resource.getrusage(who).ru_maxrss // 1024
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    click.echo(f"peak memory: {own} MB, and at most {children} MB in a solver process")


@main.command()
@click.option("--seed", default=0)
def targets(seed: int) -> None:
    def race(name: str, goal: Goal, target: int, limit: int) -> float:
        result, seconds = timed(known_sbox(name), goal, target, timeout=limit, seed=seed)
        outcome = "reached" if result.cost <= target else "MISSED"
        click.echo(f"{name:18} {goal.cost:9} {result.cost} of {target} {outcome} {seconds:6.1f} s")
        return seconds

    times = [
        race(name, goal, target, 60)
        for name, costs in TARGETS.items()
        for goal, target in zip((Goal(), PAIR), costs, strict=True)
    ]
    click.echo(f"median {statistics.median(times):.2f} s\nany register, free complements:")
    for name, target in FREE_TARGETS.items():
        race(name, BOTH_FREEDOMS, target, 120)


@main.command()
def proofs() -> None:
    for name, cost, limit in [*((name, cost, 120) for name, cost in PROOFS), ("aes", "gates", 10)]:
        result, seconds = timed(known_sbox(name), cost, timeout=limit)
        click.echo(f"{name:10} {cost:6} {result.cost:4} {seconds:6.1f} s  {result.verdict}")


@main.command()
@click.option("--seconds", type=int, multiple=True, default=(10, 120), help="May be repeated.")
def unseen(seconds: tuple[int, ...]) -> None:
    random, gaps = Random(2024), []
    for _ in range(20):
        sbox, costs = SBox(random.sample(range(16), 16)), []
        click.echo("".join(f"{y:X}" for y in sbox.table), nl=False)
        for limit in seconds:
            before = process_time()
            # Each limit has its own seed, so that the long run does not just repeat the short one.
            costs.append(timed(sbox, "gates", timeout=limit, seed=limit)[0].cost)
            used = process_time() - before
            click.echo(f"  {limit} s: {costs[-1]} gates ({used:.0f} CPU s)", nl=False)
        click.echo()
        gaps.append(costs[0] - costs[-1])
    if len(seconds) > 1:
        click.echo(f"the short run equals or beats the long one on {sum(g <= 0 for g in gaps)}")
        click.echo(f"it is within one gate on {sum(g <= 1 for g in gaps)} of {len(gaps)}")


@main.command()
@click.option("--seconds", default=10.0)
def engines(seconds: float) -> None:
    choices = [("anneal", "auto"), ("sat", "cadical"), ("sat", "z3"), ("enumerate", "auto")]
    for name, cost in ENGINE_TRIALS:
        for engine, solver in [*choices, ("auto", "auto")]:
            with suppress(InputError):  # Enumeration takes only small tables.
                sbox = known_sbox(name)
                result, took = timed(sbox, cost, timeout=seconds, engine=engine, solver=solver)
                label = f"{name:8} {cost:6} {engine:10} {solver:8}"
                click.echo(
                    f"{label} {result.cost:4}, at least {result.lower_bound:3} {took:5.1f} s"
                )


if __name__ == "__main__":
    main()
