"""Users' metadata: its limits, and the one meaning of a condition on it.

Values become byte strings that sort as the values do. Filters look ranges of them up in Redis,
and routes test the same ranges against one document, so the two cannot disagree.
"""

import json
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any

from pagehound.errors import BadInput, TooLarge

Metadata = dict[str, Any]
Range = tuple[bytes, bytes]
"""Both ends included."""

MAX_BYTES = 65_536
MAX_DEPTH = 16
MAX_VALUES = 2000
MAX_PATH_LENGTH = 256
MAX_ALLOWED_VALUES = 10_000
MAX_SPREAD_VALUES, MAX_SPREAD_BYTES = 200_000, 32 * 2**20


def check_json(value: object, what: str, max_bytes: int = MAX_BYTES) -> None:
    """Refuse JSON that is too large, too deep, or could not be stored and returned unchanged."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if any(isinstance(item, int) and not -(2**63) <= item < 2**63 for item in level):
            raise BadInput(f"{what} holds an integer beyond 64 bits. Send it as a string.")
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    if level:
        raise BadInput(f"{what} is nested more than {MAX_DEPTH} deep. Flatten it.")
    try:
        size = len(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())
    except ValueError:
        raise BadInput(f"{what} holds NaN, Infinity or text that is not Unicode.") from None
    if size > max_bytes:
        raise TooLarge(f"{what} takes {size:,} bytes, and the limit is {max_bytes:,}.")


def parse_object(text: str, what: str, max_bytes: int = MAX_BYTES) -> Metadata:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{what} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise BadInput(f'{what} must be a JSON object, such as {{"name": "value"}}.')
    check_json(value, what, max_bytes)
    return value


def merge(metadata: Metadata, changes: Metadata) -> Metadata:
    """Top-level keys are replaced, and removed by null."""
    merged = {k: v for k, v in (metadata | changes).items() if changes.get(k, True) is not None}
    check_json(merged, "`metadata`")
    check_spread(merged, 1)
    return merged


def check_spread(metadata: Metadata, documents: int) -> None:
    """Refuse metadata that is too much to index for that many documents in one transaction."""
    paths = [path for key, value in metadata.items() for path, _ in _leaves(key, value)]
    if len(paths) > MAX_VALUES:
        raise TooLarge(f"`metadata` has {len(paths):,} values, and the limit is {MAX_VALUES:,}.")
    size = len(json.dumps(metadata)) + sum(map(len, paths))
    if len(paths) * documents > MAX_SPREAD_VALUES or size * documents > MAX_SPREAD_BYTES:
        raise TooLarge(
            f"This `metadata` is too much to give to {documents:,} documents or pages in one "
            "request. Send fewer at a time, or less metadata."
        )


def sortable_entries(metadata: Metadata) -> set[bytes]:
    """An entry for each value, under its dotted path. A list gives one for each of its items."""
    return {_entry(*leaf) for key, value in metadata.items() for leaf in _leaves(key, value)}


def sortable_ranges(path: str, condition: object) -> list[Range]:
    """Where the entries lie that meet a value, a list of allowed values, or `gte` and `lte`."""
    if len(path) > MAX_PATH_LENGTH:
        raise BadInput(f"No key of `metadata` has more than {MAX_PATH_LENGTH} characters.")
    if not isinstance(condition, dict):
        entries = (_entry(path, value) for value in allowed_values(path, condition))
        return [(entry, entry) for entry in entries]
    low, high = (None if end is None else _entry(path, end) for end in bounds(path, condition))
    kind = (low or high or b"")[: len(_text(path)) + 1]
    if high and not high.startswith(kind):
        raise BadInput(f"`gte` and `lte` of `{path}` must both be numbers, or both be strings.")
    return [(low or kind, high or kind + b"\xff" * 20)]


def meets(metadata: Metadata, path: str, condition: object) -> bool:
    entries, ranges = sorted(sortable_entries(metadata)), sortable_ranges(path, condition)
    return any(bisect_left(entries, low) < bisect_right(entries, high) for low, high in ranges)


def allowed_values(path: str, condition: object) -> list[Any]:
    values = condition if isinstance(condition, list) else [condition]
    if len(values) > MAX_ALLOWED_VALUES:
        raise TooLarge(f"`{path}` lists more than {MAX_ALLOWED_VALUES:,} values.")
    if any(isinstance(value, dict | list) for value in values):
        raise BadInput(f"`{path}` takes a plain value, or a list of plain values.")
    return values


def bounds(path: str, condition: Metadata) -> tuple[Any, Any]:
    ends = condition.values()
    if not ends or condition.keys() - {"gte", "lte"}:
        raise BadInput(f"A range for `{path}` takes `gte`, `lte` or both, and nothing else.")
    if any(type(end) not in (str, int, float) for end in ends):
        raise BadInput(f"`gte` and `lte` of `{path}` must be numbers or strings.")
    return condition.get("gte"), condition.get("lte")


def _leaves(path: str, value: object) -> Iterator[tuple[str, object]]:
    if len(path) > MAX_PATH_LENGTH:
        raise TooLarge(f"A key of `metadata` has more than {MAX_PATH_LENGTH} characters.")
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(f"{path}.{key}", child)
    elif isinstance(value, list):
        for child in value:
            yield from _leaves(path, child)
    else:
        yield path, value


def _entry(path: str, value: object) -> bytes:
    if isinstance(value, str):
        return _text(path) + b"s" + _text(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _text(path) + b"n" + _number(value)
    return _text(path) + b"k" + _text(json.dumps(value))


def _text(text: str) -> bytes:
    return text.encode().replace(b"\1", b"\1\2").replace(b"\0", b"\1\1") + b"\0"


def _number(number: float) -> bytes:
    nearest = number + 0.0
    (bits,) = struct.unpack(">Q", struct.pack(">d", nearest))
    # Integers beyond 2**53 share a float; what is left over tells them apart.
    rest = int(number) - int(nearest)
    return struct.pack(">QH", bits ^ (2**64 - 1 if nearest < 0 else 2**63), rest + 2**15)
