"""Finds the message that makes a mode feed the cipher chosen blocks."""

from collections.abc import Mapping
from copy import copy

from lwcgen.verify.reference import Bytes, Primitives, definition
from lwcgen.verify.reference.stages import Pass, State


def steered(
    m: Primitives,
    function: str,
    fixed: Mapping[str, Bytes],
    chosen: Bytes,
    state: State | None = None,
) -> Bytes:
    """Each chosen block gets XORed with what depends only on those before it, so every message
    arises from some choice. The pass starts from `state` if there is one."""
    entering: list[Bytes] = []

    def noted(block: Bytes, rounds: int = 0) -> Bytes:
        entering.append(block)
        return block

    probe = copy(m)
    probe.encrypt = noted  # type: ignore[method-assign]
    stages, probing = definition(m, function, fixed), definition(probe, function, fixed)
    first = next(n for n, stage in enumerate(stages) if isinstance(stage, Pass))
    own = dict(state or {})
    for stage in stages[:first] if not state else ():
        assert not isinstance(stage, Pass)
        stage(own)
    real, dry, message = stages[first], probing[first], Bytes()
    assert isinstance(real, Pass) and isinstance(dry, Pass)
    for start in range(0, len(chosen), real.size):
        block = chosen[start : start + real.size]
        entering.clear()
        for fill in (0, 1):
            dry.step(dict(own), (fill,) * len(block))
        block = block if entering[0] == entering[-1] else m.xor(block, entering[0])
        real.step(own, block)
        message += block
    return message
