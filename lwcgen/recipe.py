"""A recipe: every choice that lowering a job leaves open, as frozen data."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from lwcgen.ir.plan import Structure
from lwcgen.targets.avr.emitter import Idioms

KeyMasking = Literal["each", "alike", "overlapped"]

_STRUCTURES = ("structure", "schedule_structure")


@dataclass(frozen=True)
class Recipe:
    kernel: str
    circuits: int = 0
    """Which of the shortlisted sets of S-box programs to use."""
    key_masks: KeyMasking = "each"
    """Complements fold into each round key as suits it, or into all alike, which also lets round
    keys that share bytes be stored overlapped."""
    structure: Structure = field(default_factory=Structure)
    schedule_structure: Structure = field(default_factory=Structure)
    idioms: Idioms = field(default_factory=Idioms)
    chain_in_registers: bool = False
    """CBC decryption keeps the last ciphertext block in registers, rather than in the IV buffer."""
    parked: int = 0
    """How many of the mode's own bytes wait on the stack while the rounds run."""

    def to_json(self) -> dict[str, Any]:
        data = asdict(self)
        for name in _STRUCTURES:
            data[name]["call_steps"] = sorted(data[name]["call_steps"])
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Recipe":
        structures = {
            name: Structure(**data[name] | {"call_steps": frozenset(data[name]["call_steps"])})
            for name in _STRUCTURES
        }
        fields: dict[str, Any] = data | structures | {"idioms": Idioms(**data["idioms"])}
        return cls(**fields)
