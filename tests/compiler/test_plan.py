from random import Random

import pytest

from lwcgen.ir.operations import Kind
from lwcgen.ir.plan import FULLY, Structure, make_plan, runs_in, static_length
from lwcgen.ir.steps import Shape, Step
from lwcgen.ir.trace import Op


def steps_of(text):
    """Each letter is a shape of step, and K reads a key."""
    kinds = {letter: Kind.KEY if letter == "K" else Kind.LINEAR for letter in text}
    return [Step(c, Shape(0, (Op(kinds[c], (), (), c),), (), ()), (), ()) for c in text]


def test_every_step_runs_once_in_code_of_its_own_shape():
    random = Random(0)
    for _ in range(300):
        inner = "".join(random.choices("ABC", k=random.randint(1, 3))) * random.randint(1, 4)
        text = random.choice(["", "C", "KB"]) + ("K" + inner) * random.randint(1, 9) + "KA"[:2]
        structure = Structure(
            random.choice([1, 2, 3, FULLY]),
            random.choice([1, 2, FULLY]),
            random.choice(["after", "before", "jump-in"]),
            random.choice(["none", "repeated", "all"]),
            frozenset(random.sample("ABC", random.randint(0, 3))),
            joins_calls=random.random() < 0.5,
            call_repeats=random.random() < 0.5,
            nesting=random.randint(1, 4),
        )
        runs = set(runs_in(make_plan(steps_of(text), structure)))
        executed = [start + i for run in runs for start in run.starts for i in range(run.length)]
        assert sorted(executed) == list(range(len(text)))
        assert all(len({text[s : s + run.length] for s in run.starts}) == 1 for run in runs)


@pytest.mark.parametrize(
    ("structure", "length"),
    [
        (Structure(), 3),
        (Structure(leftover="after"), 4),
        (Structure(unroll=2), 6),
        (Structure(unroll=FULLY), 16),
        (Structure(unroll=FULLY, call_rounds="repeated"), 8),
        (Structure(unroll=FULLY, call_steps=frozenset("AB"), joins_calls=True), 8),
    ],
)
def test_how_much_code_each_structure_takes(structure, length):
    assert static_length(make_plan(steps_of("KAB" * 5 + "K"), structure)) == length
