"""Stacks and their parts. A part is a document that owns some rows of its stack."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from pagehound.errors import BadInput, Conflict
from pagehound.metadata import check_spread, merge
from pagehound.service.erasure import stage_record_removal
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages
from pagehound.store.records import DocumentRecord
from pagehound.store.transaction import Transaction


def new_parts(
    collection: Collection, plans: Sequence[tuple[DocumentRecord, range]], stack: DocumentRecord
) -> list[DocumentRecord]:
    """A part for each plan: the document whose label and metadata it inherits, and its pages."""
    numbers, _ = collection.allocate(documents=len(plans))
    return [
        DocumentRecord(
            number=number,
            filename=stack.filename,
            sha256=stack.sha256,
            created_at=stack.created_at,
            first_row=stack.first_row + pages.start,
            page_count=len(pages),
            status="processing",
            routable=model.routable,
            label=model.label,
            labelled_at=model.labelled_at,
            metadata=model.metadata,
            example=model.example,
            edited=model.edited,
            parent=stack.number,
            offset=pages.start,
        )
        for number, (model, pages) in zip(numbers, plans, strict=True)
    ]


def recut(collection: Collection, number: int, cuts: Sequence[range]) -> None:
    """Make `cuts`, which count pages from 0, the stack's parts. Unchanged parts are kept."""
    documents, pages = Documents(collection), Pages(collection)

    def attempt(transaction: Transaction) -> None:
        stack = documents.get(number, transaction)
        if stack.parent:
            raise Conflict(f"This is a part. Send the ranges to {documents.id(stack.parent)}.")
        if stack.status != "ready" or stack.kind != "page":
            raise Conflict("Only a document of pages that is `ready` can be cut.")
        old = {p.pages: p for p in documents.find(stack.parts, transaction).values()}
        before = old or {stack.pages: stack}
        holders = {page: document for span, document in before.items() for page in span}
        _check_cover(cuts, list(holders))
        plans = [(_heir(stack, cut, holders), cut) for cut in cuts if cut not in old]
        check_spread(stack.metadata, len(plans))
        new = {part.pages: part for part in new_parts(collection, plans, stack)}
        for span in old.keys() - set(cuts):
            stage_record_removal(transaction, collection, old[span])
        for part in new.values():
            documents.stage(transaction, None, part)
            pages.stage_disown(transaction, part.rows)
        if new:
            parts = tuple((new.get(cut) or old[cut]).number for cut in cuts)
            label = stack.label if stack.parts else None
            changed = replace(
                stack, status="processing", parts=parts, label=label, prediction=None, review=None
            )
            documents.stage(transaction, stack, changed)
            collection.stage_job(transaction, "advance", number, 1)

    collection.transact(attempt)


def _heir(
    stack: DocumentRecord, cut: range, holders: Mapping[int, DocumentRecord]
) -> DocumentRecord:
    """What a new part inherits from the documents that held its pages.

    It gets the metadata of all, and the label of those that begin in it if they agree. Pages that
    are cut from the middle of a labelled document are something else, and are classified.
    """
    sources = list({holders[page].number: holders[page] for page in cut}.values())
    labelled = [source for source in sources if source.label and source.offset in cut]
    model = replace(stack, label=None, labelled_at=0, routable=True)
    if len({source.label for source in labelled}) == 1:
        model = labelled[0]
    elif stack.parts and stack.label and not labelled:
        model = stack
    metadata = {key: value for s in reversed(sources) for key, value in s.metadata.items()}
    edited = any(source.is_edited for source in sources)
    return replace(model, metadata=merge(metadata, {}), edited=edited)


def _check_cover(cuts: Sequence[range], pages: Sequence[int]) -> None:
    if not all(cuts):
        raise BadInput("A range ends before it begins.")
    counted = sum(map(len, cuts))
    if counted != len(pages) or [page for cut in cuts for page in cut] != list(pages):
        raise BadInput(
            f"The ranges must hold each of the document's {len(pages)} pages once, in order, "
            f"from page {pages[0] + 1} to page {pages[-1] + 1}."
        )
