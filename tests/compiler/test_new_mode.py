"""A mode that lwcgen has never met needs only its program and its reference."""

import pytest
from building_blocks import compile_source, verify_source

import lwcgen
from lwcgen.building.options import make_job
from lwcgen.codegen.recipe import Recipe
from lwcgen.ir.mode import Mode
from lwcgen.ir.programs import Apply, Assign, Buffer, EachBlock, Local, Program, ReturnDifference
from lwcgen.modes import all_modes
from lwcgen.verify.claims import CheckFailedError
from lwcgen.verify.reference import DEFINITIONS, RESULT
from lwcgen.verify.reference.stages import Pass, setting


def programs(shape):
    data, state = Buffer("data"), Local("state")
    a, b, c, tag = (Buffer(n, shape.block_bytes, is_written=False) for n in ("a", "b", "c", "tag"))
    last = Buffer("last", shape.block_bytes)
    body = (
        Assign("Start from two blocks", (state, a, b)),
        EachBlock(
            Assign("Add a block", (state, state, data)),
            Apply(state),
            Assign("Store it", (data, state)),
        ),
        Assign("Mask the last", (state, state, c)),
        Assign("Give it", (last, state)),
        ReturnDifference(state, tag),
    )
    return [Program("toy", "encrypt", (a, data, b, c, last, tag), body, "A toy.")]


def toy(m, a, b, c, last, tag):
    def step(state, block):
        state["chain"] = m.encrypt(m.xor(block, state["chain"]))
        return state["chain"]

    def finish(state):
        state["last"] = m.xor(state["chain"], c)
        state[RESULT] = m.any_bits(m.xor(state["last"], tag))

    return [setting(chain=m.xor(a, b)), Pass("data", step, m.block_bytes), finish]


@pytest.fixture(autouse=True)
def toy_mode(monkeypatch):
    monkeypatch.setitem(all_modes(), "toy", Mode("toy", programs, "blocks"))
    monkeypatch.setitem(DEFINITIONS, "toy", toy)


def test_the_search_builds_and_proves_it_with_eight_arguments_and_a_result():
    built = lwcgen.build("speck-32-64", mode="toy", prefix="p", require_simavr=True)
    assert built.report["proof"]["verdict"] == "proved"
    assert (
        "int p_toy(const uint8_t *a, uint8_t *data, size_t blocks, const uint8_t *b, "
        "const uint8_t *c, uint8_t *last, const uint8_t *tag, const uint8_t *round_keys);"
    ) in " ".join(built.files["p.h"].split())


@pytest.mark.parametrize("keys", ["ram", "flash", "on-the-fly"])
@pytest.mark.parametrize("length", [None, 12])
def test_it_has_every_key_storage_in_assembly_and_in_c(keys, length):
    options = {"mode": "toy", "keys": keys, "length": length}
    assert lwcgen.build("speck-32-64", target="c", **options).report["checked"]["random_inputs"]
    job = make_job("speck-32-64", mcu="atmega4809", **options)
    recipe = Recipe("model", key_reading="inline" if keys == "on-the-fly" else "stepping")
    assert verify_source(compile_source(job, recipe)).has_tools


def test_a_result_that_ignores_one_byte_is_not_proved():
    source = compile_source(make_job("speck-32-64", mode="toy", length=4, keys="flash"))

    def edit(assembly):
        head, _, tail = assembly.rpartition("    or  ")
        return f"{head}    mov {tail}"

    with pytest.raises((CheckFailedError, AssertionError), match="wrong result"):
        verify_source(source, edit=edit)
