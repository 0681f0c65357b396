"""CSV as people save it, and as spreadsheets can safely open it."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from seglab.errors import BadInput
from seglab.traces import files
from seglab.traces.arrays import texts
from seglab.traces.cells import BadCell
from seglab.traces.table import BATCH_FLOWS

SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # lines
MAX_LINE = 1 << 20
# What a spreadsheet would run as a formula. Apostrophes before it are matched too, so that escaping can be undone.
FORMULA = r"'*[=+\-@\t\r]"


def from_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Undoes the escaping of `write_csv`."""
    return pc.replace_substring_regex(column, f"^'({FORMULA})", r"\1")


def write_csv(table: pa.Table, out: Path | pa.NativeFile, *, header: bool = True) -> None:
    """Text that a spreadsheet would run gets an apostrophe, and a list is written with spaces between its items."""
    import pyarrow.csv

    columns = [_cells(column) for column in table.columns]
    options = pyarrow.csv.WriteOptions(include_header=header)
    pyarrow.csv.write_csv(pa.Table.from_arrays(columns, names=table.column_names), out, options)


def _cells(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), texts([" "])[0])
    if pa.types.is_dictionary(column.type):
        coded = column.combine_chunks()  # its few values are escaped once, and not for each row
        return _cells(coded.dictionary).take(coded.indices)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(column, f"^({FORMULA})", r"'\1")
    return column


@dataclass(frozen=True)
class Layout:
    columns: dict[str, int]  # the place of each column that is wanted
    has_header: bool = True


@dataclass(frozen=True)
class Batch:
    cells: pa.Table
    lines: Sequence[int]

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except BadCell as cell:
            raise BadInput(f"line {self.lines[cell.row]}: {cell.problem}") from cell


# Takes a row's cells. Returns None for a row that is not the header, such as a title.
Recogniser = Callable[[list[str]], Layout | None]


def read_csv(path: Path, encoding: str, recognise: Recogniser, expected: str) -> Iterator[Batch]:
    """The wanted columns as text. `expected` describes the header, for the message where there is none."""
    try:
        with path.open("rb") as file, io.TextIOWrapper(files.unpacked(file), encoding, newline="") as text:  # type: ignore[type-var]
            lines = iter(partial(text.readline, MAX_LINE), "")
            skipped, first, separator, layout = _find_header(lines, recognise, expected)
            rows = _rows(chain([first], lines), separator, layout, skipped)
            while batch := list(islice(rows, BATCH_FLOWS)):
                numbers, *columns = zip(*batch, strict=True)
                yield Batch(pa.Table.from_arrays(list(map(texts, columns)), names=list(layout.columns)), numbers)
    except UnicodeError as error:
        raise BadInput(
            f"it is not {encoding} text; save it as UTF-8, or name its encoding, as in csv_encoding=cp1252 or utf-16"
        ) from error


def _find_header(lines: Iterator[str], recognise: Recogniser, expected: str) -> tuple[int, str, str, Layout]:
    widest: list[str] = []
    for number, marked in enumerate(islice(lines, HEADER_WITHIN)):
        line = marked.removeprefix("\ufeff")
        if "\0" in line:
            raise UnicodeError
        splits = {separator: _split(line, separator) for separator in SEPARATORS}
        separator = max(splits, key=lambda one: len(splits[one]))
        if layout := recognise(splits[separator]):
            return number, line, separator, layout
        widest = max(widest, splits[separator], key=len)
    found = f"; the likeliest row has {', '.join(widest)[:200]}" if widest else ""
    raise BadInput(f"found no header row with {expected}{found}")


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _rows(lines: Iterator[str], separator: str, layout: Layout, skipped: int) -> Iterator[tuple[int | str, ...]]:
    """Each row's line number and wanted cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    wanted = itemgetter(-1, *layout.columns.values())
    try:
        first = next(reader)
        width = len(first)
        for row in reader if layout.has_header else chain([first], reader):
            if layout.has_header and row == first:  # files joined with cat
                continue
            if not row or (not row[0].strip() and not "".join(row).strip()) or (len(row) == 1 and row[0][0] == "#"):
                continue
            if len(row) > width and "".join(row[width:]).strip():
                raise csv.Error(
                    f"it has {len(row)} cells, not {width}; put quotes around a cell with {separator!r} in it"
                )
            yield wanted([*row, *[""] * (width - len(row)), skipped + reader.line_num])
    except csv.Error as error:
        raise BadInput(f"line {skipped + reader.line_num}: {error}") from error
