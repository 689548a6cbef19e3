"""When a webhook is tried again, and how a receiver that is under load is spared."""

import random
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from msgspec import Struct

MAX_ATTEMPTS = 45
"""With the pauses of `next_try`, these take a little more than a day."""
LONGEST_PAUSE_SECONDS = 3600

_GROWTH = 1.5
_LONGEST_SLOWDOWN_SECONDS = 30
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


class Throttle(Struct, frozen=True):
    """Nothing goes to the receiver before `until`, and after that one request at a time."""

    until: float
    seconds: float
    """The pause that is taken if the receiver names none. It doubles while the load lasts."""


def next_try(failures: int, now: float) -> float | None:
    """When to try after so many failed attempts, or None if it is time to give up.

    Attempts are counted, and not the time since the first, so that downtime uses up none.
    """
    if failures >= MAX_ATTEMPTS:
        return None
    pause = min(_GROWTH ** (failures - 1), LONGEST_PAUSE_SECONDS)
    return now + pause * random.uniform(0.8, 1.2)


def parse_retry_after(header: str, now: float) -> float | None:
    """The seconds to wait, from a number or a date (RFC 9110, 10.2.3). None for anything else."""
    with suppress(ValueError, OverflowError):
        if header.isdecimal():
            seconds = float(header)
        else:
            date = parsedate_to_datetime(header)
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now
        return min(max(seconds, 0), LONGEST_PAUSE_SECONDS)
    return None


def next_throttle(
    old: Throttle | None, *, sent_at: float, now: float, status: int, retry_after: float | None
) -> Throttle | None:
    """The receiver's throttle after it has answered a request with `status`."""
    # A request that was under way when the pause began cannot show that the load has ended.
    overlapped = old is not None and sent_at < old.until
    if status not in _OVERLOADED and retry_after is None:
        return old if overlapped else None
    if old is None:
        return Throttle(now + (retry_after or 1), 1)
    seconds = old.seconds if overlapped else min(2 * old.seconds, _LONGEST_SLOWDOWN_SECONDS)
    return Throttle(max(old.until, now + (retry_after or seconds)), seconds)
