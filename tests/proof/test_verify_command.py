"""`lwcgen verify` on generated files that someone has edited, and on assembly from elsewhere."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from command_line import lwcgen
from edited_builds import verdict_on

import lwcgen as api
from lwcgen.ciphers.aes import S as AES_SBOX
from lwcgen.verify.proof import coverage

GENERATED = Path(__file__).parents[2] / "generated"
ENTRY = "\nspeck_64_128_ctr_crypt:\n"
KEY = "1f1e1d1c1b1a19181716151413121110"


@pytest.fixture
def file(tmp_path):
    shutil.copytree(GENERATED / "speck-64-128-scenario-2", tmp_path / "built")
    return tmp_path / "built/speck_64_128.S"


def with_first(file, code):
    file.write_text(file.read_text().replace(ENTRY, f"{ENTRY}{code}\n"))
    return file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_built_is_proved_and_measures_as_reported(file, encoding):
    report = json.loads(file.with_suffix(".json").read_text())
    for path in file.parent.iterdir():
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    shown = lwcgen("verify", file, "--json")
    assert ("Save it as UTF-8" in shown.stderr) == (encoding == "utf-16")
    result = json.loads(shown.stdout)
    assert result["verdict"] == report["proof"]["verdict"] == "proved"
    for figure in ("flash", "ram", "cycles", "stack", "secret_skips", "secret_table_indexes"):
        assert result[figure] == report[figure]


def test_a_harmless_edit_is_proved_and_measured_afresh(file):
    before = verdict_on(file, status=0)
    frame = "in r26, 0x3d\nin r27, 0x3e\n{} r26, 9\nin r0, 0x3f\ncli\n"
    frame += "out 0x3e, r27\nout 0x3f, r0\nout 0x3d, r26\n"
    after = verdict_on(with_first(file, frame.format("sbiw") + frame.format("adiw")), status=0)
    assert after["flash"] == before["flash"] + 32
    assert sum(after["cycles"].values()) == sum(before["cycles"].values()) + 18


@pytest.mark.parametrize(
    ("code", "check", "problem", "line"),
    [
        ("nop\n1: rjmp 1b", "execution", "does not return", 2),
        ("clr r31\nst Z, r0", "memory", "outside RAM", 2),
        ("movw r30, r24\nldd r0, Z+16", "memory", "reads RAM", 2),
        ("movw r30, r24\nld r0, Z\nsbrc r0, 0\nadiw r30, 1", "constant-time", "path", 3),
        ("push r0\npop r0\nin r30, 0x3d\nin r31, 0x3e\nld r0, Z", "interrupt", "below", 5),
        ("in r26, 0x3d\nin r27, 0x3e\nsbiw r26, 1\nout 0x3e, r27\nout 0x3d, r26\npop r0",
         "interrupt", "half of the stack pointer", 4),
        ("inc r2", "calling-convention", "changes r2", None),
    ],
)  # fmt: skip
def test_faults_are_refuted_and_located(file, code, check, problem, line):
    entry = file.read_text().splitlines().index(ENTRY.strip()) + 1
    result = verdict_on(with_first(file, code))
    assert (result["verdict"], result["check"]) == ("refuted", check)
    assert problem in result["reason"]
    assert result["line"] == (line and entry + line)
    assert (f"{result['address'] or 0:#x}" in result["reason"]) == bool(line)
    assert result["input"].keys() == {"data", "counter"}


def test_an_invalid_instruction_is_reported_with_its_address(file):
    result = verdict_on(with_first(file, "nop\n.word 0x0001"))
    assert (result["verdict"], result["function"]) == ("refuted", "speck_64_128_ctr_crypt")
    assert "crashes, at address 0x" in result["reason"]


def test_a_fault_on_one_input_in_four_billion_is_refuted_with_that_input(file):
    compare = "".join(f"ldd r0, Z+{n}\nldi r18, {0xA1 + n}\ncpc r0, r18\n" for n in range(4))
    spoil = "in r19, 0x3f\nandi r19, 2\nldd r0, Z+9\neor r0, r19\nstd Z+9, r0"
    result = verdict_on(with_first(file, f"movw r30, r24\nclc\nsez\n{compare}{spoil}"))
    assert (result["verdict"], result["check"]) == ("refuted", "model")
    assert result["input"]["data"].startswith("a1a2a3a4")


def test_a_fault_at_one_address_is_never_proved(file):
    spoil = "cpi r24, 0x33\nbrne 1f\ninc r24\n1:"
    assert verdict_on(with_first(file, spoil))["verdict"] != "proved"


def test_what_cannot_be_settled_is_unknown(file, monkeypatch):
    entry = file.read_text().splitlines().index(ENTRY.strip()) + 1
    result = verdict_on(with_first(file, "wdr\nin r0, 0x16"))
    assert result["reason"].endswith(f"(line {entry + 2})")
    assert (result["verdict"], result["flash"] > 0) == ("unknown", True)
    assert "I/O register 0x16" in result["reason"]
    assert "UNKNOWN" in lwcgen("verify", file, status=1).stdout

    monkeypatch.setattr(coverage, "MAX_INSTRUCTIONS", 100)
    built = api.build("speck-32-64", scenario=2, prefix="unproved")
    assert built.report["proof"]["verdict"] == "unknown"
    assert "Proof:     UNKNOWN" in built.files["unproved.S"]


def test_a_baked_in_key_must_be_given_and_is_never_shown(file, tmp_path):
    lwcgen("rekey", file.with_suffix(".json"), "--key", KEY, "-o", tmp_path)
    own = tmp_path / file.name
    assert "--key-file" in lwcgen("verify", own, status=2).stderr
    assert verdict_on(own, "--key", KEY, status=0)["verdict"] == "proved"
    shown = lwcgen("verify", with_first(own, "inc r2"), "--key", KEY, status=1).output
    assert "REFUTED" in shown
    assert KEY not in shown


SPECK = """
void speck_expand_key(uint32_t *rk, const uint32_t *key)
{
    static uint32_t l[3];
    uint32_t k = key[0];
    l[0] = key[1], l[1] = key[2], l[2] = key[3];
    for (uint8_t i = 0, j = 0; i < 27; i++, j = j == 2 ? 0 : j + 1) {
        rk[i] = k;
        l[j] = ((l[j] >> 8 | l[j] << 24) + k) ^ i;
        k = (k << 3 | k >> 29) ^ l[j];
    }
}
void speck_ecb_encrypt(uint32_t *b, size_t blocks, const uint32_t *rk)
{
    for (; blocks; blocks--, b += 2)
        for (uint8_t i = 0; i < 27; i++) {
            b[1] = ((b[1] >> 8 | b[1] << 24) + b[0]) ^ rk[i];
            b[0] = (b[0] << 3 | b[0] >> 29) ^ b[1];
        }
}
"""
AES = """
static const __flash uint8_t sbox[256] = {%s};
static uint8_t twice(uint8_t x) { return x << 1 ^ (-(x >> 7) & 0x1b); }
void aes_encrypt(uint8_t *s, const uint8_t *key)
{
    static uint8_t t[16], k[16];
    uint8_t rc = 1;
    for (uint8_t i = 0; i < 16; i++) k[i] = key[i], s[i] ^= k[i];
    for (uint8_t round = 1; round <= 10; round++, rc = twice(rc)) {
        for (uint8_t i = 0; i < 4; i++) k[i] ^= sbox[k[12 + (i + 1) %% 4]];
        k[0] ^= rc;
        for (uint8_t i = 4; i < 16; i++) k[i] ^= k[i - 4];
        for (uint8_t i = 0; i < 16; i++) t[i] = sbox[s[5 * i %% 16]];
        for (uint8_t i = 0; i < 16; i++) {
            const uint8_t *c = t + (i & 12);
            uint8_t mix = c[0] ^ c[1] ^ c[2] ^ c[3] ^ twice(t[i] ^ c[(i + 1) %% 4]);
            s[i] = t[i] ^ (round < 10 ? mix : 0) ^ k[i];
        }
    }
}
"""


def compiled(folder, name, source):
    """A compiler stands in for someone who writes assembly in their own way."""
    path = folder / f"{name}.S"
    command = ["avr-gcc", "-mmcu=atmega128", "-Os", "-std=gnu99", "-S", "-xc", "-", "-o", path]
    subprocess.run(command, input=f"#include <stdint.h>\n#include <stddef.h>\n{source}".encode())
    return path


def test_assembly_from_elsewhere_is_proved_from_options_alone(tmp_path):
    speck = compiled(tmp_path, "speck", SPECK)
    result = verdict_on(speck, "--cipher", "speck", "--mode", "ecb", status=0)
    assert (result["round_key_bytes"], result["every_length"]) == (108, True)

    aes = compiled(tmp_path, "aes", AES % ", ".join(map(str, AES_SBOX.table)))
    options = "--cipher", "aes", "--keys", "on-the-fly", "--reach", "near"
    assert verdict_on(aes, *options, status=0)["secret_table_indexes"]
    assert verdict_on(aes, *options, "--strategy", "bitsliced")["check"] == "constant-time"


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda file: file.unlink(), (), "cannot read"),
        (lambda file: file.with_suffix(".json").unlink(), (), "Give --cipher"),
        (lambda file: file.with_suffix(".json").write_text("[1"), (), "not the report"),
        (lambda file: with_first(file, "frob r1"), (), "unknown opcode"),
        (lambda file: file.write_text(""), (), "no global function speck_64_128_ctr_crypt"),
        (lambda file: file.write_bytes(bytes(5 << 20)), (), "the limit"),
        (lambda file: None, ("--mode", "cbc"), "no global function speck_64_128_cbc_encrypt"),
        (lambda file: None, ("--mcu", "attiny10"), "attiny10 is not supported"),
    ],
)
def test_bad_input_gets_one_message(file, spoil, options, message):
    spoil(file)
    result = lwcgen("verify", file, *options, status=2)
    assert message in result.stderr
    assert len(result.output.splitlines()) == 1
