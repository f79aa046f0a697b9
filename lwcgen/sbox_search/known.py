"""Well-known S-boxes by name, and the costs that others have published for them.

The tables are their designers', as the specifications or SageMath's `sage.crypto.sboxes` give them.
"""

import re
from dataclasses import dataclass
from functools import cache

from lwcgen.errors import unknown_choice
from lwcgen.ir.sbox import SBox

_ONE_DIGIT_ENTRIES = {
    "prince": "BF32AC916780E5D4",
    "present": "C56B90AD3EF84712",
    "rectangle": "65CA1E79B03D8F42",
    "gift": "1A4C6F392DB7508E",
    "piccolo": "E4B238091A7F6C5D",
    "noekeon": "7A2C48F0591E3DB6",
    "roadrunner": "086D5F7C4E2391BA",
    "serpent-0": "38F1A65BED42709C",
    "serpent-1": "FC27905A1BE86D34",
    "serpent-2": "86793CAFD1E40B52",
    "serpent-3": "0FB8C963D124A75E",
    "serpent-4": "1F83C0B6254A9E7D",
    "serpent-5": "F52B4A9C03E8D671",
    "serpent-6": "72C5846BE91FD3A0",
    "serpent-7": "1DF0E82B74CA9356",
    "skinny-4": "C6901A2B385D4E7F",
    "midori-0": "CAD3EBF789150246",
    "midori-1": "1053E2F7DA9BC846",
    "twine": "C0FA2B9583D71E64",
    "klein": "74A91FB0C3268ED5",
    "pride": "048F15E927ACBD63",
    "knot": "40A7BE1D9F6852C3",
    "elephant": "EDB0214F7A859C36",
    "spook": "081F2A794D56E3BC",
    "saturnin-0": "06E1F47D98C52A3B",
    "saturnin-1": "09D2F1B764538CAE",
    "pyjamask-4": "2D397BA6E0F4851C",
    "qarma-0": "0E2A9F8B6437DC15",
    "qarma-1": "ADE6F735980CB124",
    "qarma-2": "B68FC09E3745D21A",
    "sea": "05674312",
    "printcipher": "01367452",
    "pyjamask-3": "13652470",
}

_TWO_DIGIT_ENTRIES = {
    "ascon": "040b1f141a1509021b0508121d03061c1e13070e000d1118100c0119160a0f17",
    "keccak-chi": "0009120b050c160f0a0318010d041e0714150617111002131a1b08191d1c0e1f",
    "aes": (
        "637c777bf26b6fc53001672bfed7ab76ca82c97dfa5947f0add4a2af9ca472c0"
        "b7fd9326363ff7cc34a5e5f171d8311504c723c31896059a071280e2eb27b275"
        "09832c1a1b6e5aa0523bd6b329e32f8453d100ed20fcb15b6acbbe394a4c58cf"
        "d0efaafb434d338545f9027f503c9fa851a3408f929d38f5bcb6da2110fff3d2"
        "cd0c13ec5f974417c4a77e3d645d197360814fdc222a908846eeb814de5e0bdb"
        "e0323a0a4906245cc2d3ac629195e479e7c8376d8dd54ea96c56f4ea657aae08"
        "ba78252e1ca6b4c6e8dd741f4bbd8b8a703eb5664803f60e613557b986c11d9e"
        "e1f8981169d98e949b1e87e9ce5528df8ca1890dbfe6426841992d0fb054bb16"
    ),
    "clefia-s0": (
        "5749d1c62f3374fb956d82ea0eb0a81c28d04b925cee85b1c40a763d63f917af"
        "bfa11965f77a322006cee4839d5b4cd8425d2ee8d49b0f133c8967c071aab6f5"
        "a4befd8c120097da78e1cf6b394355263098ccddeb54b38f4e16fa22a5770961"
        "d62a533745c16caeef7008998b1df2b4e9c79f4a3125fe7cd3a2bd561488600b"
        "cde234509edc11052bb7a948ff668a73037586f16aa740c2b92cdb1f58943eed"
        "fc1ba004b88de6596293357eca21df4715f3ba7fa669c84d873b9c01e0de2452"
        "7b0c681e80b25ae7add523f4463f91c96e8472bb0d18d996f05f41ac27c5e33a"
        "816f07a379f62d381a445eb5d2eccb909a36e529c34fab6451f810d7bc027d8e"
    ),
    "clefia-s1": (
        "6cdac3e94e9d0a3db836b43813340cd9bf74948fb79ce5dc9e07494f982cb093"
        "12ebcdb392e74160e321273be619d20e9111c73f2a8ea1bc2bc8c50f5bf3878b"
        "fbf5de20c6a784ced86551c9a4ef4353255d9b31e83e0dd780ff698aba0b735c"
        "6e541562f6353052a316d32832faaa5ecfeaed783358097b63c0c1461edfa999"
        "5504c486397782ec4018909759dd831f9a370624647ca556480885d06126ca6f"
        "7e6ab671a07005d1458c231cf0ee89ad7a4bc22fdb5a4d7667172df4cbb14aa8"
        "b522473ad5104c72cc00f9e0fde2feaef85fabf11b4281d6be4429a657b9aff2"
        "d47566bb689f5002013c7f8d1a88bdacf7e47996a2fc6db26b03e12e7d14951d"
    ),
}

# The four rows as the standard prints them: the outer two input bits choose the row.
_DES_ROWS = {
    "des-s1": "E4D12FB83A6C5907 0F74E2D1A6CB9538 41E8D62BFC973A50 FC8249175B3EA06D",
    "des-s2": "F18E6B34972DC05A 3D47F28EC01A69B5 0E7BA4D158C6932F D8A13F42B67C05E9",
    "des-s3": "A09E63F51DC7B428 D709346A285ECBF1 D6498F30B12C5AE7 1AD069874FE3B52C",
    "des-s4": "7DE3069A1285BC4F D8B56F03472C1AE9 A690CB7DF13E5284 3F06A1D8945BC72E",
    "des-s5": "2C417AB6853FD0E9 EB2C47D150FA3986 421BAD78F9C5630E B8C71E2D6F09A453",
    "des-s6": "C1AF92680D34E75B AF427C9561DE0B38 9EF528C3704A1DB6 432C95FABE17608D",
    "des-s7": "4B2EF08D3C975A61 D0B7491AE35C2F86 14BDC37EAF680592 6BD814A7950FE23C",
    "des-s8": "D2846FB1A93E50C7 1FD8A374C56B0E92 7B419CE206ADF358 21E74A8DFC90356B",
}

_ALIASES = {
    "led": "present",
    "photon": "present",
    "skinny": "skinny-4",
    "skinny-64": "skinny-4",
    "mantis": "midori-0",
    "craft": "midori-0",
    "warp": "midori-0",
    "midori-sb0": "midori-0",
    "midori-sb1": "midori-1",
    "prost": "pride",
    "keccak": "keccak-chi",
    "chi": "keccak-chi",
    "rijndael": "aes",
    **{f"serpent-s{number}": f"serpent-{number}" for number in range(8)},
}


@dataclass(frozen=True)
class PublishedFigure:
    """A cost from the literature. `second_hand` marks one that we saw only as others quote it."""

    cost: str
    value: int
    credit: str
    proved: bool = False
    second_hand: bool = False


def _bao(gates: int, pair: int) -> tuple[PublishedFigure, ...]:
    return (
        PublishedFigure("gates", gates, "Bao et al."),
        PublishedFigure("avr-pair", pair, "Bao et al."),
    )


def _quoted(gates: int, credit: str, proved: bool = False) -> tuple[PublishedFigure, ...]:
    return (PublishedFigure("gates", gates, credit, proved, second_hand=True),)


_PUBLISHED = {
    "prince": _quoted(16, "Sovyn et al.") + _bao(17, 38),
    "prince-inverse": _bao(16, 38),
    "present": (
        PublishedFigure("gates", 14, "Courtois et al."),
        PublishedFigure("avr-pair", 32, "Bao et al."),
    ),
    "present-inverse": _bao(15, 34),
    "rectangle": _bao(12, 26),
    "rectangle-inverse": _bao(12, 27),
    "gift": _quoted(11, "Sovyn et al."),
    "piccolo": _quoted(10, "Stoffelen", proved=True),
    "noekeon": _quoted(12, "Sovyn et al."),
    "serpent-3": _quoted(15, "Sovyn et al."),
    "serpent-7": _quoted(16, "Sovyn et al."),
    "ascon": _quoted(16, "Zhang and Huang"),
    "keccak-chi": _quoted(13, "Stoffelen"),
    "aes": (
        PublishedFigure("gates", 110, "NIST's list, with XNOR"),
        PublishedFigure("and", 29, "NIST's list"),
    ),
    "aes-inverse": (
        PublishedFigure("gates", 112, "NIST's list, with XNOR"),
        PublishedFigure("and", 29, "NIST's list"),
    ),
    **{
        f"des-s{number}": (PublishedFigure("gates", gates, "Rusakov, with ANDN"),)
        for number, gates in enumerate((49, 44, 46, 33, 48, 46, 46, 41), 1)
    },
}


def des_order(rows: list[list[int]]) -> list[int]:
    """The table of a four-row grid whose row is chosen by the highest and lowest input bits."""
    columns = len(rows[0])
    return [rows[x // (2 * columns) * 2 + x % 2][x // 2 % columns] for x in range(4 * columns)]


@cache
def _tables() -> dict[str, SBox]:
    def digits(text: str) -> list[int]:
        return [int(digit, 16) for digit in text]

    tables = {name: SBox(digits(text)) for name, text in _ONE_DIGIT_ENTRIES.items()}
    tables |= {name: SBox(bytes.fromhex(text)) for name, text in _TWO_DIGIT_ENTRIES.items()}
    for name, rows in _DES_ROWS.items():
        tables[name] = SBox(des_order([digits(row) for row in rows.split()]))
    return tables


def _letters_and_digits(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.strip().lower())


@cache
def _spellings() -> dict[str, str]:
    names = {**{name: name for name in _tables()}, **_ALIASES}
    return {_letters_and_digits(spelling): name for spelling, name in names.items()}


def known_names() -> tuple[str, ...]:
    """The main name of each table. `NAME-inverse` names the inverse of any permutation."""
    return tuple(_tables())


def canonical_name(name: str) -> str | None:
    """The main spelling of `name` (`LED_inv` gives `present-inverse`), or None if unknown."""
    spellings = _spellings()
    plain = _letters_and_digits(name)
    if plain in spellings:
        return spellings[plain]
    forward = re.sub(r"inv(erse)?$", "", plain)
    return f"{spellings[forward]}-inverse" if forward in spellings else None


def known_sbox(name: str) -> SBox:
    """The S-box called `name`, in any case and with `-`, `_` or nothing between its words."""
    main = canonical_name(name)
    if main is None:
        raise unknown_choice("S-box", name, known_names())
    sbox = _tables()[main.removesuffix("-inverse")]
    return sbox.inverse() if main.endswith("-inverse") else sbox


def name_of(sbox: SBox) -> str | None:
    """The name under which this table, or its inverse, is known."""
    for name, known in _tables().items():
        if known == sbox:
            return name
    for name, known in _tables().items():
        if known.is_permutation and known.inputs == sbox.inputs and known.inverse() == sbox:
            return f"{name}-inverse"
    return None


def published_figures(name: str) -> tuple[PublishedFigure, ...]:
    """What the literature reports for the S-box called `name`; the best of each cost first."""
    return _PUBLISHED.get(canonical_name(name) or name, ())
