"""Find the PDF pages that cannot be copied without taking along something of another page.

Two pages may draw the same image, form or content and show different parts of it, as when a
scanned double page is cut in two by crop boxes. A copy of either page would hold both parts.
"""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

import pikepdf
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from pikepdf import Dictionary, Object, Pdf, Stream

from pagehound.imaging.pdf_layers import Layers
from pagehound.imaging.pdf_usage import Key, Usage, annotations, appearances, entry, members
from pagehound.imaging.pdf_visibility import Mark, View

_KINDS = "/XObject", "/Pattern", "/Shading", "/ExtGState"
_LEADS = "/Shading", "/Function", "/SMask", "/Mask", "/G", "/DecodeParms", "/JBIG2Globals"
_PLACING = {"q", "Q", "cm", "Do", "gs"}
_LONGEST_PLACING = 200  # Bytes.
_PAGES_WORTH_LISTING = 20  # In a longer file it is quicker to look at the page itself first.


class Sharing:
    """Some pages of a file, compared with all its others. Nothing is opened until it is needed."""

    def __init__(
        self,
        original: Callable[[], Pdf],
        flattened: Callable[[int], pdfium.PdfPage],
        layers: Layers,
        others: Collection[int],
        count: int,
    ) -> None:
        self._original, self._flattened, self._layers = original, flattened, layers
        self._others, self._count = sorted(others), count
        self._usages: dict[int, Usage] = {}
        self._digests: dict[Key, bytes] = {}

    def hides_another_page(self, index: int, copy: Usage) -> bool:
        """Whether the page may hold, out of sight, something that one of the others shows."""
        if not self._others:
            return False
        view = functools.cache(lambda: View(self._flattened(index)))
        if self._count > _PAGES_WORTH_LISTING and not copy.unmeasured and not view().hidden:
            return False
        if self._others_are_unknown and (copy.unmeasured or any(map(_is_withheld, view().hidden))):
            return True
        if len(self._pages) != self._count:
            return False
        page = self._pages[index]
        has_shared_content = any(map(self._is_listed_elsewhere, _marking_contents(page)))
        if not has_shared_content and not any(map(self._is_listed_elsewhere, _listed(page, set()))):
            return False
        hidden = [x for x in view().hidden if has_shared_content or x.is_image or x.drawn.placing]
        return bool(hidden or copy.unmeasured) and any(
            self._shows_more(other, index, view(), hidden) for other in self._others
        )

    def _shows_more(self, other: int, index: int, view: View, hidden: list[Mark]) -> bool:
        theirs = self._drawn_by(other)
        sizes = set(map(_size, self._drawn_by(index))) & set(map(_size, theirs))
        shared = self._digests_of(self._drawn_by(index), sizes) & self._digests_of(theirs, sizes)
        if not shared:
            return False
        if self._is_unmeasured(index, shared) or (hidden and self._is_unmeasured(other, shared)):
            return True
        return bool(hidden) and not view.shows_as_much(hidden, View(self._flattened(other)))

    def _is_unmeasured(self, index: int, shared: set[bytes]) -> bool:
        """What happens inside a shared form is the same on both pages, and does not count."""
        return any(
            self._digest(stream) in shared and shared.isdisjoint(map(self._digest, within))
            for stream, within in self._usage(index).unmeasured
        )

    @functools.cached_property
    def _pages(self) -> list[Object]:
        return [page.obj for page in self._original().pages]

    @functools.cached_property
    def _others_are_unknown(self) -> bool:
        """If the libraries count differently, or some pages have gone without this comparison.

        Version 0.2.0 put a page of one point, without any contents, in the place of each.
        """
        return len(self._pages) != self._count or any(
            "/Contents" not in page and members(page.get("/MediaBox")) == [0, 0, 1, 1]
            for page in (self._pages[other] for other in self._others)
        )

    @functools.cached_property
    def _listed_by_size(self) -> dict[object, list[Object]]:
        """Every stream that one of the other pages could draw."""
        streams, seen = defaultdict(list), set[Key]()
        for page in (self._pages[other] for other in self._others):
            for stream in (*_contents(page), *_listed(page, seen)):
                streams[_size(stream)].append(stream)
        return streams

    def _is_listed_elsewhere(self, stream: Object) -> bool:
        return any(
            self._digest(other) == self._digest(stream)
            for other in self._listed_by_size.get(_size(stream), ())
        )

    def _usage(self, index: int) -> Usage:
        if index not in self._usages:
            page = self._pages[index]
            self._usages[index] = Usage(self._original(), page, self._layers.is_hidden)
        return self._usages[index]

    def _drawn_by(self, index: int) -> list[Object]:
        return [*_marking_contents(self._pages[index]), *self._usage(index).streams.values()]

    def _digests_of(self, streams: Iterable[Object], sizes: set[object]) -> set[bytes]:
        return {self._digest(stream) for stream in streams if _size(stream) in sizes}

    def _digest(self, stream: Object) -> bytes:
        """Streams go by their data, since tools that rearrange pages often duplicate them."""
        if stream.objgen not in self._digests:
            self._digests[stream.objgen] = hashlib.sha256(stream.read_raw_bytes()).digest()
        return self._digests[stream.objgen]


def _is_withheld(mark: Mark) -> bool:
    """Whether it is hidden in a way that layering, as in a mixed raster scan, does not explain."""
    return mark.is_cut or (
        (mark.is_text or mark.is_image or mark.drawn.placing is not None)
        and any(x.kind != pdfium_c.FPDF_PAGEOBJ_IMAGE for x in mark.hiding_obstacles)
    )


def _size(stream: Object) -> object:
    return stream.get("/Length")


def _contents(page: Object) -> list[Object]:
    return [x for x in members(page.get("/Contents")) if isinstance(x, Stream)]


def _marking_contents(page: Object) -> list[Object]:
    """Without those that only place an image, which are the same on every page of a scan."""
    return [stream for stream in _contents(page) if not _only_places(stream)]


def _only_places(content: Object) -> bool:
    return int(content.get("/Length", 0)) <= _LONGEST_PLACING and _PLACING.issuperset(
        str(instruction.operator) for instruction in pikepdf.parse_content_stream(content)
    )


def _listed(page: Object, seen: set[Key]) -> Iterator[Object]:
    """The streams that the resources of a page and its annotations lead to, but for `seen`."""

    def is_new(item: object) -> bool:
        if not isinstance(item, Dictionary | Stream) or item.objgen in seen:
            return False
        if item.is_indirect:
            seen.add(item.objgen)
        return True

    forms = [form for note in annotations(page) for form in appearances(note).values()]
    owners, items = [page, *forms], list[Object]()
    while owners or items:
        if items:
            if is_new(item := items.pop()):
                if isinstance(item, Stream):
                    owners.append(item)
                    yield item
                items += (x for key in _LEADS for x in members(item.get(key)))
        elif is_new(resources := owners.pop().get("/Resources")):
            for listed in (entry(resources, kind) for kind in _KINDS):
                if listed is not None and is_new(listed):
                    items += (item for _, item in listed.items())
