"""Cut a scanned stack into documents.

Each page either opens a document or continues one, and the strongest sign that it carries decides.
A page with no sign at all is cut off: it then waits for review, whereas inside another document it
would be routed unseen.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pagehound.classification.cascade import Cascade
from pagehound.classification.classifier import Classifier
from pagehound.classification.evidence import PageEvidence
from pagehound.classification.features import Features
from pagehound.classification.gallery import Exemplar
from pagehound.classification.page_numbers import PageNumber, page_number
from pagehound.classification.phrases import phrase_pattern

_TRIED = 3  # examples whose template a page is compared with
_VOTERS = 5
_SURE = 0.9
_ANOTHER_COPY = 0.7  # overlap of wording
_ENDS, _SHORTEST_TITLE = 200, 7  # characters
_WORD = re.compile(r"[^\W_]+")
_CONTINUED = phrase_pattern("continued")
_MID_SENTENCE = re.compile(r"[a-zà-ÿ]+,? \S+ \S+ \S+")


@dataclass(frozen=True, slots=True)
class _Sheet:
    features: Features
    number: PageNumber | None
    example: Exemplar | None = None
    """The example whose template it is on, if any."""
    loose: bool = False
    """It was not read, and its layout only resembles that example's."""
    length: int | None = None
    """Pages in the longest example of that class, if examples show whole documents."""
    like_later_pages: bool = False


def split_stack(classifier: Classifier, pages: Sequence[PageEvidence | None]) -> list[range]:
    """Ranges that cover every page. None is a blank page, and stays with the page before it."""
    if not pages:
        return []
    cascade = classifier.cascade()
    blanks = [index for index, page in enumerate(pages) if page is None]
    two_sided = len(pages) % 2 == 0 and len(blanks) > 1 and all(index % 2 for index in blanks)
    starts: list[int] = []
    first = last = None
    count = 0
    for index, page in enumerate(pages):
        if page is None:
            continue
        sheet = _recognise(cascade, Features(page))
        is_back = two_sided and index % 2 == 1
        if first is None or last is None or _opens(sheet, first, last, count, is_back):
            starts.append(index)
            first, count = sheet, 0
        last, count = sheet, count + 1
    return [range(*ends) for ends in pairwise([0, *starts[1:], len(pages)])]


def _opens(sheet: _Sheet, first: _Sheet, last: _Sheet, count: int, is_back: bool) -> bool:
    """Whether `sheet` opens a document, after one of `count` pages from `first` to `last`."""
    if sheet.number:
        return sheet.number.number == 1
    # The pages of one form resemble each other, so a loose match within its class says little.
    own_class = first.example and first.example.label
    if sheet.example and not (sheet.loose and sheet.example.label == own_class):
        return sheet.example.position == 0
    if last.number and last.number.total:
        return last.number.number == last.number.total
    if is_back:
        return False
    top = (sheet.features.text or "").splitlines()[:4]
    if top and (_MID_SENTENCE.match(top[0]) or any(map(_CONTINUED.search, top))):
        return False
    if sheet.features.wording.has_letterhead or (first.length and count >= first.length):
        return True
    if sheet.like_later_pages or first.length:
        return False
    if sheet.features.text is None:
        # Unread, and with only first pages to go by, a second page looks like any stranger.
        return first.example is None
    return not _has_running_title(sheet.features, first.features)


def _has_running_title(page: Features, first: Features) -> bool:
    """Whether the page's first line is taken from the head or foot of the document's first page."""
    if page.wording.overlap(first.wording) > _ANOTHER_COPY:
        return False
    title = _WORD.findall((page.text or "").casefold().partition("\n")[0])
    text = (first.text or "").casefold()
    ends = set(_WORD.findall(f"{text[:_ENDS]} {text[-_ENDS:]}"))
    missing = [word for word in title if word not in ends]
    # A word may be misread, but a number or a letter is what tells related forms apart.
    misread = all(word.isalpha() and len(word) > 2 for word in missing)
    return len("".join(title)) >= _SHORTEST_TITLE and misread and len(missing) <= len(title) / 3


def _recognise(cascade: Cascade | None, page: Features) -> _Sheet:
    number = page_number(page.text)
    if cascade is None:
        return _Sheet(page, number)
    gallery, templates = cascade.gallery, cascade.templates
    likeness = gallery.compare(page)
    if (index := templates.decide_by_layout(likeness)) is None:
        likeness = gallery.with_text(likeness)
        nearest = np.argsort(-gallery.similarity(likeness), kind="stable")[:_VOTERS].tolist()
        index = next((at for at in nearest[:_TRIED] if templates.match(likeness, at) > 0.5), None)
        if index is None:
            return _Sheet(page, number, like_later_pages=np.median(gallery.positions[nearest]) > 0)
    example = gallery.exemplars[index]
    if example.position == 0 and number and number.number > 1:
        # The example may be this same later page, labelled as a document of its own.
        number = None if number == page_number(example.features.text) else number
    loose = page.text is None and templates.match(likeness, index) < _SURE
    own = gallery.positions[gallery.classes == gallery.classes[index]]
    return _Sheet(page, number, example, loose, own.max() + 1 if gallery.positions.any() else None)
