"""Seeded properties of the reader."""

import re
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from lwcgen.errors import InputError
from lwcgen.sbox_search.reading import read_many, read_sbox

SAMPLES = sorted(Path(__file__).with_name("samples").glob("*/*"))
PIECES = [
    *"[](){},;:=|&#%'\"\\\n\t -_.$<>*/?\u00a7\u00b2\u0663",
    *("0x", "4'h", "->", "=>", "/*", "//", "--", "\\\\", "case ", "default: ", "<tr><td>", ".db "),
    *("x", "S(x)", "table", "present\n", "\n#if\n", "[16]", "[3:0]", "9" * 5000, "16", "0", "F"),
]


def random_table(random, permutation):
    inputs = random.randint(3, 8)
    if permutation:
        return random.sample(range(1 << inputs), 1 << inputs)
    outputs = random.randint(1, 8)
    return [random.getrandbits(outputs) for _ in range(1 << inputs)]


def wrapped(random, words, between):
    width = random.choice([4, 8, 16, 256])
    rows = (between.join(words[at : at + width]) for at in range(0, len(words), width))
    return (between.rstrip() + "\n").join(rows)


def as_source(random, table):
    numeral = random.choice(["{}", "0x{:x}", "0X{:02X}", "0b{:b}", "{}u", "(uint8_t){}"])
    body = wrapped(random, [numeral.format(y) for y in table], ", ")
    return random.choice(
        [f"/* 1, 2 */ int s[{len(table)}] = {{{body}}};", f"s = [\n{body}\n]", f"s = ({body},)"]
    )


def as_pairs(random, table):
    line = random.choice(["0x{:x},0x{:x}", "{:08b} -> {:08b}", "S(0x{:X}) = 0x{:X}"])
    lines = [line.format(x, y) for x, y in enumerate(table)]
    random.shuffle(lines)
    return "\n".join(lines)


def as_case(random, table):
    bits = len(table).bit_length() - 1
    arms = [f"{bits}'d{x}: y = 'h{y:x};" for x, y in enumerate(table)]
    random.shuffle(arms)
    return "\n".join(["always @* case (x)", *arms, "endcase"])


def as_bare(random, table):
    numeral = random.choice(["{}", "{:x}", "{:02X}"])
    return wrapped(random, [numeral.format(y) for y in table], random.choice([" ", ",", ";", "\t"]))


@pytest.mark.parametrize("write", [as_source, as_pairs, as_case])
def test_any_table_reads_back_from_a_form_that_states_its_base(write):
    for seed in range(60):
        random = Random(seed)
        table = random_table(random, permutation=seed % 2)
        assert list(read_sbox(write(random, table)).sbox.table) == table, seed


def test_permutation_reads_back_from_bare_values():
    for seed in range(150):
        random = Random(seed)
        table = random_table(random, permutation=True)
        assert list(read_sbox(as_bare(random, table)).sbox.table) == table, seed


def test_other_bare_values_read_back_or_are_refused_for_their_base():
    for seed in range(150):
        random = Random(seed)
        table = random_table(random, permutation=False)
        try:
            assert list(read_sbox(as_bare(random, table)).sbox.table) == table, seed
        except InputError as error:
            assert "--base" in str(error), seed


@pytest.mark.parametrize("write", [as_source, as_pairs, as_case, as_bare])
def test_table_with_an_entry_lost_is_refused(write):
    for seed in range(30):
        random = Random(seed)
        table = random_table(random, permutation=True)
        with pytest.raises(InputError):
            read_sbox(write(random, [*table, 0][: len(table) + random.choice([-1, 1])]))


def mutate(random, text):
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(text) + 1)
        end = start + random.choice([0, 1, 1, 3, 40])
        text = text[:start] + random.choice(["", text[start:end] * 2, *PIECES]) + text[end:]
    return text


@pytest.mark.parametrize("read", [read_sbox, read_many])
def test_damaged_text_gives_a_table_or_one_clean_message(read):
    texts = [path.read_bytes().decode(errors="ignore").replace("\0", "") for path in SAMPLES]
    for seed in range(1000):
        random = Random(seed)
        try:
            read(mutate(random, random.choice(texts)) + "\n")
        except InputError as error:
            assert re.fullmatch(r"[^\n]{10,600}", str(error)), seed


def test_random_bytes_never_crash_the_reader(tmp_path):
    path, refused = tmp_path / "noise", 300
    for seed in range(300):
        random = Random(seed)
        path.write_bytes(random.choice([b"", b"\xff\xfe"]) + random.randbytes(random.randrange(60)))
        with suppress(InputError):
            read_sbox(path)
            refused -= 1
    assert refused > 290
