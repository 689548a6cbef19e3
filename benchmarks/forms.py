"""Fill blank tax forms and degrade them as a scanner would: a stand-in for NIST's forms.

`python -m benchmarks.forms DATA OUT` writes a set with one folder per template.
"""

import io
import sys
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pypdfium2
from PIL import Image, ImageDraw, ImageFont

DPI = 200
POINT = DPI / 72  # pixels
VOUCHER = "f1040v"  # a third of a page of form under instructions; left out, to make 20 templates
WORDS = ("Acme", "Harbor", "Mill", "Supply", "Trust", "Avenue", "Rental", "Clerk", "Farm", "None")


@dataclass(frozen=True)
class Template:
    """One page of a blank form."""

    path: Path
    index: int

    @property
    def name(self):
        return f"{self.path.stem}-{self.index + 1}"

    def filled(self, seed, *, skew=None):
        """A filled and scanned copy as a Group 4 TIFF. `skew`, in degrees, replaces the draw."""
        random = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        paper = _degrade(_fill(*_blank(self), random), random, skew)
        file = io.BytesIO()
        Image.fromarray(paper).save(file, "TIFF", compression="group4", dpi=(DPI, DPI))
        return file.getvalue()


def forms(data):
    """Every form by name, as the list of its pages, without a cover that has no fields."""
    found = {}
    for path in sorted((data / "tax-forms").glob("*.pdf")):
        with pypdfium2.PdfDocument(path) as pdf:
            first = 0 if pypdfium2.raw.FPDFPage_GetAnnotCount(pdf[0]) >= 10 else 1
            found[path.stem] = [Template(path, index) for index in range(first, len(pdf))]
    return found


def templates(data):
    """The 20 classes: each form's first page."""
    return [pages[0] for name, pages in forms(data).items() if name != VOUCHER]


def other_templates(data):
    """The pages that are in no class: backs, instructions and the voucher."""
    chosen = templates(data)
    return [
        template for pages in forms(data).values() for template in pages if template not in chosen
    ]


def write(chosen, folder, copies):
    for template in chosen:
        (folder / template.name).mkdir(parents=True, exist_ok=True)
        for seed in range(copies):
            (folder / template.name / f"{seed:03}.tif").write_bytes(template.filled(seed))


@cache
def _blank(template):
    """The page in grey, and its fields as (left, top, right, bottom) in pixels."""
    with pypdfium2.PdfDocument(template.path) as pdf:
        page = pdf[template.index]
        grey = page.render(scale=POINT, grayscale=True).to_pil().convert("L").copy()
        fields = []
        for number in range(pypdfium2.raw.FPDFPage_GetAnnotCount(page)):
            annotation = pypdfium2.raw.FPDFPage_GetAnnot(page, number)
            if pypdfium2.raw.FPDFAnnot_GetSubtype(annotation) == pypdfium2.raw.FPDF_ANNOT_WIDGET:
                box = pypdfium2.raw.FS_RECTF()
                pypdfium2.raw.FPDFAnnot_GetRect(annotation, box)
                top, bottom = page.get_height() - box.top, page.get_height() - box.bottom
                fields.append([POINT * edge for edge in (box.left, top, box.right, bottom)])
            pypdfium2.raw.FPDFPage_CloseAnnot(annotation)
    return grey, fields


def _fill(blank, fields, random):
    """Type into 10 to 50 fields, or all of them on a page that has fewer."""
    page = blank.copy()
    draw = ImageDraw.Draw(page)
    font = ImageFont.load_default(int(random.integers(9, 12) * POINT))
    for field in random.permutation(len(fields))[: random.integers(10, 51)]:
        left, _, right, bottom = fields[field]
        room = int((right - left) / (0.6 * font.size))  # characters
        if room < 2:
            text = "X"
        elif room > 14:
            text = " ".join(random.choice(WORDS, random.integers(1, 5)))
        else:
            text = f"{int(10 ** random.uniform(1, 6)):,}"
        place = left + random.uniform(1, 8), bottom - random.uniform(3, 8)
        draw.text(place, text[: max(room, 1)], fill=0, font=font, anchor="ls")
    return np.asarray(page)


def _degrade(grey, random, skew):
    """Skew, shift, blur, threshold and speckle. True is paper."""
    height, width = grey.shape
    drawn_skew = random.uniform(-2, 2)
    centre = width / 2, height / 2
    move = cv2.getRotationMatrix2D(centre, drawn_skew if skew is None else skew, 1)
    move[:, 2] += random.uniform(-0.02, 0.02, 2) * (width, height)
    grey = cv2.warpAffine(grey, move, (width, height), borderValue=255)
    paper = cv2.GaussianBlur(grey, (0, 0), random.uniform(0.3, 0.9)) > random.uniform(135, 190)
    specks = random.integers(3001)
    rows, columns = random.integers(height, size=specks), random.integers(width, size=specks)
    for y, x, side in zip(rows, columns, random.integers(1, 3, specks), strict=True):
        paper[y : y + side, x : x + side] = False
    return paper


if __name__ == "__main__":
    write(templates(Path(sys.argv[1])), Path(sys.argv[2]), copies=50)
