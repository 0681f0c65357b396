import numpy as np
import pytest

from seglab.model.tcam import entry_rows, range_rows


def split(low, high):
    """Walks up the range, each time taking the widest piece that varies in one nibble and is free below it."""
    pieces = 0
    while low <= high:
        step = next(step for step in (256, 16, 1) if low % step == 0 and low + step - 1 <= high)
        low = min((high + 1) // step * step, (low // (16 * step) + 1) * 16 * step)
        pieces += 1
    return pieces


@pytest.mark.parametrize(
    ("low", "high", "rows"),
    [
        (0, 0xFFF, 1),
        (0x123, 0x123, 1),
        (0x121, 0x12E, 1),
        (0x120, 0x17F, 1),
        (0x12F, 0x130, 2),
        (0x123, 0xFFF, 3),
        (0x001, 0xFFE, 5),
        (0, 31, 1),
        (5, 31, 2),
    ],
)
def test_known_ranges(low, high, rows):
    assert range_rows(np.array([low]), np.array([high])).tolist() == [rows]


def test_random_ranges_split_as_a_walk_does():
    rng = np.random.default_rng(0)
    low = rng.integers(4096, size=5000) & -rng.choice([1, 16, 256], 5000)
    high = np.minimum(low + (2 ** rng.uniform(0, 12, 5000)).astype(int) - 1, 4095) | rng.choice([0, 15, 255], 5000)
    assert range_rows(low, high).tolist() == [split(*bounds) for bounds in zip(low, high, strict=True)]


def test_an_entry_takes_the_rows_of_its_worst_field():
    low, high = np.array([[0x123, 0x12F, 0, 7, 5]]), np.array([[0xFFF, 0x130, 0xFFF, 7, 31]])
    assert entry_rows(low, high).tolist() == [3]
