"""Whether a page has the title of a class's examples.

A supplier prints its quotations and reminders on the same template as its invoices, so nearly all
of their wording and layout agree. What differs is a heading. No language is assumed: a title is a
line that stands out, and it has changed if new words stand in its place.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.document_types import CITED, INVOICE, types_named
from pagehound.classification.gallery import Gallery
from pagehound.classification.headings import FEW_WORDS, HUGE, WORD, Headings, Line
from pagehound.classification.selection import spaced
from pagehound.classification.templates import Template
from pagehound.classification.widths import width
from pagehound.words.folding import fold

_SAMPLE = 12  # examples of a class whose headings are compared
_MISREAD = 0.34  # of a title's letters; "Mahnung" differs from "Rechnung" in 0.38
_LARGEST = 3  # headings, of which a logo and a name may be two
_NEARLY_ALL = 0.75
_ENOUGH = 3  # examples to show that a heading changes with every document


class Titles:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._shared: dict[int, frozenset[str]] = {}

    def is_other(self, page: Headings, index: int, template: Template) -> bool:
        """Whether a heading sets a page apart from the example whose template it is on."""
        example, *others = known = [self._headings(at) for at in (index, *template.same_template)]
        # What is typed into a form is larger than its small print, and is no heading.
        least = HUGE if template.is_form else 0
        replaced = (line for line in _replacements(page, example, others) if line.size >= least)
        found = chain(_new_types(page, known), replaced)
        return not all(self._is_in_examples(line, self._gallery.classes[index]) for line in found)

    def is_other_on_new_template(self, page: Headings, of_class: int) -> bool:
        """The same for a page on a new template: it names a new type, or adds to the title
        that the class's examples share."""
        if not page.prominent:
            return False
        known, shared = self._sample(of_class), self._shared_words(of_class)
        extended = (
            line
            for line in page.prominent
            if (line.types & shared or any(word in line.letters for word in shared))
            and _is_new(line, known)
        )
        found = chain(_new_types(page, known), extended)
        return not all(self._is_in_examples(line, of_class) for line in found)

    def has_shared(self, page: Headings, of_class: int) -> bool | None:
        """Whether the page has the class's title, or None if the examples share none."""
        shared = self._shared_words(of_class) if page.lines else None
        return shared <= _title_words(page) if shared else None

    def _shared_words(self, of_class: int) -> frozenset[str]:
        if of_class not in self._shared:
            sample = self._sample(of_class)
            counts = Counter(word for page in sample for word in _title_words(page))
            needed = max(2, _NEARLY_ALL * len(sample))
            self._shared[of_class] = frozenset(word for word in counts if counts[word] >= needed)
        return self._shared[of_class]

    def _is_in_examples(self, line: Line, of_class: int) -> bool:
        """Whether any example of the class has this heading. One is enough."""
        exemplars = self._gallery.exemplars
        # The text is at hand, whereas the places of its words must be fetched.
        likely = (
            at
            for at in self._first_pages(of_class)
            if all(word in fold(exemplars[at].features.text or "") for word in line.words)
        )
        return any(
            own.reads_like(line, 0.2)
            for at in islice(likely, 4 * _SAMPLE)
            for own in self._headings(at).prominent
        )

    def _sample(self, of_class: int) -> list[Headings]:
        return [self._headings(at) for at in spaced(self._first_pages(of_class), _SAMPLE)]

    def _first_pages(self, of_class: int) -> NDArray[np.intp]:
        gallery = self._gallery
        return np.flatnonzero((gallery.classes == of_class) & (gallery.positions == 0))

    def _headings(self, index: int) -> Headings:
        return self._gallery.exemplars[index].features.headings


def _title_words(page: Headings) -> frozenset[str]:
    """The types that a page's headings name, in whatever language, and the words of the rest."""
    words = (word for line in page.prominent if not line.types for word in line.words)
    return page.types | {word for word in words if width(word) >= WORD}


def _new_types(page: Headings, known: Sequence[Headings]) -> Iterator[Line]:
    """Headings that name a type of document which none of the examples is."""
    known_types = frozenset(name for example in known for name in example.types)
    # Receipts are headed "invoice" on one day and "cash bill" on the next.
    allowed = known_types or {INVOICE}
    title = max((line.size for line in page.prominent if line.types & known_types), default=0)
    for line in page.prominent:
        new = line.types - allowed - (CITED if line.size < title else set())
        if new and (line.is_large or not any(example.has(line) for example in known)):
            yield line


def _replacements(
    page: Headings, example: Headings, same_template: Sequence[Headings]
) -> Iterator[Line]:
    """New lines that stand where the example has a heading."""
    sizes = sorted((line.size for line in example.prominent), reverse=True)
    named = [
        line
        for line in example.lines
        if line.could_be_title and (line.is_large or line.set_apart) and line.types - CITED
    ]
    # Where no line is known to be the title, any may be.
    for title in named or example.lines:
        # One example cannot show which lines are fixed, so only the likeliest titles count.
        is_likely = title.set_apart or title.types or title.size in sizes[:_LARGEST]
        if not (title.could_be_title and (same_template or is_likely)):
            continue
        if page.has(title):
            lines = _additions(page, example, title)
        else:
            lines = _successors(page, example, title, same_template)
        lines = [line for line in lines if _is_new(line, [example, *same_template])]
        if lines and not _varies(title, example, same_template, page):
            yield from lines


def _successors(
    page: Headings, example: Headings, title: Line, same_template: Sequence[Headings]
) -> list[Line]:
    lines = [
        line
        for line in page.in_place_of(title, example)
        if line.could_be_title and _are_titles(title, line)
    ]
    is_fixed = bool(same_template) and all(other.has(title) for other in same_template)
    if title.is_large and (title.types or is_fixed) and not lines:
        # The new title may stand elsewhere.
        lines = [line for line in page.prominent if line.is_large]
    return [line for line in lines if not line.reads_like(title, _MISREAD)]


def _are_titles(title: Line, other: Line) -> bool:
    """Scans differ, so it is enough that one of the two clearly stands out.

    A page without a title still tells its type in a label, such as "Invoice number".
    """
    is_clear = any(line.stands_out and (line.is_large or line.types) for line in (title, other))
    is_label = len(title.words) <= FEW_WORDS and bool(title.types - CITED)
    return is_clear or is_label or (title.stands_out and other.stands_out)


def _additions(page: Headings, example: Headings, title: Line) -> list[Line]:
    """A second line of the title, in the same size, as "Pro forma" above "Invoice" is."""
    if not title.is_large:
        return []
    near = page.in_place_of(title, example, rows=2)
    alike = (line for line in near if line.stands_out and 0.8 < line.size / title.size < 1.25)
    return [line for line in alike if not any(example.has_word(w, line) for w in line.words)]


def _is_new(line: Line, known: Sequence[Headings]) -> bool:
    words = line.words
    if line.types and any(line.types <= page.types for page in known):
        # The same title in another language, perhaps with a short word for "number".
        words = [word for word in words if width(word) >= WORD and not types_named([word])]
    new = [word for word in words if not any(page.has_word(word, line) for page in known)]
    return width("".join(new)) >= WORD


def _varies(
    title: Line, example: Headings, same_template: Sequence[Headings], page: Headings
) -> bool:
    """Whether the examples show that this line changes, as a subject does, and the page keeps
    the words of it that do not."""
    changed = [other for other in same_template if not other.has(title)]
    if not changed:
        return False
    if title.stands_out and len(changed) < _ENOUGH - 1:
        return False
    fixed = [
        word for word in title.words if all(other.has_word(word, title) for other in same_template)
    ]
    return all(page.has_word(word, title) for word in fixed)
