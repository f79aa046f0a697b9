"""Every kind of build of the authenticated modes, and the faults that their proof must notice."""

import json

import pytest
from command_line import lwcgen
from edited_builds import built, edited, verdict_on

import lwcgen as api


@pytest.mark.parametrize(
    ("cipher", "options"),
    [
        ("ascon", {"mcu": "attiny85"}),
        ("ascon", {"keys": "flash", "tag_bytes": 8, "length": 12, "mcu": "atmega2560"}),
        ("ascon-xof128", {"mcu": "attiny1616"}),
        ("lea", {"mode": "ccm", "keys": "on-the-fly", "direction": "decrypt", "abi": "bare"}),
        ("prince", {"mode": "eax,cbc", "mcu": "atmega4809"}),
        ("katan", {"mode": "cmac", "length": 9}),
        ("speck", {"mode": "ctr", "streaming": True, "keys": "flash", "counter_bytes": 2}),
    ],
)
def test_it_is_proved_as_built_and_as_written(cipher, options, tmp_path):
    path = built(tmp_path, cipher, **options)
    assert verdict_on(path, status=0)["every_key"]
    assert ".bss" not in path.read_text(), "static data would not be reentrant"


@pytest.mark.parametrize("keys", ["ram", "flash", "on-the-fly"])
@pytest.mark.parametrize("mode", ["ccm", "eax", "cmac"])
def test_portable_c_passes_its_tests(mode, keys):
    built = api.build("lea", target="c", mode=mode, keys=keys, streaming=mode == "cmac")
    assert built.report["checked"]["by"] == "host compiler"


@pytest.mark.parametrize("cipher", ["ascon-aead128", "ascon-hash256", "ascon-xof128"])
def test_ascon_in_c_gives_the_known_answers(cipher):
    built = api.build(cipher, target="c", streaming=cipher != "ascon-aead128")
    assert built.report["checked"]["known_answers"] >= 5


@pytest.mark.parametrize(("cipher", "options"), [("ascon", {}), ("speck", {"mode": "eax"})])
def test_a_new_key_gives_the_bytes_of_a_build(cipher, options, tmp_path):
    key = bytes(range(99, 115))
    report = built(tmp_path, cipher, keys="flash", **options).with_suffix(".json")
    wanted = api.build(cipher, keys="flash", prefix="p", key=key, **options).files
    assert api.rekey(report, key=key).files == wanted


@pytest.mark.parametrize(
    ("step", "replacement"),
    [
        # A byte of the tag is not compared.
        (r"(; Compare(?:.*\n)*? +)or  ", r"\1mov "),
        # The first difference ends the comparison.
        (r"(; Compare(?:.*\n)*? +or  .*\n)((?:.*\n)*? +brne .*\n)", r"\1    brne  1f\n\g<2>1:\n"),
        # A forgery's plaintext is left.
        (r"(; Keep if equal(?:.*\n)*? +)and ", r"\1or  "),
    ],
)
def test_a_careless_open_is_refuted(step, replacement, tmp_path):
    path = edited(built(tmp_path, "speck", keys="flash", mode="eax"), step, replacement)
    assert verdict_on(path)["verdict"] == "refuted"


def test_a_point_of_the_front_builds_as_shown(tmp_path):
    shown = lwcgen("explore", "speck", "--mode", "cmac", "--keys", "flash").stdout
    line = next(line for line in shown.splitlines() if "--max-flash" in line)
    figures, command = line.replace(",", "").replace("*", "").split("lwcgen")
    report = json.loads(lwcgen(*command.split(), "-o", tmp_path, "--json").stdout)
    measured = report["flash"], report["ram"], sum(report["cycles"].values())
    assert measured == tuple(map(int, figures.split()))
