"""Stacks and their parts. A part is a document that owns some rows of its stack."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from pagehound.conditions import Condition
from pagehound.documents import editing
from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.errors import BadInput, Conflict
from pagehound.jobs.queues import Priority
from pagehound.metadata import check_spread, merge
from pagehound.records import DocumentRecord
from pagehound.store.collection import Collection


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
            removed_keys=model.removed_keys,
            replaces=model.replaces,
            parent=stack.number,
            offset=pages.start,
        )
        for number, (model, pages) in zip(numbers, plans, strict=True)
    ]


def recut(
    collection: Collection, number: int, cuts: Sequence[range], condition: Condition, actor: str
) -> None:
    """Make `cuts`, which count pages from 0, the stack's parts. Unchanged parts are kept.

    One cut over the whole file makes it a plain document again.
    """

    def attempt(lifecycle: Lifecycle) -> None:
        documents, transaction = lifecycle.documents, lifecycle.transaction
        stack = documents.get(number, transaction)
        parts = documents.find(stack.parts, transaction)
        editing.check(documents, stack, parts, condition)
        if stack.parent:
            raise Conflict(f"This is a part. Send the ranges to {documents.id(stack.parent)}.")
        if stack.status != "ready" or stack.kind != "page":
            raise Conflict("Only a document of pages that is `ready` can be cut.")
        old = {one.pages: one for one in parts.values()} or {stack.pages: stack}
        holders = {page: document for span, document in old.items() for page in span}
        _check_cover(cuts, list(holders))
        if not (plans := [(_heir(stack, cut, holders), cut) for cut in cuts if cut not in old]):
            return
        check_spread(stack.metadata, len(plans))
        if list(cuts) == [stack.pages]:
            new = [lifecycle.join(stack, plans[0][0])]
        else:
            new = list(map(lifecycle.create, new_parts(collection, plans, stack)))
            by_span = old | {part.pages: part for part in new}
            lifecycle.cut(stack, [by_span[cut].number for cut in cuts])
        gone = [old[span] for span in old.keys() - set(cuts)]
        for part in (one for one in gone if one.parent):
            heirs = [heir.number for heir in new if part.number in heir.replaces]
            lifecycle.remove(part, replaced_by=heirs)
        for heir in new:
            lifecycle.pages.stage_disown(transaction, heir.rows)
            lifecycle.schedule(heir, lifecycle.pages.get(heir.rows), Priority.URGENT)
        editing.dissolve_emptied_classes(lifecycle, gone, new)

    change(collection, attempt, actor=actor)


def _heir(
    stack: DocumentRecord, cut: range, holders: Mapping[int, DocumentRecord]
) -> DocumentRecord:
    """What a new part inherits from the documents that held its pages.

    It gets the metadata of all, and the label of those that begin in it if they agree. Pages that
    are cut from the middle of a labelled document are something else, and are classified, unless
    the label is one that the whole stack was given.
    """
    sources = list({holders[page].number: holders[page] for page in cut}.values())
    labelled = [source for source in sources if source.label and source.offset in cut]
    model = replace(stack, label=None, labelled_at=0, routable=True)
    if len({source.label for source in labelled}) == 1:
        model = labelled[0]
    elif stack.parts and stack.label and all(one.label == stack.label for one in sources):
        model = sources[0]
    metadata = {key: value for s in reversed(sources) for key, value in s.metadata.items()}
    return replace(
        model,
        metadata=merge(metadata, {}),
        example=all(source.example for source in sources),
        edited=True,
        removed_keys=tuple({key for s in sources for key in s.removed_keys} - metadata.keys()),
        replaces=tuple(source.number for source in sources),
    )


def _check_cover(cuts: Sequence[range], pages: Sequence[int]) -> None:
    if not all(cuts):
        raise BadInput("A range ends before it begins.")
    counted = sum(map(len, cuts))
    if counted != len(pages) or [page for cut in cuts for page in cut] != list(pages):
        raise BadInput(
            f"The ranges must hold each of the document's {len(pages)} pages once, in order, "
            f"from page {pages[0] + 1} to page {pages[-1] + 1}."
        )
