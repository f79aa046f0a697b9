"""Code that is right only where the file is linked alone, or only as lwcgen compiles it."""

import pytest
from command_line import lwcgen
from edited_builds import built, edited, verdict_on

TOO_FEW = "#define P_ROUND_KEY_BYTES 4"
ENTRY = "^p_encrypt:\n"


@pytest.mark.parametrize(
    ("cipher", "pattern", "replacement"),
    [
        ("aes", r"\.balign 256", ""),
        ("aes", r"\.balign 256", ".balign 128"),
        ("speck-32-64", r"hi8\(\w+\)", "0"),
        ("speck-32-64", r"hh8\(\w+\)", "0"),
        ("speck-32-64", r"lo8\(\w+ \+ 44\)", "44"),
    ],
)
def test_code_that_takes_a_tables_address_for_granted_is_refuted(
    tmp_path, cipher, pattern, replacement
):
    result = verdict_on(edited(built(tmp_path, cipher, scenario=2), pattern, replacement))
    assert (result["verdict"], result["check"]) == ("refuted", "link")
    assert result["input"]


def test_near_reach_still_covers_every_address_below_64_kib(tmp_path):
    file = built(tmp_path, "speck-32-64", scenario=2, reach="near", mcu="atmega328p")
    assert "when a link puts" in verdict_on(edited(file, r"hi8\(\w+\)", "0"))["reason"]


@pytest.mark.parametrize(
    ("pattern", "replacement", "reason"),
    [
        (ENTRY, '\\g<0>nop\n.section .text.rest, "ax"\n', "runs out of its section"),
        (
            ENTRY,
            "\\g<0>rcall hook\n.pushsection .text\n.weak hook\nhook: ret\n.popsection\n",
            "hook",
        ),
    ],
)
def test_code_that_the_link_decides_is_not_proved(tmp_path, pattern, replacement, reason):
    file = edited(built(tmp_path, "speck-32-64"), pattern, replacement)
    result = verdict_on(edited(file, r"\.size .*", "", count=0))
    assert reason in result["reason"] or result["check"] == "link"


def test_a_section_may_have_any_name(tmp_path):
    file = edited(built(tmp_path, "speck-32-64"), r"\.section \.text\.\w+", ".section .crypto", 0)
    assert verdict_on(file, status=0)["verdict"] == "proved"
    assert verdict_on(edited(file, ENTRY, r"\g<0>inc r2\n"))["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ('.pushsection .init8, "ax"\ninc r1\n.popsection', "start-up code"),
        ('.pushsection .init9, "ax"\ninc r1\n.popsection', "start-up code"),
        ('.pushsection .ctors, "a"\n.word gs(p_decrypt)\n.popsection', "start-up code"),
        ("in r0, 0x3f\nsei\nnop\nout 0x3f, r0", "enables interrupts"),
    ],
)
def test_start_up_code_and_interrupts_count_against_the_convention(tmp_path, code, problem):
    result = verdict_on(edited(built(tmp_path, "speck-32-64"), ENTRY, f"\\g<0>{code}\n"))
    assert (result["check"], problem in result["reason"]) == ("calling-convention", True)


@pytest.mark.parametrize(
    ("condition", "code", "verdict"),
    [
        ("#ifdef __OPTIMIZE__", "com r22", "refuted"),
        ("#ifndef __GNUC__", "com r22", "refuted"),
        ("#if defined(DEBUG) && defined(TRACE)", "com r22", "refuted"),
        ("#ifdef DEBUG", "nop", "unknown"),
        ("#if F_CPU == 8000000", "com r22", "refuted"),
        ("#if __GNUC__ > 9", "com r22", "unknown"),
        ("#ifdef DEBUG", "#error Not for debugging.", "proved"),
        ("#undef DEBUG\n#ifdef DEBUG", "com r22", "proved"),
        ("#include <avr/io.h>\n#if RAMEND < 256", "com r22", "proved"),
        ("#if 0", "com r22", "proved"),
    ],
)
def test_macros_from_outside(tmp_path, condition, code, verdict):
    file = edited(built(tmp_path, "speck-32-64"), ENTRY, f"\\g<0>{condition}\n{code}\n#endif\n")
    assert verdict_on(file, status=int(verdict != "proved"))["verdict"] == verdict


def test_the_suffix_says_whether_a_file_is_preprocessed(tmp_path):
    file = edited(built(tmp_path, "speck-32-64"), ENTRY, "\\g<0>#if 0\ncom r22\n#endif\n")
    assert verdict_on(file.rename(tmp_path / "p.s"))["verdict"] == "refuted"
    other = (tmp_path / "p.s").rename(tmp_path / "p.asm")
    assert "Name a .S file" in lwcgen("verify", other, status=2).stderr


@pytest.mark.parametrize(
    ("pattern", "replacement", "check"),
    [
        ("BYTES 44", "BYTES (40)", "memory"),
        ("BYTES 44", "BYTES 40u", "memory"),
        ("#define P_ROUND.*", f"#ifdef NDEBUG\n{TOO_FEW}\n#else\n\\g<0>\n#endif", "memory"),
        ("BLOCK_BYTES 4", "BLOCK_BYTES (1 + 1)", "header"),
        (r"(uint8_t \*round_keys), (const uint8_t \*key)", r"\2, \1", "header"),
        (r"\*data, size_t blocks, uint8_t \*iv", "*iv, size_t blocks, uint8_t *data", "header"),
        ("size_t blocks", "uint8_t blocks", "header"),
        ("^void p_cbc_encrypt", "__attribute__((const)) \\g<0>", "header"),
        (r"(p_cbc_encrypt.*);", r'\1 __asm__("p_cbc_decrypt");', "header"),
        ('^extern "C" {', "\\g<0>\n#undef P_KEY_BYTES\n#define P_KEY_BYTES 4", "header"),
    ],
)  # fmt: skip
def test_a_header_that_misleads_is_refuted(tmp_path, pattern, replacement, check):
    file = built(tmp_path, "speck-32-64", mode="cbc")
    edited(file.with_suffix(".h"), pattern, replacement)
    result = verdict_on(file)
    assert (result["verdict"], result["check"]) == ("refuted", check)


def test_a_header_is_read_as_a_compiler_reads_it(tmp_path):
    file = built(tmp_path, "speck-32-64", mode="cbc")
    edited(file.with_suffix(".h"), "BYTES 44", "BYTES /* 40 */ (22 * sizeof(uint16_t) + 2)")
    assert verdict_on(file, status=0)["round_key_bytes"] == 46
    edited(file.with_suffix(".h"), "^void", "void void")
    assert "header does not compile" in lwcgen("verify", file, status=2).stderr


def test_code_that_is_right_for_one_baked_key_is_proved_for_that_key_alone(tmp_path):
    file = built(tmp_path, "speck-32-64", scenario=2, reach="near")
    assert verdict_on(file, status=0)["every_key"]
    # The test key's first round key starts with 0.
    first = (
        "ldi r30, lo8(p_ctr_crypt_table)\nldi r31, hi8(p_ctr_crypt_table)\nlpm r0, Z\nor r1, r0\n"
    )
    result = verdict_on(edited(file, "^p_ctr_crypt:\n", f"\\g<0>{first}"), status=0)
    assert (result["every_key"], "under the baked-in key" in result["summary"]) == (False, True)
