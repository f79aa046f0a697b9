"""Measures the S-box search. Every run ignores the catalogue and uses all cores.

python benchmarks/sbox_search.py targets    time to reach the best known costs
python benchmarks/sbox_search.py proofs     time to prove minimality
python benchmarks/sbox_search.py unseen     10 s against 120 s on random permutations (45 minutes)
python benchmarks/sbox_search.py engines    each engine alone
python benchmarks/sbox_search.py wide       time to reach a cost, with the bits in a random order
python benchmarks/sbox_search.py team       the team for wide tables, less each helper
"""

import resource
import runpy
import statistics
from contextlib import suppress
from pathlib import Path
from random import Random
from time import monotonic, process_time
from typing import Any

import click

from lwcgen.errors import InputError
from lwcgen.ir.linear import Linear
from lwcgen.ir.sbox import tabulate
from lwcgen.sbox_search import Goal, Progress, Result, SBox, known_sbox, search
from lwcgen.sbox_search.effort import HELPERS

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
WIDE_TARGETS = {"aes": 120, "fantomas": 45, "des-s1": 55, "des-s4": 28, "des-s8": 40}
ENGINE_TRIALS = [
    ("pride", "gates"),
    ("present", "gates"),
    ("prince", "and"),
    ("prince", "depth"),
    ("ascon", "gates"),
]


def timed(sbox: SBox, goal: Goal | str, stop_at: int = -1, **effort: Any) -> tuple[Result, float]:
    """The result and the wall time of a search that is stopped once it costs `stop_at`."""

    def watch(progress: Progress[Result]) -> None:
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


def wide_sbox(name: str) -> SBox:
    if name != "fantomas":
        return known_sbox(name)
    model = runpy.run_path(str(Path(__file__).parents[1] / "tests/user_ciphers/fantomas.py"))
    return tabulate(lambda rows, _: model["sbox"](list(rows)), 8, 0, 0)


def reordered(sbox: SBox, random: Random) -> SBox:
    before, after = (
        Linear.permutation(random.sample(range(n), n)) for n in (sbox.inputs, sbox.outputs)
    )
    return SBox((after(sbox.table[before(x)]) for x in range(len(sbox.table))), sbox.outputs)


@main.command()
@click.argument("names", nargs=-1)
@click.option("--seeds", default=10)
def wide(names: tuple[str, ...], seeds: int) -> None:
    for name in names or WIDE_TARGETS:
        target = WIDE_TARGETS[name]
        tables = (reordered(wide_sbox(name), Random(seed)) for seed in range(seeds))
        runs = [timed(own, "gates", target, timeout=60, seed=n) for n, own in enumerate(tables)]
        shown = ", ".join(f"{result.cost} in {seconds:.1f} s" for result, seconds in runs)
        click.echo(f"{name}: {sum(r.cost <= target for r, _ in runs)} reach {target}: {shown}")


@main.command()
@click.option("--steps", default=6_000_000)
@click.option("--seeds", default=3)
def team(steps: int, seeds: int) -> None:
    """Steps, unlike seconds, repeat. Those of an 8-bit table are cut to a sixth."""
    click.echo(f"| S-box | All | {' | '.join(f'Without {name}' for name in HELPERS)} |")
    for name in ("aes", "clefia-s0", "des-s1", "des-s8"):
        sbox, cells = known_sbox(name), []
        for without in ((), *((helper,) for helper in HELPERS)):
            own = {"steps": steps // 6 if sbox.inputs == 8 else steps, "without": without}
            costs = [timed(sbox, "gates", seed=seed, **own)[0].cost for seed in range(seeds)]
            cells.append(f"{statistics.mean(costs):.1f}")
        click.echo(f"| {name} | {' | '.join(cells)} |")


@main.command()
def proofs() -> None:
    for name, cost in PROOFS:
        result, seconds = timed(known_sbox(name), cost, timeout=120)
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
