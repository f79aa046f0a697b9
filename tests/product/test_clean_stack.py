"""After a call, the stack holds nothing that depends on a key."""

import re
import subprocess

import pytest
from building_blocks import checking, compile_source, verify_source

import lwcgen as api
from lwcgen.building.options import make_job
from lwcgen.codegen.recipe import Piece, Recipe
from lwcgen.errors import VerificationError
from lwcgen.keys.reading import default_key
from lwcgen.verify.linked import Linked
from lwcgen.verify.verdict import prove

EIGHT = Recipe("eight-blocks")
USERS_OF_THE_STACK = {
    "a frame": (
        "lea-256",
        {},
        Recipe("model", schedule_registers=26, kept_in_frame=24),
        r"st    Y\+, r\d+\n(?= +pop)",
    ),
    "a partial block": ("speck", {"mode": "ctr"}, Recipe("model"), None),
    "a baked key's stream": ("speck", {"mode": "ctr", "keys": "flash"}, Recipe("model"), None),
    "eight counters": ("present-80", {"mode": "ctr", "length": 64}, EIGHT, None),
    "round keys": (
        "prince",
        {"keys": "on-the-fly"},
        Recipe("tables"),
        r"st    X\+, r24\n(?=(?: +st .*\n)* +dec)",
    ),
}


def source_and_its_undoing(user):
    cipher, options, recipe, wiping = USERS_OF_THE_STACK[user]
    job = make_job(cipher, direction="encrypt", **options)
    parts = ("encrypt",) if job.keys == "flash" else ("schedule", "encrypt")

    def without_wiping(text):
        if wiping:
            return re.sub(wiping, lambda found: f"ld r0, {found[0].split()[1][:2]}\n", text)
        return re.sub(r"(pop +r\d+\n) +push +(r\d+)\n +pop +\2\n", r"\1nop\nnop\n", text)

    return compile_source(job, pieces=[Piece(parts, recipe)]), without_wiping


@pytest.mark.parametrize("user", USERS_OF_THE_STACK)
def test_each_use_of_the_stack_is_wiped_and_both_checks_would_notice(user):
    source, without_wiping = source_and_its_undoing(user)
    verify_source(source)
    key = default_key(source.job.cipher)
    with checking(source, without_wiping) as (checker, _):
        file = Linked(checker.machine, without_wiping(source.assembly(key)), source.job, key)
        assert "on the stack" in prove(checker, file).reason
        if source.job.keys != "flash":
            checker.check_stack(key)
            with pytest.raises(VerificationError, match="depend on the key"):
                checker.check_stack(key[::-1])


COMPARES_TWO_KEYS = r"""
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include "p.h"

static uint8_t key[P_KEY_BYTES], data[45], counter[P_BLOCK_BYTES], stack[1 << 16];
static uint8_t stacks[2][sizeof stack];
static ucontext_t caller, callee;

static void call(void)
{
    p_ctr_crypt(data, sizeof data, counter, key);
    memcpy(stacks[key[0]], stack, sizeof stack);
}

int main(void)
{
    getcontext(&callee);
    for (volatile int n = 0; n < 3; n++) {
        memset(key, n / 2, sizeof key), memset(stack, 0, sizeof stack);
        memset(data, 0, sizeof data), memset(counter, 0, sizeof counter);
        callee.uc_stack.ss_sp = stack, callee.uc_stack.ss_size = sizeof stack;
        callee.uc_link = &caller;
        makecontext(&callee, call, 0);
        swapcontext(&caller, &callee);
    }
    int differences = 0;
    for (unsigned i = 0; i < sizeof stack; i++)
        differences += stacks[0][i] != stacks[1][i];
    printf("%d", differences);
}
"""


@pytest.mark.parametrize("cipher", ["aes", "clefia-256", "speck-128-256", "present-80", "lea-256"])
def test_optimised_c_leaves_the_same_stack_for_any_key(cipher, tmp_path):
    api.build(cipher, target="c", mode="ctr", keys="on-the-fly", prefix="p").write(tmp_path)
    (tmp_path / "main.c").write_text(COMPARES_TWO_KEYS)
    for compiler in ("gcc -O2", "gcc -Os", "clang -O2"):
        subprocess.run([*compiler.split(), "main.c", "p.c"], cwd=tmp_path, check=True)
        assert subprocess.check_output([tmp_path / "a.out"]) == b"0", compiler
