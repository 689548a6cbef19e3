"""The large collection's pages, segments and Tantivy indexes, as files for later runs too."""

from functools import cached_property

import msgspec

from benchmarks import tantivy_index
from benchmarks.synthetic_text import CHUNK, TEMPLATES, Writer
from pagehound.words.packing.columns import decompress, text_of
from pagehound.words.packing.pages import PackedPage, Record
from pagehound.words.packing.terms import PageTerms
from pagehound.words.search.segment import Segment, batches


class TextCorpus:
    """A page's text depends on its row alone. `hidden` is {row: (page record, PageTerms)}."""

    def __init__(self, data, folder):
        self._data, self._folder = data, folder
        (folder / "chunks").mkdir(parents=True, exist_ok=True)

    @cached_property
    def _writer(self):
        return Writer(self._data)

    @cached_property
    def words_a_page(self):
        return (
            sum(len(PackedPage(page)) for _, page in self.pages(range(TEMPLATES), {})) / TEMPLATES
        )

    def pages(self, rows, hidden):
        """Yield (row, page record)."""
        for row, page in zip(rows, self._column("pages", bytes, rows), strict=True):
            yield row, hidden[row][0] if row in hidden else page

    def terms(self, rows, hidden):
        """Yield (row, PageTerms)."""
        for row, terms in zip(rows, self._column("terms", PageTerms, rows), strict=True):
            yield row, hidden[row][1] if row in hidden else terms

    def segments(self, rows, hidden):
        """Yield segments that are full, as merging leaves them, but for the last."""
        folder = self._folder / f"segments-{rows.start}-{rows.stop}"
        if not folder.exists():
            unfinished = folder.with_suffix(".unfinished")
            unfinished.mkdir(exist_ok=True)
            for number, pages in enumerate(batches(self.terms(rows, hidden))):
                (unfinished / f"{number:05}").write_bytes(Segment.of(pages).to_bytes())
            unfinished.rename(folder)
        for path in sorted(folder.iterdir()):
            yield Segment.from_buffer(path.read_bytes())

    def tantivy(self, rows):
        """The folder of an index of `rows` and all before them, which have been indexed."""
        earlier, folder = (self._folder / f"tantivy-{end}" for end in (rows.start, rows.stop))
        if not folder.exists():
            records = (Record.from_bytes(page) for _, page in self.pages(rows, {}))
            texts = (text_of(*decompress(record.texts)) for record in records)
            tantivy_index.build(folder, texts, earlier if rows.start else None)
        return folder

    def _column(self, name, kind, rows):
        for number in range(rows.start // CHUNK, -(-rows.stop // CHUNK)):
            path = self._folder / "chunks" / f"{number}.{name}"
            if not path.exists():
                self._write_chunk(path, number)
            values = msgspec.msgpack.decode(path.read_bytes(), type=list[kind])
            yield from values[max(rows.start - number * CHUNK, 0) : rows.stop - number * CHUNK]

    def _write_chunk(self, path, number):
        columns = zip(*self._writer.chunk(number), strict=True)
        for suffix, column in zip((".pages", ".terms"), columns, strict=True):
            unfinished = path.with_suffix(".unfinished")
            unfinished.write_bytes(msgspec.msgpack.encode(column))
            unfinished.rename(path.with_suffix(suffix))
