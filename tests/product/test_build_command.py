import json
import re
import subprocess
import sys

import pytest
from command_line import lwcgen

import lwcgen as api
from lwcgen.support.files import cache_directory
from lwcgen.targets.avr.source import AvrSource

QUICK = ("build", "speck", "--scenario", "2", "--optimize", "size")
KEY = "c0ffee11d00d22beef33f00d44face55"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files_under(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_list_gives_every_cipher_with_its_sizes_and_standing():
    rows = lwcgen("list").stdout.split("\n\n")[0].splitlines()[1:]
    entries = json.loads(lwcgen("list", "--json").stdout)
    assert len(rows) == 49
    for row, entry in zip(rows, entries, strict=True):
        block, key = 8 * entry["block_bytes"], 8 * entry["key_bytes"]
        assert row.split()[:3] == [entry["name"], str(block), str(key or "-")]
        assert entry["standing"]
        assert row.endswith(entry["standing"])
        assert ("!" in row) == bool(entry["warning"]) == (block < 64 or 0 < key < 112)


def test_short_blocks_and_keys_get_a_warning_of_one_line():
    result = lwcgen("build", "speck-32-64", "--scenario", 2, "--json")
    (line,) = result.stderr.splitlines()
    assert line == f"Warning: {json.loads(result.stdout)['warning']}"
    assert "32-bit block" in line
    assert "key of 64 bits" in line
    assert not lwcgen(*QUICK).stderr


def test_the_summary_gives_costs_checks_and_the_published_figure(tmp_path):
    summary = lwcgen(*QUICK, "--prefix", "link", "-o", "out").stdout
    assert files_under(tmp_path).keys() == {"out/link.S", "out/link.h", "out/link.json"}
    report = json.loads((tmp_path / "out/link.json").read_text())
    assert f"{report['flash']} B" in summary
    assert f"{report['cycles']['link_ctr_crypt']:,}  link_ctr_crypt" in summary
    for text in ("under simavr", "2,563 cycles in 294 B", "--abi bare", "TEST KEY"):
        assert text in summary
    assert "TEST KEY" in (tmp_path / "out/link.S").read_text()


def test_scenario_0_has_the_functions_of_the_interface():
    result, name = api.build("speck-48-72", scenario=0, optimize="size"), "speck_48_72"
    header = result.files[f"{name}.h"]
    assert f"void {name}_expand_key(uint8_t *round_keys, const uint8_t *key);" in header
    assert f"void {name}_decrypt(uint8_t *block, const uint8_t *round_keys);" in header
    assert f"#define {name.upper()}_ROUND_KEY_BYTES {result.report['round_key_bytes']}\n" in header
    assert list(result.report["cycles"]) == [
        f"{name}_{function}" for function in ("expand_key", "encrypt", "decrypt")
    ]


def test_a_mode_with_no_length_takes_one_as_an_argument():
    result = api.build("speck", mode="ctr", keys="flash", optimize="size", prefix="p")
    assert "void p_ctr_crypt(uint8_t *data, size_t bytes, uint8_t *counter);" in result.files["p.h"]
    assert (result.report["options"]["length"], result.report["cycles_for_bytes"]) == (None, 128)
    again = lwcgen(*result.report["command"].split()[1:], "--json").stdout
    assert json.loads(again) == result.report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build prnce", "nearest is 'prince'"),
        ("build led-80", "nearest is 'led-"),
        ("build prince --mcu atmega238p", "nearest are atmega328p"),
        ("build prince --abi baer", "nearest is 'bare'"),
        ("build prince --strategy bitslice", "nearest is 'bitsliced'"),
        ("build prince --scenario 22", "nearest is '2'"),
        ("build prince --scenario 2 --counter-bytes 9", "nearest is 8"),
        ("build prince --scenario 1 --counter-bytes 1", "belongs to CTR"),
        ("build prince --scenario 1 --length 21", "nearest is 24"),
        ("build prince --max-flash -1", "from 0 up"),
        ("build prince --prefix ../9-x", "Try 'x'"),
        (f"build prince --scenario 2 --key {KEY[:-2]}", "must be 16 bytes"),
        (f"build prince --scenario 2 --key {KEY}00", "must be 16 bytes"),
        (f"build prince --scenario 2 --key {KEY[:8]} {KEY[8:]}", "Put quotes"),
        (f"build prince --scenario 2 --key-file {KEY}", "cannot read the key file"),
        (f"build prince --scenario 1 --key {KEY}", "only with --keys flash"),
        ("build speck --mode ecb --length 256 --mcu attiny45", "256 B of RAM"),
        ("build speck --scenario 2 --key-order reversed", "describe a key"),
        (f"build speck --scenario 2 --key 0x{KEY}", "--key-order"),
        (f"explore speck --scenario 2 --key {KEY} --key-format ascii", "has 32 bytes"),
        ("build lea-any --scenario 2", "Add --keys ram"),
        ("biuld prince", "nearest is 'build'"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(arguments, message, tmp_path):
    result = lwcgen(*arguments.split(), status=2)
    assert message in result.stderr
    assert len(result.output.splitlines()) == 1
    assert KEY[8:16] not in result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("budget", ["--max-flash 100", "--max-ram 1"])
def test_when_nothing_fits_the_budgets_shown_do(budget, tmp_path):
    options = ("build", "speck", "--scenario", "2")
    message = lwcgen(*options, *budget.split(), status=1).stderr
    assert not list(tmp_path.iterdir())
    suggestions = re.findall(r"--max-flash (\d+) --max-ram (\d+)", message)
    assert suggestions
    for flash, ram in suggestions:
        result = lwcgen(*options, "--max-flash", flash, "--max-ram", ram, "--json")
        assert json.loads(result.stdout)["flash"] <= int(flash)


def test_round_keys_must_fit_in_ram_beside_the_data():
    result = lwcgen(
        "build", "speck", "--scenario", 1, "--length", 160, "--mcu", "attiny45", status=1
    )
    assert "together with its data" in result.stderr


def test_a_key_changes_the_table_and_is_written_nowhere_else(tmp_path):
    usual = json.loads(lwcgen(*QUICK, "--json").stdout)
    output = lwcgen(*QUICK, "--key", KEY).output
    (folder,) = tmp_path.glob("generated/*own-key")
    report = json.loads((folder / "speck_64_128.json").read_text())
    assert [report[n] for n in ("flash", "cycles")] == [usual[n] for n in ("flash", "cycles")]
    assert report["command"].endswith("--key-file KEY_FILE")
    assert ".byte 0xc0, 0xff, 0xee, 0x11" in (folder / "speck_64_128.S").read_text()
    assert "c0ffee" not in (output + str(files_under(tmp_path))).lower()
    assert "c0ffee" not in str(files_under(cache_directory() / "recipes"))


@pytest.mark.parametrize("name", ["p.S", "p.h", "p.json"])
def test_a_file_of_the_users_is_never_replaced(name, tmp_path):
    (tmp_path / name).write_text("mine")
    assert "not generated by" in lwcgen(*QUICK, "--prefix", "p", "-o", ".", status=2).stderr
    assert files_under(tmp_path) == {name: b"mine"}


def test_edits_are_never_lost_but_line_endings_are_no_edit(tmp_path):
    command, path = (*QUICK, "--prefix", "p", "-o", "."), tmp_path / "p.S"
    lwcgen(*command)
    original = path.read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + original.replace(b"\n", b"\r\n"))
    lwcgen(*command)
    assert path.read_bytes() == original
    path.write_bytes(edited := original.replace(b"    ret", b"    nop\n    ret"))
    assert "has changed since" in lwcgen(*command, status=2).stderr
    assert path.read_bytes() == edited


def test_nothing_is_written_when_verification_fails(tmp_path, monkeypatch):
    sound = AvrSource.assembly
    monkeypatch.setattr(AvrSource, "assembly", lambda *a: sound(*a).replace("adc ", "add "))
    assert "check failed" in lwcgen(*QUICK, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_without_the_tools_the_interpreter_checks_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install" in lwcgen(*QUICK, "--require-simavr", status=2).stderr
    assert not list(tmp_path.iterdir())
    result = lwcgen(*QUICK, "--json")
    assert json.loads(result.stdout)["checked"]["by"] == "interpreter"
    assert "apt install" in result.stderr


def test_the_cache_changes_nothing_whatever_state_it_is_in(tmp_path, monkeypatch):
    def files():
        return api.build("speck", scenario=2, optimize="size").files

    monkeypatch.setenv("LWCGEN_CACHE", str(tmp_path / "cache"))
    first = files()
    assert files() == first
    (recipe,) = (tmp_path / "cache/recipes").iterdir()
    recipe.write_text('{"recipe": [')
    assert files() == first
    monkeypatch.setenv("LWCGEN_CACHE", str(recipe / "not-a-folder"))
    assert files() == first


def test_a_build_loads_no_solver():
    code = "import sys, lwcgen; lwcgen.build('speck', scenario=2); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {b"z3", b"pysat", b"matplotlib"} & set(loaded.split())
