"""Questions about a file that is not stored: its class, its look-alikes, where it would go."""

from functools import cache, partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.classifier import PAGES_CONSULTED
from pagehound.classification.evidence import PageEvidence
from pagehound.classification.splitting import split_stack
from pagehound.errors import TooLarge
from pagehound.imaging.sources import Source
from pagehound.indexes.caches import CollectionCache
from pagehound.metadata import Metadata
from pagehound.queries.classify import classifier_of, classify
from pagehound.queries.presenter import Presenter
from pagehound.queries.views import Classification
from pagehound.records import Split
from pagehound.routing.rules import Facts, RouteMatch, match_routes, text_conditions
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.page_text import PageText
from pagehound.words.search.standing_queries import matching_queries

Read = Literal["auto", "never", "always"]

MAX_ASKED_PAGES = 200
"""The longest file that a question may need every page of. Longer ones are for the workers."""

_PAGES_A_CALL = 8


def describe_one(sandbox: Sandbox, source: Source, page: int) -> NDArray[np.float32] | None:
    """The descriptor of a page, counted from 1, or None if it is blank."""
    count, results = sandbox.call(tasks.on_pages, tasks.describe, source, [page - 1])
    tasks.check_page_number(page, count)
    if isinstance(described := results[0], Exception):
        raise described
    return None if described.layout.blank else described.layout.descriptor


class SentFile:
    """One file, whose pages are described and read at most once, and only as far as needed."""

    def __init__(
        self, collection: Collection, cache: CollectionCache, sandbox: Sandbox, source: Source
    ) -> None:
        self._collection, self._cache = collection, cache
        self._sandbox, self._source = sandbox, source
        first = range(PAGES_CONSULTED)
        self._count, described = sandbox.call(tasks.on_pages, tasks.describe, source, first)
        self._described = dict(enumerate(described))
        self._texts: dict[int, PageText | None] = {}

    def classify(self, read: Read, split: Split) -> Classification:
        """With a `split`, the answer is that of the first segment, with all the segments."""
        if read == "auto" and not self._collection.record.classifies_by_text:
            read = "never"
        cuts = self._cut(read, split)
        answers = [self._classify(pages, read) for pages in cuts]
        faults = [result for result in self._described.values() if isinstance(result, Exception)]
        if len(faults) == len(self._described):
            raise faults[0]
        answers[0].segments = [
            answer.segments[0].model_copy(update={"first_page": cut[0] + 1, "last_page": cut.stop})
            for answer, cut in zip(answers, cuts, strict=True)
        ]
        return answers[0]

    def route(self, metadata: Metadata) -> tuple[Classification, list[RouteMatch]]:
        answer = self.classify("auto", "none")

        settings = self._collection.record

        @cache
        def matching() -> frozenset[str]:
            texts = self._read(self._with_content(self._every_page())) if settings.read_text else []
            pages = [PackedPage(pack_page(text)) for text in texts if text]
            return matching_queries(text_conditions(settings.routes), pages)

        facts = Facts(answer.label, answer.confidence, False, metadata, lambda q: q in matching())
        return answer, match_routes(settings.routes, facts)

    def _cut(self, read: Read, split: Split) -> list[range]:
        if split == "none":
            return [range(self._count)]
        if split == "page":
            return batches(self._every_page(), 1)
        classifier = classifier_of(self._collection, self._cache)
        pages: list[PageEvidence | None] = [None] * self._count
        for index in self._with_content(self._every_page()):
            (pages[index],) = evidence = self._evidence([index], read=False)
            if read == "always" or (read == "auto" and not classifier.classify(evidence).settled):
                (pages[index],) = self._evidence([index], read=True)
        return split_stack(classifier, pages)

    def _classify(self, pages: range, read: Read) -> Classification:
        indices = self._with_content(pages[:MAX_ASKED_PAGES], PAGES_CONSULTED)
        evidence = self._evidence(indices, read=read == "always")
        with_text = partial(self._evidence, indices, read=True) if read == "auto" else None
        prediction, rotation = classify(self._collection, self._cache, evidence, with_text)
        if indices and (text := self._texts.get(indices[0])):
            rotation = text.rotation
        elif indices and rotation is None:
            rotation = self._page(indices[0]).layout.rotation
        presenter = Presenter(self._collection)
        examples = presenter.examples([prediction])
        return presenter.classification(prediction, examples, len(pages), rotation or 0)

    def _every_page(self) -> range:
        if self._count > MAX_ASKED_PAGES:
            raise TooLarge(
                f"This needs every page, and the file has more than {MAX_ASKED_PAGES}. "
                "Upload it as a document instead."
            )
        return range(self._count)

    def _with_content(self, pages: range, limit: int | None = None) -> list[int]:
        found: list[int] = []
        for index in pages:
            if index not in self._described:
                batch = range(index, min(index + _PAGES_A_CALL, self._count))
                step = tasks.describe
                results = tasks.on_pages_apart(self._sandbox, step, self._source, batch)
                self._described.update(zip(batch, results, strict=True))
            result = self._described[index]
            if not isinstance(result, Exception) and not result.layout.blank:
                found.append(index)
            if len(found) == limit:
                break
        return found

    def _page(self, index: int) -> tasks.Described:
        if isinstance(result := self._described[index], Exception):
            raise result
        return result

    def _evidence(self, indices: list[int], *, read: bool) -> list[PageEvidence]:
        texts = self._read(indices) if read else [None] * len(indices)
        return [
            PageEvidence.of(self._page(index).layout.descriptor, text)
            for index, text in zip(indices, texts, strict=True)
        ]

    def _read(self, indices: list[int]) -> list[PageText | None]:
        step = partial(tasks.read_page, self._collection.store.settings.model_dir)
        for index in indices:
            if index not in self._texts:
                (text,) = tasks.on_pages_apart(self._sandbox, step, self._source, [index])
                self._texts[index] = None if isinstance(text, Exception) else text
        return [self._texts[index] for index in indices]
