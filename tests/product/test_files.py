"""What a command may replace, who can read what it writes, and what a failure leaves behind."""

import io
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from building_blocks import replay
from command_line import lwcgen
from PIL import Image

import lwcgen as api
from lwcgen import InputError
from lwcgen.sbox_search.export.rendering import EXPORT_FORMATS
from lwcgen.support.caching import cache_name, remembered
from lwcgen.support.files import write_files
from lwcgen.support.seals import sealed_in_comment

KEY = "c0ffee11d00d22beef33f00d44face55"
SMALL = "speck-32-64 --scenario 2"
CRYPT = f"decrypt aes --key {KEY} --data {KEY}"
# Each writes one file, whose path follows.
COMMANDS = {
    "front.csv": f"explore {SMALL} --csv",
    "front.svg": f"explore {SMALL} --plot",
    "front.png": f"explore {SMALL} --plot",
    "bench.json": "bench speck-32-64-low-ram -o",
    "comparison.json": f"bench {SMALL} -o",
    "export.c": "sbox export present -o",
    "formula.cnf": "sbox dimacs pride --at-most 2 -o",
    "map.svg": "sbox analyze sea --show ddt --heatmap",
    "search.json": "sbox search pride --steps 0 -o",
    "survey.csv": "sbox batch present --steps 0 -o",
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def in_a_process(command, **options):
    arguments = [sys.executable, "-m", "lwcgen", *command.split()]
    return subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **options)


def test_no_command_replaces_the_results_of_another():
    for name, command in COMMANDS.items():
        lwcgen(*command.split(), name)
    before = contents()
    for name, command in COMMANDS.items():
        for other in COMMANDS:
            if other.split(".")[0] != name.split(".")[0]:
                lwcgen(*command.split(), other, status=2)
    build = ("build", *SMALL.split(), "-o", ".", "--prefix", "search")
    assert "holds a saved search" in lwcgen(*build, status=2).stderr
    assert contents() == before


@pytest.mark.parametrize("name", list(COMMANDS)[:-2])
def test_a_command_replaces_its_own_file_until_that_is_edited(name):
    command, path = (*COMMANDS[name].split(), name), Path(name)
    lwcgen(*command)
    original = path.read_bytes()
    if path.suffix == ".png":
        Image.open(path).verify()
    else:
        path.write_bytes(b"\xef\xbb\xbf" + original.replace(b"\n", b"\r\n"))
    lwcgen(*command)
    assert path.read_bytes() == original
    path.write_bytes(edited := original.replace(b"1", b"2", 1))
    assert "has changed since" in lwcgen(*command, status=2).stderr
    assert path.read_bytes() == edited


@pytest.mark.parametrize("format", EXPORT_FORMATS[:-1])
def test_every_export_is_sealed(format):
    for sbox in ("present", "rectangle"):
        lwcgen("sbox", "export", sbox, "-f", format, "-o", "out")
    assert "rectangle" in Path("out").read_text()


def test_an_edit_of_any_file_of_a_library_is_kept(monkeypatch):
    monkeypatch.setenv("CC", "missing")
    built = api.build("speck", target="c", package="arduino")
    built.write(".")
    for path, original in contents().items():
        path.write_bytes(original.replace(b"speck", b"mine", 1))
        with pytest.raises(InputError, match=f"{path} has changed"):
            built.write(".")
        path.write_bytes(original)
    manifest = json.loads(Path("library.json").read_text())
    assert f"\nurl={manifest['url']}\nkeywords=cryptography" in built.files["library.properties"]


@pytest.mark.parametrize("options", [{}, {"target": "c"}, {"target": "c", "package": "arduino"}])
def test_a_real_key_is_private_and_never_replaced_by_the_test_key(options, monkeypatch):
    replay(monkeypatch, [{"parts": ["encrypt"], "kernel": "model"}])
    test, own = (api.build("speck-32-64", scenario=2, key=k, **options) for k in (None, KEY[:16]))
    test.write(".")
    own.write(".")
    before = contents()
    private = [path.suffix for path in before if not path.stat().st_mode & 0o077]
    assert private == [".c" if options else ".S"]
    with pytest.raises(InputError, match="your own key"):
        test.write(".")
    assert contents() == before


def test_plaintext_is_private_and_replaces_nothing():
    lwcgen(*CRYPT.split(), "-o", "plain")
    assert Path("plain").stat().st_mode & 0o777 == 0o600
    assert "exists" in lwcgen(*CRYPT.split(), "-o", "plain", status=2).stderr
    assert lwcgen(*CRYPT.split(), "-o", "-").stdout_bytes == Path("plain").read_bytes()


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "front.png"])
def test_a_dash_is_standard_output(name):
    printed = lwcgen(*COMMANDS[name].split(), "-").stdout
    assert not contents()
    if name.endswith(".json"):
        assert json.loads(printed)["generator"] == "lwcgen"
    elif name.endswith(".svg"):
        assert ElementTree.parse(io.StringIO(printed)).getroot().tag.endswith("svg")
    else:
        lwcgen(*COMMANDS[name].split(), name)
        written = Path(name).read_text()
        assert (printed[:99], printed.count("\n")) == (written[:99], written.count("\n"))


@pytest.mark.parametrize(
    "command", ["build speck -o -", "explore speck -o -", "bench speck --report -"]
)
def test_a_dash_is_no_folder(command):
    assert "Name a folder" in lwcgen(*command.split(), status=2).stderr


@pytest.mark.parametrize("failing", range(5))
def test_a_failure_at_any_rename_restores_every_file(failing, monkeypatch):
    old = {Path(name): sealed_in_comment("old", "build") for name in "ac"}
    write_files(old)
    before, replace, calls = contents(), Path.replace, []

    def unreliable(path, target):
        calls.append(path)
        if len(calls) == failing + 1:
            raise OSError(28, "No space left on device")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", unreliable)
    with pytest.raises(InputError, match="No space left"):
        write_files({Path(name): sealed_in_comment("new", "build") for name in "abcd"})
    assert contents() == before


@pytest.mark.parametrize(
    ("first", "second", "room"),
    [
        ("sbox export present -o out.c", "sbox export rectangle -o out.c", 500),
        ("sbox batch present --steps 0", "sbox batch gift --steps 0", 2200),
        ("list", "sbox export present", 500),
    ],
)
def test_a_short_write_is_an_error_and_loses_nothing(first, second, room, tmp_path_factory):
    lwcgen(*first.split())
    before = contents()
    with (tmp_path_factory.mktemp("output") / "printed").open("w") as printed:
        process = in_a_process(
            second,
            stdout=printed,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        errors = process.communicate()[1]
    assert process.returncode == 2
    assert errors.splitlines()[-1].startswith("Error: cannot write")
    assert contents() == before


def test_a_damaged_cache_entry_is_ignored(monkeypatch):
    monkeypatch.setenv("LWCGEN_CACHE", "cache")
    name = cache_name("sums", 1, 2)
    assert remembered(name, lambda: 3, int, int) == 3
    assert remembered(name, pytest.fail, int, int) == 3
    (entry,) = contents()
    for damage in (b"4", b"", b"[" * 99_999, b"\xff"):
        entry.write_bytes(damage)
        assert remembered(name, lambda: 3, int, int) == 3
    entry.unlink()
    entry.mkdir()
    assert remembered(name, lambda: 3, int, int) == 3


def test_damaged_compiled_code_is_compiled_again():
    Path("m.py").write_text(
        "from lwcgen.support.jit import kept\nassert kept(lambda x: x + 1)(1) == 2"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    for _ in range(2):
        subprocess.run([sys.executable, "m.py"], env=environment, check=True)
        (index,) = Path("cache").rglob("*.nbi")
        index.write_bytes(index.read_bytes()[:40])


def test_nothing_in_the_cache_depends_on_a_real_key(monkeypatch):
    replay(monkeypatch, [{"parts": ["encrypt"], "kernel": "model"}])
    monkeypatch.setenv("LWCGEN_CACHE", "cache")
    api.build("speck-32-64", scenario=2, key=KEY[16:])
    before = contents()
    assert api.build("speck-32-64", scenario=2, key=KEY[:16]).report["proof"]["verdict"] == "proved"
    assert contents() == before


def processes_marked(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if mark.encode() in path.read_bytes():
                found.append((path.parent / "cmdline").read_bytes())
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize(
    ("command", "busy", "number"),
    [
        (f"build speck --scenario 2 --key {KEY}", b"image.bin", signal.SIGTERM),
        (f"build aes --scenario 2 --target c --key {KEY}", b"aes_128.c", signal.SIGHUP),
        ("bench speck-32-64 simon-32-64 --scenario 2 --jobs 2", b"image.bin", signal.SIGTERM),
        ("sbox search ascon --engine sat --timeout 600", b"sat.worker", signal.SIGTERM),
        ("sbox batch ascon,des-s1 --engine sat --timeout 600 -j 2", b"sat.worker", signal.SIGHUP),
    ],
    ids=["assembly", "c", "bench", "search", "batch"],
)
def test_a_signal_leaves_no_temporary_file_and_no_process(command, busy, number, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    process = in_a_process(
        command,
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    wait_until(lambda: any(busy in line for line in processes_marked(str(temporary))))
    process.send_signal(number)
    errors = process.communicate()[1]
    wait_until(lambda: not processes_marked(str(temporary)))
    assert process.returncode == -number
    assert not list(temporary.iterdir())
    assert "Traceback" not in errors
    assert "leaked" not in errors
