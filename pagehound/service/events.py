"""Turning what happened to a document into deliveries, in the transaction that makes it so."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache

import msgspec
from msgspec.structs import replace

from pagehound.errors import Conflict
from pagehound.routing.rules import Facts, match_routes
from pagehound.service.presenting import Presenter
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import FAILURE, Delivery, DocumentRecord, EventType
from pagehound.store.transaction import Transaction
from pagehound.store.word_store import WordStore
from pagehound.words.page_text import PageText
from pagehound.words.search.matching import page_matches
from pagehound.words.search.query import parse_query


def text_test(load: Callable[[], Sequence[PageText | None]]) -> Callable[[str], bool]:
    """Whether a query matches any page. The pages are loaded only if a route asks."""
    pages = cache(load)

    def has_text(text: str) -> bool:
        query = parse_query(text)
        return any(page and page_matches(query, page) for page in pages())

    return has_text


def stage_outcome(
    transaction: Transaction,
    collection: Collection,
    document: DocumentRecord,
    states: Sequence[PageState],
) -> DocumentRecord:
    """Tell the routes that take a processed document what it is, unless they know.

    Like the next, this returns the document as it must be stored.
    """
    if not (document.routable and collection.record.routes):
        return document
    news, told = _news(document), document.told
    if news is None and any(told.values()):
        return document  # It has gone its way under a label, and only a person can call it back.
    event: EventType = "document.labelled" if document.label else "document.classified"
    if news == FAILURE:
        event = "document.failed"
    document, takers = _offer(collection, document)
    recipients = [name for name in takers if name not in told or told[name] != news]
    return _stage_event(transaction, collection, document, states, event, recipients)


def stage_correction(
    transaction: Transaction,
    collection: Collection,
    document: DocumentRecord,
    previous_label: str | None,
) -> DocumentRecord:
    """A person gave or removed a label. The routes that had the document must hear of it too."""
    if not (document.routable and collection.record.routes):
        return document
    recipients = [name for name, heard in document.told.items() if heard != FAILURE]
    if document.label:
        document, takers = _offer(collection, document)
        recipients += takers
    states = Pages(collection).get(document.rows)
    return _stage_event(
        transaction, collection, document, states, "document.labelled", recipients, previous_label
    )


def _news(document: DocumentRecord) -> str | None:
    return FAILURE if document.status == "failed" else document.sorted_as


def _offer(collection: Collection, document: DocumentRecord) -> tuple[DocumentRecord, list[str]]:
    """The routes that take it. If there is none, it waits for review."""
    outcomes = match_routes(collection.record.routes, _facts(collection, document))
    takers = [outcome.route.name for outcome in outcomes if outcome.fires]
    return replace(document, review=document.review or (None if takers else "no_route")), takers


def _stage_event(
    transaction: Transaction,
    collection: Collection,
    document: DocumentRecord,
    states: Sequence[PageState],
    event: EventType,
    recipients: Sequence[str],
    previous_label: str | None = None,
) -> DocumentRecord:
    names = [route.name for route in collection.record.routes if route.name in recipients]
    if not names:
        return document
    presenter, deliveries, now = Presenter(collection), Deliveries(collection), time.time()
    view = presenter.document(document, states, presenter.examples([document.prediction]))
    if view.prediction:
        view.prediction.neighbours = []
    data = {"collection": collection.record.name, "document": view.model_dump(mode="json")}
    extra = {"previous_label": previous_label} if event == "document.labelled" else {}
    for number, name in enumerate(names, document.events):
        body = {
            "type": event,
            "timestamp": datetime.fromtimestamp(now, UTC),
            "data": {"route": name, **data, **extra},
        }
        delivery = Delivery(
            id=deliveries.new_id(document, number, event),
            type=event,
            route=name,
            document=document.number,
            created_at=now,
            body=msgspec.json.encode(body),
            status="pending",
        )
        _stage_dispatch(transaction, collection, None, delivery)
    told = document.told | dict.fromkeys(names, _news(document))
    return replace(document, events=document.events + len(names), told=told)


def replay(collection: Collection, delivery_id: str) -> Delivery:
    def attempt(transaction: Transaction) -> Delivery:
        delivery = Deliveries(collection).get(delivery_id, transaction)
        return _stage_dispatch(transaction, collection, delivery, delivery)

    return collection.transact(attempt)


def _stage_dispatch(
    transaction: Transaction, collection: Collection, old: Delivery | None, delivery: Delivery
) -> Delivery:
    """Start `delivery` towards where its route leads now."""
    route, now = collection.record.route(delivery.route), time.time()
    if route is None:
        raise Conflict(f"The route `{delivery.route}` was deleted. Create it again, then replay.")
    if route.stream:
        delivery = replace(delivery, status="delivered", stream=route.stream, next_try=None)
    else:
        delivery = replace(delivery, status="pending", stream=None, next_try=now, started_at=now)
        collection.stage_job(transaction, "deliver", delivery.route)
    Deliveries(collection).stage(transaction, old, delivery)
    return delivery


def _facts(collection: Collection, document: DocumentRecord) -> Facts:
    predicted = document.prediction.confidence if document.prediction else 0
    words = WordStore(collection.redis, collection.prefix)
    return Facts(
        label=document.sorted_as,
        confidence=1 if document.label else predicted,
        failed=document.status == "failed",
        metadata=document.metadata,
        has_text=text_test(lambda: words.pages(document.rows)),
    )
