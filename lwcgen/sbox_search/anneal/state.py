"""The settings and scratch space of one run of the compiled loop, and its random numbers."""

import numpy as np

from lwcgen.sbox_search.anneal.netlist import CAPACITY, WORDS
from lwcgen.support.jit import Record, helper, wide

UNREACHED = 1 << 60
HASH_BITS = 12
TABU_BITS = 14
MAX_PLACEMENTS = 2048

SETTINGS = np.dtype(
    [
        ("steps", np.int64),
        ("temperature", np.float64),
        ("codes", np.int64, 16),  # The gate set
        ("code_count", np.int64),
        ("allowed", np.uint8, 16),  # By code, like the next two
        ("weight", np.int64, 16),  # What a gate adds to the energy
        ("price", np.int64, 16),  # What it adds to the score
        ("lightest", np.int64),
        ("copy_weight", np.int64),
        ("copy_price", np.int64),
        ("penalty", np.int64),  # For each unit over a cap
        ("max_registers", np.int64),
        ("max_depth", np.int64),
        ("depth_aim", np.int64),  # Levels above this are penalised.
        ("depth_price", np.int64),
        ("max_and_depth", np.int64),  # These three are the same, for nonlinear gates.
        ("and_depth_aim", np.int64),
        ("and_depth_price", np.int64),
        ("scheduled", np.bool_),  # Whether the order of the gates matters
        ("in_place", np.bool_),
        ("free_inputs", np.bool_),
        ("free_outputs", np.bool_),
        ("mask_difference", np.int64),  # -1 for any
        ("tabu_step", np.int64),  # 0 switches the tabu penalty off.
    ],
    align=True,
)

WORK = np.dtype(
    [
        ("random", np.uint64),
        ("best_score", np.int64),  # Only circuits that score less are kept.
        ("score", np.int64),  # Of the circuit last measured; UNREACHED if it breaks a rule
        ("energy", np.int64),  # Of the present circuit
        ("copies", np.int64),
        # The proposal: outer(side, inner(first, second)), where a code of 0 leaves the gate out.
        ("outer", np.int64),
        ("side", np.int64),
        ("side_first", np.bool_),
        ("inner", np.int64),
        ("first", np.int64),
        ("second", np.int64),
        ("care", np.int64, WORDS),
        ("wanted", np.int64, WORDS),
        ("inner_care", np.int64, WORDS),
        ("divisor_count", np.int64),
        ("divisors", np.uint16, CAPACITY),
        ("divisor_table", np.int64, (WORDS, CAPACITY)),
        ("downstream", np.uint8, CAPACITY),
        ("flipped", np.int64, CAPACITY),
        ("keys", np.int64, CAPACITY),
        ("firsts", np.uint16, CAPACITY),
        ("seconds", np.uint16, CAPACITY),
        ("buckets", np.uint16, 1 << HASH_BITS),
        ("order", np.uint16, CAPACITY),
        ("renamed", np.uint16, CAPACITY),
        ("marked", np.uint8, CAPACITY),
        ("pending", np.uint16, CAPACITY),
        ("levels", np.uint16, CAPACITY),
        ("placements", np.int64, (2, MAX_PLACEMENTS)),
        ("placement_copies", np.int64, (2, MAX_PLACEMENTS)),
        ("placement_count", np.int64, 2),
        ("placement_index", np.uint16, 1 << HASH_BITS),
        ("tried", np.int64, 1 << 16),
        ("tabu", np.int16, 1 << TABU_BITS),
    ],
    align=True,
)


@helper
def random_below(work: Record, limit: int) -> int:
    """A random number in `range(limit)`, from the top of a linear congruential generator."""
    work.random = work.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return wide(work.random >> np.uint64(33)) * limit >> 31


@helper
def bucket(key: int, bits: int = HASH_BITS) -> int:
    return key * 0x2545F4914F6CDD1D >> 64 - bits & (1 << bits) - 1
