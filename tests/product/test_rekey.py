import json
import subprocess
import sys
from pathlib import Path

import pytest
from building_blocks import replay
from command_line import lwcgen

import lwcgen as api
from lwcgen.building import replaying
from lwcgen.codegen.compiler import Compiler
from lwcgen.support.seals import sealed
from lwcgen.verify.proof.prover import Prover

KEY = "c0ffee11d00d22beef33f00d44face55"
# As an earlier release wrote it. Never regenerate it.
RELEASED = json.loads(Path(__file__).with_name("released_report.json").read_text())


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(report, encoding="utf-8"):
    Path("p.json").write_text(json.dumps(report, indent=2), encoding, newline="\r\n")
    return "p.json"


def test_a_new_key_gives_the_files_of_a_build_with_that_key(tmp_path, monkeypatch):
    monkeypatch.delattr(replaying, "best_build")
    Path("key").write_text(KEY)
    output = lwcgen("rekey", saved(RELEASED, "utf-16"), "--key-file", "key").output
    (folder,) = tmp_path.glob("generated/*own-key")
    replay(monkeypatch, RELEASED["recipe"])
    built = api.build("speck", scenario=2, key=KEY, reach="near")
    assert {path.name: path.read_text() for path in folder.iterdir()} == built.files
    assert ".byte 0xc0, 0xff, 0xee, 0x11" in built.files["speck_64_128.S"]
    assert "c0ffee" not in output


@pytest.mark.parametrize("cipher", ["prince", "aes", "katan-32"])
@pytest.mark.parametrize("first_key", [None, "00" * 16])
def test_a_build_with_its_files_needs_no_compiler_and_no_new_proof(cipher, first_key, monkeypatch):
    size = 20 if cipher == "katan-32" else 32
    api.build(cipher, scenario=2, key=first_key and first_key[:size], prefix="p").write(".")
    wanted = api.build(cipher, scenario=2, key=KEY[:size], prefix="p")
    assert wanted.report["proof"]["every_key"]
    monkeypatch.delattr(Compiler, "compile")
    monkeypatch.delattr(Prover, "prepare")
    assert api.rekey("p.json", key=KEY[:size]).files == wanted.files


def test_it_loads_no_compiler():
    api.build("speck", scenario=2, prefix="p").write(".")
    code = (
        "import lwcgen.cli.rekey, sys; lwcgen.rekey('p.json', key=bytes(16)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numba", "numpy", "z3", "lwcgen.codegen"}.isdisjoint(loaded)


@pytest.mark.parametrize("edit", ["code", "sealed code", "places", "model"])
def test_files_that_are_not_those_of_the_proof_are_built_again(edit):
    old, wanted = (api.build("speck", scenario=2, key=key, prefix="p") for key in (None, KEY))
    old.write(".")
    if "code" in edit:
        text = old.files["p.S"].replace("    ret", "    nop\n    ret")
        Path("p.S").write_text(text if edit == "code" else sealed(text))
    elif edit == "places":
        Path("p.json").write_text(
            sealed(old.files["p.json"].replace('"bits": "1..', '"bits": "2 2..'))
        )
    else:
        Path("p.S").write_text(api.build("simon", scenario=2, prefix="p").files["p.S"])
    assert api.rekey("p.json", key=KEY).files == wanted.files


def test_portable_c_takes_a_new_key_too(monkeypatch):
    monkeypatch.setenv("CC", "missing")
    options = {"scenario": 2, "target": "c", "package": "arduino"}
    old, new = (api.build("speck", key=key, **options) for key in (None, KEY))
    assert api.rekey(saved(old.report), key=KEY).files == new.files != old.files


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cipher_file": "elsewhere/toy.py:one"}, "add --cipher elsewhere/toy.py:one"),
        ({"options": RELEASED["options"] | {"keys": "ram"}}, "at run time"),
        ({"options": None}, "not the report of a build"),
        ({"target": ["z80"]}, "unknown --target"),
        ({"version": 3}, "newer lwcgen"),
    ],
)
def test_a_report_that_cannot_serve_gets_one_message(change, message, tmp_path):
    (line,) = lwcgen("rekey", saved(RELEASED | change), "--key", KEY, status=2).output.splitlines()
    assert message in line
    assert KEY[:8] not in line
    assert [path.name for path in tmp_path.iterdir()] == ["p.json"]


def test_the_key_is_required():
    assert "needs a key" in lwcgen("rekey", saved(RELEASED), status=2).stderr


@pytest.mark.parametrize(
    "recipe",
    [
        None,
        [],
        RELEASED["recipe"] * 2,
        [{"parts": ["encrypt"], "kernel": "gone"}],
        [{"parts": ["encrypt"], "kernel": "model", "new": 1}],
        [{"parts": ["encrypt"], "kernel": "model", "spilled": 10**12}],
    ],
)
def test_a_recipe_that_no_longer_replays_is_searched_for_again(recipe):
    built = api.build("speck", scenario=2, key=KEY, reach="near")
    assert api.rekey(saved(RELEASED | {"recipe": recipe}), key=KEY).files == built.files


def test_a_budget_grows_only_if_the_build_once_fitted_it():
    tight = RELEASED | {"options": RELEASED["options"] | {"max_flash": 100}}
    with pytest.raises(api.NothingFitsError):
        api.rekey(saved(tight), key=KEY)
    report = api.rekey(saved(tight | {"flash": 100}), key=KEY).report
    assert report["options"]["max_flash"] == report["flash"] > 100
