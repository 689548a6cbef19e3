"""A day's post: labelled examples, and an inbox to sort."""

import functools
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

from PIL import Image

from app.demo.invoices import SUPPLIERS, draw_invoice
from app.demo.paperwork import draw_expense_claim, draw_flyer, draw_leave_request, draw_letter
from app.demo.scanner import bad_scan, fax, scan
from app.demo.sheet import DPI

EXAMPLES_A_LABEL = 3
INVOICE_NUMBER = "INV-2026/0042"
"""Stands on one invoice of the inbox, a bad scan."""

CLASSES: dict[str, Callable[[Random], Image.Image]] = {
    **{
        f"invoice-{name}": functools.partial(draw_invoice, supplier)
        for name, supplier in SUPPLIERS.items()
    },
    "expense-claim": draw_expense_claim,
    "leave-request": draw_leave_request,
    "letter": draw_letter,
}
_SAVING: dict[str, dict[str, Any]] = {
    ".jpg": {"quality": 80},
    ".png": {"compress_level": 1},
    ".tif": {"compression": "tiff_lzw"},
    ".pdf": {"title": None, "creationDate": None, "modDate": None},
}


def draw_document(label: str, seed: int = 0) -> Image.Image:
    """A good scan of a new document of one of the `CLASSES`."""
    random = Random(f"{label} {seed}")
    return scan(CLASSES[label](random), random)


def save(page: Image.Image, path: Path) -> Path:
    """In the format that the suffix names. The same page always gives the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    page.save(path, None, dpi=(DPI, DPI), **_SAVING[path.suffix])
    return path


def draw_mailroom(folder: Path, seed: int = 0) -> dict[Path, str | None]:
    """Fill `examples/<label>/` and `inbox/`. Returns the true label of each file in the inbox."""
    random = Random(seed)
    for label, draw in CLASSES.items():
        for number in range(1, EXAMPLES_A_LABEL + 1):
            path = folder / "examples" / label / f"{label}-{number}.jpg"
            save(scan(draw(random), random), path)

    def invoice(name: str, number: str | None = None, overdue: bool = False) -> Image.Image:
        return draw_invoice(SUPPLIERS[name], random, number=number, overdue=overdue)

    sideways = scan(invoice("tollwick"), random).rotate(90, expand=True)
    inbox = [
        ("invoice-quillmere", ".pdf", scan(invoice("quillmere"), random)),
        ("invoice-marlbeck", ".pdf", scan(invoice("marlbeck", overdue=True), random)),
        ("invoice-fennimoor", ".jpg", scan(invoice("fennimoor"), random)),
        ("invoice-quillmere", ".jpg", bad_scan(invoice("quillmere", INVOICE_NUMBER), random)),
        ("invoice-tollwick", ".jpg", sideways),
        ("expense-claim", ".tif", fax(draw_expense_claim(random), random)),
        ("leave-request", ".jpg", bad_scan(draw_leave_request(random), random)),
        ("letter", ".pdf", scan(draw_letter(random, subject="Renewal of your lease"), random)),
        ("invoice-marlbeck", ".tif", fax(invoice("marlbeck"), random)),
        (None, ".jpg", scan(draw_flyer(random), random)),
    ]
    return {
        save(page, folder / "inbox" / f"scan-{number:03}{suffix}"): label
        for number, (label, suffix, page) in enumerate(inbox, 1)
    }
