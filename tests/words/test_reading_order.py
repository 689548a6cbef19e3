import cmath
import math
import random

import pytest

from pagehound.words.lines.reading_order import reading_order
from pagehound.words.lines.rectangles import Rectangle


def column(left, top, length, rows):
    return [(left, top + 20 * row, length) for row in range(rows)]


LAYOUTS = {
    "two columns under a title": [
        (200, 0, 250),
        *column(0, 40, 300, 6),
        *column(330, 47, 300, 5),
        (0, 200, 630),
    ],
    "three columns": [line for left in (0, 220, 440) for line in column(left, 0, 200, 4)],
    "addresses side by side": [(0, 0, 630), *column(0, 40, 180, 3), *column(400, 40, 160, 3)],
    "a receipt": [line for y in range(0, 100, 20) for line in [(0, y, 250), (400, y + 2, 50)]],
    "a form": [(0, 0, 60), (100, 0, 400), (100, 20, 380), (0, 40, 70), (100, 40, 300)],
    "a table": [
        (left, y, length)
        for y in range(0, 80, 20)
        for left, length in [(0, 200), (230, 200), (460, 40), (530, 50)]
    ],
}


@pytest.mark.parametrize("degrees", [0, 7, 90, 177, 270])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_lines_come_in_the_order_that_a_person_reads_them(layout, degrees):
    lines = []
    for left, top, length in LAYOUTS[layout]:
        centre = complex(left + length / 2, top + 9) * cmath.exp(1j * math.radians(degrees))
        lines.append(Rectangle(centre.real, centre.imag, length, 18, degrees))
    shuffled = random.Random(0).sample(lines, len(lines))
    assert [shuffled[index] for index in reading_order(shuffled, lines[0].rotation)] == lines
