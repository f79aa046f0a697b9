"""Reads a matrix over GF(2): by name, or from text with a row of 0s and 1s for each output."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from lwcgen.errors import InputError, unknown_choice
from lwcgen.ir.circuit import MAX_WIRES
from lwcgen.ir.field import matrix_map
from lwcgen.ir.linear import Linear
from lwcgen.sbox_search.reading.source import is_existing_path, source_text
from lwcgen.support.arguments import integer
from lwcgen.support.wording import counted

MatrixLike = Linear | str | PathLike[str] | Iterable[Iterable[int]]

_CIRCULANTS = {
    "aes-mixcolumns": (2, 3, 1, 1),
    "aes-mixcolumns-inverse": (14, 11, 13, 9),
}
_HADAMARDS = {"clefia-m0": (1, 2, 4, 6), "clefia-m1": (1, 8, 2, 10)}
KNOWN = {
    **{
        name: matrix_map([row[-n:] + row[:-n] for n in range(4)], 0x11B)
        for name, row in _CIRCULANTS.items()
    },
    **{
        name: matrix_map([[row[i ^ j] for j in range(4)] for i in range(4)], 0x11D)
        for name, row in _HADAMARDS.items()
    },
}
# A spreadsheet's error, such as #REF!, is no comment.
_COMMENT = re.compile(r"(#(?![A-Z]{3}|N/A)|//|%).*")
_BITS = re.compile(r"[01Ol]+")
_DECIMALS = re.compile(r"(?<=\b[01])\.0+(e\+?0+)?\b", re.IGNORECASE)
_NAME = re.compile(r"^\s*\w+\s*=\s*[\w.]*\(?(GF\(2\)\s*,)?")
_SEPARATORS = re.compile(r"""[\s,;|&\\\[\](){}"'`]+""")
_ROW_END = re.compile(r"\n|[\]})]\s*,?\s*(?=[\[{(])")


def as_matrix(given: MatrixLike) -> Linear:
    if isinstance(given, Linear):
        _require_size(given.outputs, given.inputs)
        return given
    if (
        isinstance(given, str)
        and not is_existing_path(given)
        and given != "-"
        and "\n" not in given
    ):
        if (name := re.sub(r"[_ ]", "-", given.lower())) not in KNOWN:
            raise unknown_choice("matrix or file", given, KNOWN)
        return KNOWN[name]
    if isinstance(given, str | PathLike):
        is_path = not isinstance(given, str) or is_existing_path(given)
        return read_matrix(source_text(Path(given) if is_path else str(given)))
    return from_rows(["".join(map(_digit, row)) for row in given])


def name_of(matrix: Linear) -> str | None:
    return next((name for name, known in KNOWN.items() if known == matrix), None)


def read_matrix(text: str) -> Linear:
    """A title may come first, and the numbers of rows and columns, as in NIST's files."""
    lines = (
        _NAME.sub("", _COMMENT.sub("", line)) for line in _ROW_END.split(_DECIMALS.sub("", text))
    )
    cells = [own for line in lines if (own := _SEPARATORS.sub(" ", line).split())]
    if cells and _is_title(cells[0]):
        del cells[0]
    for skipped in (2, 1):
        if cells[: skipped - 1] in ([], [["1"]]) and _is_size(cells[skipped - 1 :]):
            del cells[:skipped]
            break
    return from_rows(["".join(row) for row in cells])


def from_rows(rows: list[str]) -> Linear:
    if not any(rows):
        raise InputError("the matrix is empty. Give a row of 0s and 1s for each output.")
    for number, row in enumerate(rows, 1):
        if stray := re.search(r"[^01]", row):
            raise InputError(
                f"row {number} of the matrix has {stray[0]!r}. Give only 0s and 1s, with input 0 "
                "first."
            )
    usual = max(map(len, rows), key=[len(row) for row in rows[: 2 * MAX_WIRES]].count)
    for number, row in enumerate(rows, 1):
        if len(row) != usual:
            raise InputError(
                f"row {number} of the matrix has {counted(len(row), 'entry', 'entries')}, and "
                f"others have {usual}. Give each row an entry for each input."
            )
    _require_size(len(rows), usual)
    return Linear(Linear(tuple(int(row[::-1], 2) for row in rows), usual).rows, len(rows))


def to_rows(matrix: Linear) -> list[str]:
    return [f"{row:0{matrix.inputs}b}"[::-1] for row in matrix.rows]


def _is_title(cells: list[str]) -> bool:
    """A row with a faulty entry is still mostly bits."""
    bits = sum(len(cell) for cell in cells if _BITS.fullmatch(cell))
    words = sum(bool(re.search(r"[^\W\d_]", cell)) for cell in cells if not _BITS.fullmatch(cell))
    return words > bits and not any(
        re.fullmatch(r"[01]+\D?[01]*|\D[01]{3,}", cell) for cell in cells[:1]
    )


def _is_size(cells: list[list[str]]) -> bool:
    """Whether the first line counts the others' rows and columns, and is no row itself."""
    if len(cells) < 2:
        return False
    size, width = cells[0], len("".join(cells[1]))
    may_be_a_row = _BITS.fullmatch(joined := "".join(size)) and len(joined) == width
    return size == [str(len(cells) - 1), str(width)] and not may_be_a_row


def _digit(entry: int) -> str:
    value = int(entry) if isinstance(entry, bool) else integer(entry, "an entry")
    return str(value) if value in (0, 1) else "2"


def _require_size(rows: int, columns: int) -> None:
    if not (1 <= rows <= MAX_WIRES and 1 <= columns <= MAX_WIRES):
        raise InputError(
            f"the matrix is {rows} by {columns}; the limit is {MAX_WIRES} by {MAX_WIRES}. Split it."
        )
