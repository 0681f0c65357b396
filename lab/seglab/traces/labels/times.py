"""The times in a label file: Unix times in any unit, or dates."""

import re
from contextlib import suppress
from datetime import datetime, timezone

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seglab.traces import cells
from seglab.traces.arrays import distinct, to_numpy

SECOND, MINUTE, HOUR = 10**6, 60 * 10**6, 3_600 * 10**6
NO_TIME = -1
READINGS = 4  # day or month first, each with either half of the day
NUMBER = r"^\d{1,19}([.,]\d+)?$"
DATE = re.compile(
    r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})[ T,]+(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?"
    r"\s*([ap]m)?\s*(z|utc|[-+]\d\d(?::?\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)


def read_times(column: pa.Array, name: str, utc_offset: float) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each cell's possible Unix times in microseconds, padded with NO_TIME, and how finely the cell is written.

    CICFlowMeter leaves the order of day and month open, and often AM and PM. The captures settle both.
    """
    values = cells.text(column, cells.NO_VALUE)
    is_number = cells.matches(values, NUMBER)
    numbers = read_decimals(cells.only(values, is_number), name)
    units = np.select([numbers < 1e11, numbers < 1e14, numbers < 1e17], [SECOND, 1e3, 1.0], 1e-3)
    spellings, codes = distinct(cells.only(values, ~is_number))
    dates = [DATE.fullmatch(spelling or "") for spelling in spellings]
    is_half_day = all(1 <= int(date[4]) <= 12 for date in dates if date)
    times = np.array([_readings(date, is_half_day, utc_offset) for date in dates], np.int64).reshape(-1, READINGS)[
        codes
    ]
    times[is_number, 0] = np.round(numbers * units)[is_number]
    unreadable = (times[:, 0] == NO_TIME) & to_numpy(values.is_valid())
    cells.refuse(unreadable, values, name, "a Unix time, or a date and time such as 2018-06-04 09:30:00")
    has_seconds = np.array([not date or bool(date[6]) for date in dates], np.bool_)[codes]
    return times, np.where(times[:, 0] % SECOND, 0, np.where(has_seconds, SECOND, MINUTE))


def read_decimals(column: pa.Array, name: str) -> NDArray[np.float64]:
    """Zero where the cell is empty."""
    values = cells.text(column, cells.NO_VALUE)
    fits = cells.matches(values, r"^-?\d{1,19}([.,]\d+)?([eE][-+]?\d\d?)?$")
    cells.refuse(~fits & to_numpy(values.is_valid()), values, name, "a number")
    return to_numpy(pc.replace_substring(values, ",", ".").cast(pa.float64()))


def _readings(date: re.Match[str] | None, is_half_day: bool, utc_offset: float) -> list[int]:
    if date is None:
        return [NO_TIME] * READINGS
    first, second, third, hour, minute = map(int, date.groups()[:5])
    seconds, half, zone = float((date[6] or "0").replace(",", ".")), date[7], date[8]
    is_iso = len(date[1]) == 4
    year = first if is_iso else third + 2000 if third < 100 else third
    days = [(second, third)] if is_iso else [(second, first), (first, second)]
    hours = [hour, (hour + 12) % 24] if is_half_day and not is_iso else [hour]
    if half:
        hours = [hour % 12 + (12 if half.lower() == "pm" else 0)]
    if zone:
        digits = re.sub(r"\D", "", zone).ljust(4, "0")
        utc_offset = (int(digits[:2]) + int(digits[2:]) / 60) * (-1 if zone[0] == "-" else 1)
    times = []
    for month, day in dict.fromkeys(days):
        for hour in hours:
            with suppress(ValueError):
                start = datetime(year, month, day, hour, minute, tzinfo=timezone.utc).timestamp()
                times.append(int(start) * SECOND + round(seconds * SECOND - utc_offset * HOUR))
    return times + [NO_TIME] * (READINGS - len(times))
