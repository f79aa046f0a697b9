"""Decides from its content what form a text has, and finds the tables in it."""

import re
from dataclasses import replace
from functools import partial

from lwcgen.sbox_search.known import canonical_name, known_sbox
from lwcgen.sbox_search.reading import markup
from lwcgen.sbox_search.reading.arrays import find_arrays
from lwcgen.sbox_search.reading.cases import find_cases
from lwcgen.sbox_search.reading.constants import find_assembler_data, find_constants
from lwcgen.sbox_search.reading.entries import make_sbox
from lwcgen.sbox_search.reading.layouts import find_plain_tables
from lwcgen.sbox_search.reading.lines import content_lines
from lwcgen.sbox_search.reading.model import Found, Hints, Reading
from lwcgen.sbox_search.reading.records import find_csv_records, find_json_records
from lwcgen.sbox_search.reading.tokens import tokenise

SBOX_NAME = re.compile(r"(?i)s[-_ ]?box|^s\d*$|^sub|^lut")

_SURELY_CODE = re.compile(r"#include|\bendmodule\b|^\s*def \w+\(|\)\s*\{", re.MULTILINE)


def find_tables(text: str) -> list[Found]:
    return (
        find_json_records(text, _find_in_field)
        or find_csv_records(text, _find_in_field)
        or _find_in_field(text)
    )


def known_table(name: str, line: int = 1) -> Found:
    return Found(canonical_name(name) or name, line, partial(_read_known, name))


def _read_known(name: str, hints: Hints) -> Reading:
    sbox = known_sbox(name)
    return Reading(make_sbox(sbox.table, hints, sbox.outputs))


def _find_in_field(text: str) -> list[Found]:
    if markup.is_html(text):
        return find_plain_tables(markup.strip_html(text))
    if markup.is_latex(text):
        text = markup.strip_latex(text)
    lines = [(number, line.strip("\"',;")) for number, line in content_lines(text)]
    if lines and all(len(line) < 40 and canonical_name(line) for _, line in lines):
        return [known_table(line, number) for number, line in lines]
    if found := find_assembler_data(text) or _find_in_code(text):
        return found
    return [] if _SURELY_CODE.search(text) else find_plain_tables(text)


def _find_in_code(text: str) -> list[Found]:
    code = tokenise(text)
    arrays, taken = find_arrays(code)
    # Arrows between numbers are a truth table, unless a keyword makes them a program.
    is_program = re.search(r"(?i)\b(?:case|match|when|if|is|function)\b|[\])] <?=.*;|\?", code.text)
    tables = arrays + (find_cases(code, taken) if is_program else [])
    # Beside a table, a long constant is a key or a test vector, unless its name says otherwise.
    constants = find_constants(code, taken)
    tables += [found for found in constants if not tables or SBOX_NAME.search(found.name)]
    return sorted(tables, key=lambda found: found.line)


def find_listed_tables(text: str) -> list[Found]:
    """As `find_tables`, but a list may also have known names on lines of their own."""
    lines = text.split("\n")
    known = {
        number: line.strip("\"',;")
        for number, line in content_lines(text)
        if len(line) < 40 and canonical_name(line.strip("\"',;"))
    }
    if not known or re.search(r"[{}]|\\begin", text):
        return find_tables(text)
    rest = ["" if number in known else line for number, line in enumerate(lines, 1)]
    found = [known_table(name, number) for number, name in known.items()]
    # A header such as "name" above the list is no name for the table that follows it.
    found += [
        table if table.name in lines[table.line - 1] else replace(table, name="")
        for table in find_tables("\n".join(rest))
    ]
    return sorted(found, key=lambda table: table.line)
