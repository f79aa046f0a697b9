"""The kinds of fault that `mutants.py` puts in a file. Each says where it would show."""

import re
from collections.abc import Callable
from random import Random
from typing import NamedTuple


class Files(NamedTuple):
    assembly: str
    header: str
    suffix: str = ".S"
    flags: tuple[str, ...] = ()
    """With which a firmware may compile them."""
    lengths: tuple[int, ...] = ()
    """In the unit of the argument: worth trying beside the usual ones."""
    misleads: bool = False
    """The header was changed so that a firmware which follows it goes wrong."""


Mutation = Callable[[Files, Random], Files | None]
"""None if the file has nothing of that kind."""

_INSTRUCTION = r"^    [a-zR]\w* .*$"
_ENTRY = r"^p_\w*crypt:$"
_ALIKE = (
    "add adc sub sbc eor and or mov",
    "lsl lsr rol ror swap com inc dec",
    "subi sbci andi ldi",
)
_MACROS = ("__OPTIMIZE__", "__OPTIMIZE_SIZE__", "NDEBUG", "DEBUG", "ARDUINO", "__clang__", "F_CPU")


def _changed(text: str, pattern: str, new: Callable[[re.Match[str]], str], random: Random) -> str:
    """At one of the places that match, if there is any."""
    found = list(re.finditer(pattern, text, re.MULTILINE))
    at = random.choice(found) if found else None
    return text[: at.start()] + new(at) + text[at.end() :] if at else text


def _spoiler(random: Random) -> str:
    return f"{random.choice(('com', 'inc', 'swap'))} r{random.choice((1, 2, 17, 24, 25, 28))}"


def instruction(files: Files, random: Random) -> Files:
    def new(found: re.Match[str]) -> str:
        line, name = found[0], found[0].split()[0]
        alike = next((names.split() for names in _ALIKE if name in names.split()), [name])
        return random.choice(
            (
                "    nop",
                random.choice(re.findall(_INSTRUCTION, files.assembly, re.MULTILINE)),
                line.replace(name, random.choice(alike), 1),
                _changed(
                    line, r"\br(\d+)", lambda r: f"r{int(r[1]) ^ 1 << random.randrange(4)}", random
                ),
                _changed(line, r"(?<=[ +])(0x\w+|\d+)$", lambda n: str(int(n[1], 0) ^ 1), random),
            )
        )

    return files._replace(assembly=_changed(files.assembly, _INSTRUCTION, new, random))


def length_arithmetic(files: Files, random: Random) -> Files | None:
    """The length argument is r22 and r23. Each fault spares the lengths that tests usually try."""
    if "size_t" not in files.header:
        return None
    n = random.choice((random.randrange(19, 255), random.randrange(258, 400)))
    if_equal = f"cpi r22, {n % 256}\nldi r30, {n // 256}\ncpc r23, r30\n"
    code, lengths = random.choice(
        (
            ("andi r23, 1", (512, 600)),
            (f"{if_equal}in r30, 0x3f\nlsr r30\nandi r30, 1\nsub r22, r30\nsbc r23, r1", (n,)),
            (f"{if_equal}brne 9f\ninc r22\n9:", (n,)),
            (f"{if_equal}brne 9f\nret\n9:", (n,)),
            (f"cpi r22, {n % 256 | 32}\nbrne 9f\nclr r22\n9:", (n % 256 | 32,)),
            ("sbrs r23, 0\nrjmp 9f\nandi r22, 0x7f\n9:", (400,)),
        )
    )
    # Where a loop still has its count in those registers, the fault may go there too.
    in_loop = r"^\.L\w+_block:$(?=(?:\n.*){0,200}\n    sbci  r23, 0)"
    place = random.choice((_ENTRY, in_loop)) if "r30" not in code and "ret" not in code else _ENTRY
    assembly = _changed(files.assembly, place, lambda at: f"{at[0]}\n{code}", random)
    return files._replace(assembly=assembly, lengths=lengths)


def relocation(files: Files, random: Random) -> Files:
    def new(found: re.Match[str]) -> str:
        part, table, offset = found[1], found[2], int(found[3] or 0)
        alone = offset >> 8 * ("lo", "hi", "hh").index(part) & 255
        other = random.choice((-256, 256, -1, 1))
        return random.choice(
            (
                str(alone),
                str(alone),
                f"{part}8({table}) + {alone}",
                f"{part}8({table} + {offset + other})",
            )
        )

    pattern = r"\b(lo|hi|hh)8\((\w+)(?: \+ (\d+))?\)"
    return files._replace(assembly=_changed(files.assembly, pattern, new, random))


def alignment(files: Files, random: Random) -> Files:
    def new(_: re.Match[str]) -> str:
        return random.choice(("", f".balign {1 << random.randrange(8)}", ".balign 256\n.byte 0"))

    return files._replace(assembly=_changed(files.assembly, r"\.balign \d+", new, random))


def directive(files: Files, random: Random) -> Files:
    section = f'.section .text.part{random.randrange(9)}, "ax", @progbits'
    start_up = f'.pushsection .init{random.randrange(10)}, "ax"\n{_spoiler(random)}\n.popsection'
    code, place = random.choice(
        (
            (section, _INSTRUCTION),
            (start_up, _INSTRUCTION),
            (f".word {random.getrandbits(14) | 0x400}", _INSTRUCTION),
            (f".if 1\n{_spoiler(random)}\n.endif", _ENTRY),
            (f".rept {random.randrange(1, 4)}\ninc r24\n.endr", _ENTRY),
            ("in r0, 0x3f\nsei\nout 0x3f, r0", _ENTRY),
            (f"#if 0\n{_spoiler(random)}\n#endif", _ENTRY),
        )
    )
    assembly = _changed(files.assembly, place, lambda at: f"{at[0]}\n{code}", random)
    if code == section:
        assembly = re.sub(r"\.size .*", "", assembly)
    return files._replace(assembly=assembly, suffix=".s" if code[0] == "#" else ".S")


def macro(files: Files, random: Random) -> Files:
    one, other = random.sample(_MACROS, 2)
    condition, flags = random.choice(
        (
            (f"#ifdef {one}", (f"-D{one}",)),
            (f"#ifdef {one}", (f"-D{one}",)),
            (f"#if defined({one}) && defined({other})", (f"-D{one}", f"-D{other}")),
            (f"#if defined({one}) && !defined({other})", (f"-D{one}",)),
            (f"#if {one}", (f"-D{one}",)),
            (f"#if {one} == 16000000", (f"-D{one}=16000000",)),
            ("#ifndef __GNUC__", ("-U__GNUC__",)),
        )
    )
    code = f"{condition}\n{_spoiler(random)}\n#endif"
    assembly = _changed(files.assembly, _ENTRY, lambda at: f"{at[0]}\n{code}", random)
    return files._replace(assembly=assembly, flags=flags)


def header(files: Files, random: Random) -> Files:
    def smaller(found: re.Match[str]) -> str:
        size = int(found[2]) - random.randrange(1, min(int(found[2]), 9))
        spelled = random.choice(("{}", "({})", "{}u", "{:#x}", "(1 + {} - 1)")).format(size)
        if random.random() < 0.2:
            return f"#ifdef NDEBUG\n{found[1]} {spelled}\n#else\n{found[0]}\n#endif"
        return f"{found[1]} {spelled}"

    pattern, new = random.choice(
        (
            (r"^(#define P_\w+_BYTES) (\d+)$", smaller),
            (r"(?<=\()([^,()\n]+), ([^,()\n]+)(?=.*\);$)", lambda found: f"{found[2]}, {found[1]}"),
            (r"size_t (?=\w+[,)])", lambda _: "uint8_t "),
            (r"^void p_", lambda found: f"__attribute__((const)) {found[0]}"),
        )
    )
    return files._replace(header=_changed(files.header, pattern, new, random), misleads=True)


KINDS: dict[str, Mutation] = {
    kind.__name__.replace("_", " "): kind
    for kind in (instruction, length_arithmetic, relocation, alignment, directive, macro, header)
}
