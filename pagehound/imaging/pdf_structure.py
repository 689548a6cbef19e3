"""What PDFium does not expose of a PDF's dictionaries, read with pikepdf."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import TYPE_CHECKING

from pagehound.errors import DamagedFile
from pagehound.imaging.failures import failing_as
from pagehound.imaging.sources import Source, content_of

if TYPE_CHECKING:
    import pikepdf

_MAY_HAVE_UNITS = re.compile(rb"/(?:UserUnit|ObjStm)")  # An object stream may hide the key.
_LARGEST_UNIT = 75_000  # Acrobat's limit.


def user_units(source: Source) -> dict[int, float]:
    """The points in a unit of each page that has a `/UserUnit` (ISO 32000-1, table 30)."""
    with content_of(source) as content:
        if not _MAY_HAVE_UNITS.search(content):
            return {}
    with suppress(DamagedFile), _opened(source) as document:
        units: Iterator[object] = (page.obj.get("/UserUnit") for page in document.pages)
        return {
            index: float(unit)
            for index, unit in enumerate(units)
            if isinstance(unit, int | Decimal) and 1 / _LARGEST_UNIT <= unit <= _LARGEST_UNIT
        }
    return {}


def is_portfolio(source: Source) -> bool:
    with suppress(DamagedFile), _opened(source) as document:
        return "/Collection" in document.Root
    return False


@contextmanager
def _opened(source: Source) -> Iterator["pikepdf.Pdf"]:
    import pikepdf  # Most scans never need it.

    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with (
        failing_as(DamagedFile, "PDFium mends some files that pikepdf cannot read."),
        pikepdf.open(file, inherit_page_attributes=False) as document,
    ):
        yield document
