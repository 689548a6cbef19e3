"""From the `filter` parameter to the documents and pages that it admits."""

from datetime import UTC, date, datetime, time

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pagehound.errors import BadInput
from pagehound.indexes.caches import CollectionCache
from pagehound.indexes.catalogue import Catalogue
from pagehound.labels import normal_label
from pagehound.metadata import Metadata, allowed_values, bounds, parse_object, sortable_ranges
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents, Flag, label_code
from pagehound.store.labels import Labels
from pagehound.store.pages import Pages

Mask = NDArray[np.bool_]

_FILTERS_KEPT = 4


def parse_filter(text: str | None) -> Metadata:
    return parse_object(text, "`filter`") if text else {}


class Selection:
    """The documents that pass a filter, to be narrowed further. `catalogue` must be fresh."""

    def __init__(self, collection: Collection, catalogue: Catalogue, conditions: Metadata) -> None:
        self._collection, self._catalogue = collection, catalogue
        self.mask: Mask = catalogue.documents["flags"] != 0
        """By document number."""
        for field, condition in conditions.items():
            if field in ("label", "predicted_label", "sorted_as"):
                self.keep_labelled(field, condition)
            elif field in ("created_at", "updated_at"):
                self._keep(_within(catalogue.documents[field], field, condition))
            else:
                self.keep_numbers(_look_up(Documents(collection), field, condition))

    def keep_labelled(self, field: str, condition: object) -> None:
        self._keep(_labelled(self._collection, self._catalogue, field, condition))

    def keep_flagged(self, flag: Flag, *, wanted: bool = True) -> None:
        self._keep((self._catalogue.documents["flags"] & flag.value != 0) == wanted)

    def keep_hardly_read(self) -> None:
        owners, rows = self._catalogue.rows["document"], Pages(self._collection).hardly_read()
        self.keep_numbers(owners[[row for row in rows if row < len(owners)]].tolist())

    def keep_numbers(self, numbers: ArrayLike) -> None:
        named, found = np.asarray(numbers, np.int64), np.zeros_like(self.mask)
        found[named[named < len(found)]] = True
        self._keep(found)

    def _keep(self, mask: Mask) -> None:
        self.mask &= mask[: len(self.mask)]  # the catalogue may have grown meanwhile


def _labelled(collection: Collection, catalogue: Catalogue, field: str, condition: object) -> Mask:
    if isinstance(condition, dict) and field == "label":
        low, high = bounds(field, condition)
        names = Labels(collection).given()
        labels: list[str | None] = [
            name for name in names if str(low or name) <= name <= str(high or name)
        ]
    else:
        values = allowed_values(field, condition)
        if any(not isinstance(value, str | None) for value in values):
            raise BadInput(f"`{field}` takes strings, or null for none.")
        known = Labels(collection)
        labels = [(name and known.spelling(name)) or name for name in map(_normal, values)]
    codes = catalogue.documents["label"]
    given = catalogue.documents["flags"][: len(codes)] & Flag.LABELLED.value != 0
    own = codes if field == "sorted_as" else np.where(given == (field == "label"), codes, 0)
    return np.isin(own, np.array([label_code(label) for label in labels], np.uint64))


def _normal(label: str | None) -> str | None:
    return label and normal_label(label)


def _within(seconds: NDArray[np.uint32], field: str, condition: object) -> Mask:
    if isinstance(condition, dict):
        low, high = bounds(field, condition)
        periods = [
            (_period(field, low)[0] if low else 0, _period(field, high)[1] if high else np.inf)
        ]
    else:
        periods = [_period(field, value) for value in allowed_values(field, condition)]
    mask = np.zeros(len(seconds), np.bool_)
    for start, end in periods:
        mask |= (seconds >= start) & (seconds <= end)
    return mask


def _period(field: str, text: object) -> tuple[float, float]:
    """The first and last second that a date or time stands for. Without an offset it is UTC."""
    try:
        if isinstance(text, str) and len(text) <= len("2024-12-31"):
            start = datetime.combine(date.fromisoformat(text), time(), UTC).timestamp()
            return start, start + 86_399
        moment = datetime.fromisoformat(text)  # type: ignore[arg-type]
        second = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).timestamp()
    except (TypeError, ValueError, OverflowError):
        raise BadInput(
            f'`{field}` takes ISO dates or times, such as "2024-12-31" or "2024-12-31T09:00:00Z".'
        ) from None
    return second, second


def _look_up(documents: Documents, field: str, condition: object) -> ArrayLike:
    if field.startswith("metadata."):
        return documents.with_metadata(sortable_ranges(field.removeprefix("metadata."), condition))
    if field == "document_id":
        numbers = (documents.number(str(value)) for value in allowed_values(field, condition))
        return list(documents.with_parts(numbers))
    raise BadInput(
        f"`filter` has no field `{field}`. Use label, predicted_label, sorted_as, document_id, "
        f"created_at, updated_at or metadata.{field}."
    )


def filtered_rows(collection: Collection, cache: CollectionCache, text: str | None) -> Mask | None:
    """The findable rows that pass, or None if there is no filter."""
    if not (text and (conditions := parse_filter(text))):
        return None
    catalogue = cache.catalogue.refresh(collection)
    if (rows := cache.filtered_rows.get(key := (text, catalogue.position))) is None:
        rows = catalogue.rows_of(Selection(collection, catalogue, conditions).mask)
        rows &= catalogue.rows["findable"][: len(rows)]
        cache.filtered_rows = dict([*cache.filtered_rows.items(), (key, rows)][-_FILTERS_KEPT:])
    return rows
