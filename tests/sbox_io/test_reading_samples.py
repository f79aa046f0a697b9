"""The sample files, whose bytes are as their programs saved them, and the command line."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from lwcgen.cli.main import main
from lwcgen.sbox_search.known import known_sbox

SAMPLES = Path(__file__).with_name("samples")
PRESENT = [12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2]

MESSAGES = {
    "comments-only.txt": ["no table found"],
    "decimal-or-hex.txt": ["5-bit table in decimal", "5-bit table in hex", "neither", "--base"],
    "des-style-grid.txt": ["4 x 16 grid", "top two", "DES", "outer two", "--rows"],
    "fifteen-entries.txt": ["15 entries is not a power of two"],
    "letter-o-for-zero.txt": ["line 1, sixth value", "the letter 'O' is not a digit"],
    "one-or-two-digits.txt": ["32 entries of 4 bits", "16 entries of 8 bits", "--input-bits"],
    "packed-constant.c": ["which end holds S(0)", "(low nibble first) gives C 5 6 B", "--packed"],
    "peigen-several.txt": ["RECTANGLE, PRESENT", "--name"],
    "repeated-input.csv": ["input 6 occurs twice and input 7 is missing"],
    "short-initialiser.c": ["16 entries declared, 8 given"],
    "short-value-row.txt": ["16 inputs", "8 outputs"],
    "two-arrays.c": ["sbox_inv, sbox", "--name"],
}


def analyze(*arguments, **options):
    return CliRunner().invoke(main, ["sbox", "analyze", *map(str, arguments)], **options)


def table_of(*arguments, **options):
    result = analyze(*arguments, "--json", **options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["table"]


@pytest.mark.parametrize("path", sorted((SAMPLES / "ok").iterdir()), ids=lambda path: path.name)
def test_sample_gives_present_from_a_file_and_from_standard_input(path):
    assert table_of(path) == PRESENT
    assert table_of("-", input=path.read_bytes()) == PRESENT


@pytest.mark.parametrize("path", sorted((SAMPLES / "refuse").iterdir()), ids=lambda path: path.name)
def test_sample_is_refused_with_its_reason(path):
    result = analyze(path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert [part for part in MESSAGES[path.name] if part not in result.stderr] == []


@pytest.mark.parametrize(
    ("sample", "options", "start"),
    [
        ("decimal-or-hex.txt", "--base 10", [10, 3, 17]),
        ("decimal-or-hex.txt", "--base hex", [16, 3, 23]),
        ("des-style-grid.txt", "--rows outer", list(known_sbox("des-s1").table)),
        ("des-style-grid.txt", "--rows top", [14, 4, 13]),
        ("des-style-grid.txt", "--rows bottom", [14, 0, 4, 15, 4]),
        ("one-or-two-digits.txt", "--input-bits 5", [*PRESENT, 5]),
        ("one-or-two-digits.txt", "--input-bits 4", [0xC5, 0x6B]),
        ("packed-constant.c", "--packed low-first", PRESENT),
        ("peigen-several.txt", "--name PRESENT", PRESENT),
        ("two-arrays.c", "--name sbox", PRESENT),
    ],
)
def test_option_settles_the_doubt(sample, options, start):
    assert table_of(SAMPLES / "refuse" / sample, *options.split())[: len(start)] == start


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_and_line_ends(encoding, newline):
    text = newline.join(["Entr\u00e9e;Sortie", *(f"{x};{y}" for x, y in enumerate(PRESENT))])
    assert table_of("-", input=text.encode(encoding)) == PRESENT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04", "Save the table as CSV"),
        (bytes(PRESENT) * 2, "not text"),
        (b"0 1 " * 300_000, "limit of 1 MiB"),
        (b"0 1 " * 20_000, "over 30,000 numbers"),
    ],
    ids=["workbook", "binary", "huge", "crowded"],
)
def test_what_is_no_text_table_is_refused(content, message):
    result = analyze("-", input=content)
    assert result.exit_code == 2
    assert message in result.stderr


def test_table_that_was_read_is_shown_with_the_choices_made():
    shown = analyze(*PRESENT).stdout
    assert "C 5 6 B 9 0 A D 3 E F 8 4 7 1 2" in shown
    assert "4 bits in, 4 out" in shown
    assert "Read as decimal: only that reading gives a permutation" in shown
    assert "not a permutation" in analyze("[0, 0, 1, 3]", "--json").stderr


def test_own_json_reads_back_with_its_output_size():
    saved = analyze("[0, 1, 1, 0]", "--output-bits", 3, "--json").stdout
    assert json.loads(analyze("-", "--json", input=saved).stdout)["outputs"] == 3


def test_source_is_not_run(tmp_path):
    trace, script = tmp_path / "trace", tmp_path / "sbox.py"
    script.write_text(f"open({str(trace)!r}, 'w')\nS = {PRESENT}\n")
    assert table_of(script) == PRESENT
    assert not trace.exists()
