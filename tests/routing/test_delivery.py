"""The delivery job against a real Redis and a real receiver, on a clock that tests move on."""

import asyncio
import time
from email.utils import formatdate
from itertools import count
from types import SimpleNamespace

import pytest

from pagehound.administration import routes
from pagehound.administration.collections import put_collection
from pagehound.documents.deliveries import replay
from pagehound.errors import Conflict
from pagehound.jobs.types import ForgetDelivery
from pagehound.pipeline.upkeep import forget_delivery
from pagehound.records import Delivery
from pagehound.routing import retries
from pagehound.routing.rules import Route
from pagehound.routing.webhooks import new_secret
from pagehound.settings import Settings
from pagehound.store.deliveries import KEPT_SECONDS, Deliveries
from pagehound.store.store import Store
from workers import delivery
from workers.handlers import Handlers
from workers.loop import Worker

HOUR, DAY = 3600, 86_400


@pytest.fixture
def clock(monkeypatch):
    real = time.time
    moved = SimpleNamespace(ahead=0.0)
    monkeypatch.setattr(time, "time", lambda: real() + moved.ahead)
    return moved


class Outbox:
    """A collection whose jobs run when a test says so."""

    def __init__(self, store, clock):
        self.store, self.clock = store, clock
        self.collection = put_collection(store, "mail", {})
        self.deliveries, self._numbers = Deliveries(self.collection), count()
        upkeep = Handlers(store)
        upkeep.for_store(ForgetDelivery, forget_delivery)
        self._handlers = {**delivery.job_table(Worker(store)).handlers, **upkeep.by_type}

    def route(self, webhook, name="erp"):
        return routes.put_route(self.collection, Route(name, new_secret(), webhook=webhook))[0]

    def add(self, route="erp"):
        event_id = f"evt_{next(self._numbers)}"
        event = Delivery(event_id, "document.classified", route, 1, time.time(), b"{}", "pending")
        self.collection.transact(lambda t: self.deliveries.stage(t, None, event))
        return replay(self.collection, event_id).id

    def run(self, *, after=0):
        """Let time pass, and then run the jobs that the ledger says are due."""
        self.clock.ahead += after
        ledger = self.store.ledger
        for queue in ("delivery", "upkeep"):
            while runs := ledger.claim(queue, 1, 60).runs:
                handler = self._handlers.get(type(runs[0].job))
                ledger.end(runs[0], again=handler and asyncio.run(handler(runs[0])))
        self.collection.reload()

    def run_until_given_up(self, event_id):
        while (event := self.deliveries.get(event_id)).status == "pending":
            self.run(after=max(event.next_try - time.time(), 0))
        return event

    def status(self, event_id):
        return self.deliveries.get(event_id).status


@pytest.fixture
def outbox(redis, redis_url, tmp_path, clock, receiver):
    store = Store(Settings(redis_url=redis_url, blob_url=str(tmp_path), webhook_allow="127.0.0.1"))
    with store.redis:
        opened = Outbox(store, clock)
        opened.route(receiver.url)
        opened.collection.reload()
        yield opened


@pytest.mark.parametrize("downtime", [0, 3 * DAY])
def test_an_event_is_given_up_only_after_a_whole_series_of_attempts(outbox, receiver, downtime):
    receiver.answer = 500, {}
    event_id = outbox.add()
    outbox.run()
    outbox.run(after=downtime)
    event = outbox.run_until_given_up(event_id)
    assert (event.status, event.next_try) == ("failed", None)
    assert len(event.attempts) == len(receiver.requests) == retries.MAX_ATTEMPTS
    assert 0.8 * DAY < event.attempts[-1].at - event.attempts[1].at < 1.3 * DAY

    replay(outbox.collection, event_id)
    outbox.run()
    assert outbox.status(event_id) == "pending"


def test_a_delivered_event_expires_and_a_failed_one_stays(outbox, receiver):
    delivered = outbox.add()
    outbox.run()
    failed = outbox.add()
    routes.delete_route(outbox.collection, "erp")
    outbox.run(after=KEPT_SECONDS - HOUR)
    assert outbox.status(delivered) == "delivered"
    outbox.run(after=2 * HOUR)
    assert [event.id for event in outbox.deliveries.find([delivered, failed])] == [failed]
    assert outbox.deliveries.counts() == {"pending": 0, "delivered": 0, "failed": 1, "cancelled": 0}


@pytest.mark.parametrize("saved", [False, True])
def test_gone_disables_the_route_and_loses_no_event(outbox, receiver, saved):
    receiver.answer = 410, {}
    events = [outbox.add()]
    outbox.run()
    events += (outbox.add() for _ in range(20))
    routes.rotate_secret(outbox.collection, "erp", overlap_seconds=0)
    outbox.run(after=40 * DAY)
    assert len(receiver.requests) == 1
    assert outbox.collection.record.route("erp").disabled_at
    assert outbox.deliveries.get(events[0]).attempts_in_series == 0

    receiver.answer = 204, {}
    if saved:
        outbox.route(receiver.url)
    else:
        routes.enable_route(outbox.collection, "erp")
    outbox.run()
    assert set(map(outbox.status, events)) == {"delivered"}


@pytest.mark.parametrize(
    ("status", "header", "pause"),
    [
        (429, lambda: "600", 600),
        (503, lambda: formatdate(time.time() + 900, usegmt=True), 900),
        (503, lambda: "9" * 400, retries.LONGEST_PAUSE_SECONDS),
    ],
)
def test_retry_after_holds_for_all_that_goes_to_the_receiver(
    outbox, receiver, status, header, pause
):
    outbox.route(receiver.url, "same")
    outbox.route(receiver.url + "elsewhere", "other")
    receiver.answer = status, {"retry-after": header()}
    held = [outbox.add()]
    outbox.run()
    receiver.answer = 204, {}
    held += outbox.add(), outbox.add("same")
    free = outbox.add("other")
    outbox.run(after=pause - 100)
    assert [request.headers["webhook-id"] for request in receiver.requests] == [held[0], free]
    outbox.run(after=101)
    assert set(map(outbox.status, held)) == {"delivered"}


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("Thu, 01 Jan 1970 00:02:00 GMT", 20),
        ("Thursday, 01-Jan-70 00:02:00 GMT", 20),
        ("Thu Jan  1 00:02:00 1970", 20),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 0),
        *((text, None) for text in ("", "soon", "-5", "nan", "²", "Thu, 99 Jan 1970 00:00:00 GMT")),
    ],
)
def test_retry_after_is_read_in_every_form_of_date_and_nonsense_is_ignored(header, seconds):
    assert retries.parse_retry_after(header, now=100) == seconds


@pytest.mark.parametrize("status", [429, 502, 504])
def test_a_receiver_under_load_gets_one_request_at_a_time_until_it_recovers(
    outbox, receiver, status
):
    receiver.answer = status, {}
    events = [outbox.add()]
    for _ in range(6):
        outbox.run(after=60)
    events += (outbox.add() for _ in range(12))
    before = len(receiver.requests)
    outbox.run(after=60)
    assert len(receiver.requests) == before + 1

    receiver.answer, receiver.delay = (204, {}), 0.1
    outbox.run(after=60)
    assert set(map(outbox.status, events)) == {"delivered"}
    assert max(receiver.concurrency) > 1
    assert outbox.deliveries.throttle(receiver.url) is None


def test_a_request_that_was_under_way_neither_ends_nor_shortens_a_pause():
    paused = retries.Throttle(until=600, seconds=1)
    for status in (204, 429):
        assert (
            retries.next_throttle(paused, sent_at=0, now=1, status=status, retry_after=None)
            == paused
        )


def test_old_secrets_sign_beside_the_new_one_until_their_overlap_ends(outbox, receiver):
    secrets = [routes.get_route(outbox.collection, "erp").secret]

    def rotate(seconds):
        rotated = routes.rotate_secret(outbox.collection, "erp", overlap_seconds=seconds)
        secrets.append(rotated.secret)

    def signers():
        outbox.add()
        outbox.run()
        return receiver.requests[-1].signers(*secrets)

    outbox.clock.ahead = -2 * HOUR
    rotate(HOUR)
    outbox.clock.ahead = 0
    assert signers() == secrets[1:]
    for _ in range(routes.MAX_OLD_SECRETS):
        rotate(HOUR)
    outbox.route(receiver.url)
    assert signers() == secrets[1:]
    with pytest.raises(Conflict, match="without an overlap"):
        rotate(HOUR)
    rotate(0)
    assert signers() == secrets[-1:]
