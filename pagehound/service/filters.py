"""From the `filter` parameter to the documents and pages that it admits."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import BadInput
from pagehound.metadata import Metadata, allowed_values, bounds, parse_object, sortable_ranges
from pagehound.service.labels import normal_label
from pagehound.service.mirrors import Catalogue
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents, Flag, label_code
from pagehound.store.pages import Pages

Mask = NDArray[np.bool_]


def parse_filter(text: str | None) -> Metadata:
    return parse_object(text, "`filter`") if text else {}


class Choice:
    """The documents that pass a filter, to be narrowed further. `catalogue` must be fresh."""

    def __init__(self, collection: Collection, catalogue: Catalogue, conditions: Metadata) -> None:
        self._collection, self._catalogue = collection, catalogue
        self.mask: Mask = catalogue.documents["flags"] != 0
        """By document number."""
        for field, condition in conditions.items():
            if field in ("label", "predicted_label", "sorted_as"):
                self.keep_labelled(field, condition)
            elif field == "created_at":
                self._keep(_created(catalogue.documents["created_at"], condition))
            else:
                self.keep_numbers(_look_up(Documents(collection), field, condition))

    def keep_labelled(self, field: str, condition: object) -> None:
        self._keep(_labelled(self._collection, self._catalogue, field, condition))

    def keep_flagged(self, flag: Flag, *, wanted: bool = True) -> None:
        self._keep((self._catalogue.documents["flags"] & flag.value != 0) == wanted)

    def keep_hardly_read(self) -> None:
        owners, rows = self._catalogue.rows["document"], Pages(self._collection).hardly_read()
        self.keep_numbers(owners[[row for row in rows if row < len(owners)]].tolist())

    def keep_numbers(self, numbers: Iterable[int]) -> None:
        named, found = np.fromiter(numbers, np.int64), np.zeros_like(self.mask)
        found[named[named < len(found)]] = True
        self._keep(found)

    def _keep(self, mask: Mask) -> None:
        self.mask &= mask[: len(self.mask)]  # the catalogue may have grown meanwhile


def _labelled(collection: Collection, catalogue: Catalogue, field: str, condition: object) -> Mask:
    if isinstance(condition, dict) and field == "label":
        low, high = bounds(field, condition)
        names = Documents(collection).label_counts()
        labels: list[str | None] = [
            name for name in names if str(low or name) <= name <= str(high or name)
        ]
    else:
        values = allowed_values(field, condition)
        if any(not isinstance(value, str | None) for value in values):
            raise BadInput(f"`{field}` takes strings, or null for none.")
        labels = [value and normal_label(value) for value in values]
    codes = catalogue.documents["label"]
    given = catalogue.documents["flags"][: len(codes)] & Flag.LABELLED.value != 0
    own = codes if field == "sorted_as" else np.where(given == (field == "label"), codes, 0)
    return np.isin(own, np.array([label_code(label) for label in labels], np.uint64))


def _created(seconds: NDArray[np.uint32], condition: object) -> Mask:
    if isinstance(condition, dict):
        low, high = bounds("created_at", condition)
        periods = [(_period(low)[0] if low else 0, _period(high)[1] if high else np.inf)]
    else:
        periods = [_period(value) for value in allowed_values("created_at", condition)]
    mask = np.zeros(len(seconds), np.bool_)
    for start, end in periods:
        mask |= (seconds >= start) & (seconds <= end)
    return mask


def _period(text: object) -> tuple[float, float]:
    """The first and last second that a date or time stands for. Without an offset it is UTC."""
    try:
        if isinstance(text, str) and len(text) <= len("2024-12-31"):
            start = datetime.combine(date.fromisoformat(text), time(), UTC).timestamp()
            return start, start + 86_399
        moment = datetime.fromisoformat(text)  # type: ignore[arg-type]
        second = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).timestamp()
    except (TypeError, ValueError, OverflowError):
        raise BadInput(
            '`created_at` takes ISO dates or times, such as "2024-12-31" or "2024-12-31T09:00:00Z".'
        ) from None
    return second, second


def _look_up(documents: Documents, field: str, condition: object) -> list[int]:
    if field.startswith("metadata."):
        return documents.with_metadata(sortable_ranges(field.removeprefix("metadata."), condition))
    if field == "document_id":
        numbers = (documents.number(str(value)) for value in allowed_values(field, condition))
        found = documents.find(numbers).values()
        return [number for document in found for number in (document.number, *document.parts)]
    raise BadInput(
        f"`filter` has no field `{field}`. Use label, predicted_label, sorted_as, document_id, "
        f"created_at or metadata.{field}."
    )


class FilterCache:
    """The rows of the last few filters, for as long as the collection does not change."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._slot = lru_cache(maxsize=4)(lambda text, position: list[Mask]())

    def rows(self, collection: Collection, text: str | None) -> Mask | None:
        """The findable rows that pass, or None if there is no filter."""
        if not (conditions := parse_filter(text)):
            return None
        catalogue = self._catalogue.refresh(collection)
        if not (slot := self._slot(text, catalogue.position)):
            rows = catalogue.rows_of(Choice(collection, catalogue, conditions).mask)
            slot.append(rows & catalogue.rows["findable"][: len(rows)])
        return slot[0]
