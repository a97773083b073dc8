"""CSV and TSV as a list of objects, named by the first row."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

from relay.documents.fields import FieldName, UnreadableError, typed

# Of two that fit equally well, the first is the less likely to be part of a name.
_DELIMITERS = "\t;,"
_STATED_DELIMITER = re.compile(r"sep=(.)\r?\n")
_THOUSANDS = re.compile(r"-?[0-9]{1,3}(?:\.[0-9]{3})?")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 20, 100_000


def read_csv(text: str, delimiter: str | None, *, needs_names: bool) -> list[dict[str, Any]]:
    """With `needs_names`, a value that is under no name is a fault."""
    if stated := _STATED_DELIMITER.match(text):
        text, delimiter = text[stated.end() :], stated[1]
    delimiter = delimiter or max(_DELIMITERS, key=lambda one: _fit(text, one))
    header, *rows = _rows(text, delimiter) or [[]]
    names = [name.strip() for name in header]
    # Exports that were joined repeat their header.
    rows = [row for row in rows if row != header or len(header) == 1]
    unnamed = {
        index
        for row in rows
        for index, cell in enumerate(row)
        if cell and (index >= len(names) or not names[index])
    }
    is_title = sum(map(bool, names)) == 1 and bool(names[0])
    if unnamed and (needs_names or is_title):
        raise UnreadableError(f"is CSV whose first row has no name for column {min(unnamed) + 1}")
    keys = _keys(names, unnamed)
    cells: dict[int, list[str]] = {index: [] for index in keys}
    for row in rows:
        for index in filter(keys.__contains__, range(len(row))):
            cells[index].append(row[index])
    columns = {index: iter(_typed(column, delimiter)) for index, column in cells.items()}
    return [{keys[i]: next(columns[i]) for i in range(len(row)) if i in keys} for row in rows]


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows it divides into equally many fields, and into how many."""
    reader = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS], newline=""), delimiter=delimiter)
    widths = [len(row) for row in islice(filter(None, reader), _SAMPLE_ROWS)] or [1]
    if widths[0] == 1:
        # Under a title, several rows still show the delimiter.
        return 0, max((width for width in widths if widths.count(width) > 1), default=1)
    return widths.count(widths[0]), widths[0]


def _rows(text: str, delimiter: str, *, quoted: bool = True) -> list[list[str]]:
    first_line = text.partition("\n")[0]
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=0 < first_line.count(delimiter) == first_line.count(f"{delimiter} "),
        strict=True,
    )
    try:
        return [row for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        if quoted and delimiter == "\t":
            return _rows(text, delimiter, quoted=False)  # Only spreadsheets quote in TSV.
        raise UnreadableError(f"is not valid CSV (line {reader.line_num}: {error})") from None


def _keys(names: list[str], unnamed: set[int]) -> dict[int, FieldName]:
    """By column. A name that comes again gets a number."""
    written = {index: name for index, name in enumerate(names) if name}
    written |= {index: f"column_{index + 1}" for index in unnamed}
    keys, taken, counts = {}, set(written.values()), Counter[str]()
    for index, name in written.items():
        key = name
        counts[name] += 1
        if counts[name] > 1:
            while (key := f"{name}_{counts[name]}") in taken:
                counts[name] += 1
            taken.add(key)
        keys[index] = FieldName(key, name)
    return keys


def _typed(column: list[str], delimiter: str) -> list[Any]:
    # Where semicolons divide the fields, `1.234` often means more than a thousand.
    given = list(filter(None, map(str.strip, column)))
    is_unclear = all(map(_THOUSANDS.fullmatch, given)) and any("." in cell for cell in given)
    return column if delimiter == ";" and is_unclear else typed(column)
