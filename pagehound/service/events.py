"""Turning what happened to a document into deliveries, in the transaction that makes it so."""

import time
from collections.abc import Callable, Sequence
from collections.abc import Collection as Among
from datetime import UTC, datetime
from functools import cache

import msgspec
from msgspec.structs import replace

from pagehound.errors import Conflict
from pagehound.routing.rules import Facts, match_routes
from pagehound.service.presenting import Presenter
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.pages import PageState
from pagehound.store.records import Delivery, DocumentRecord, EventType
from pagehound.store.transaction import Transaction
from pagehound.store.word_store import WordStore
from pagehound.words.matching import page_matches
from pagehound.words.page_text import PageText
from pagehound.words.query import parse_query


def text_test(load: Callable[[], Sequence[PageText | None]]) -> Callable[[str], bool]:
    """Whether a query matches any page. The pages are loaded only if a route asks."""
    pages = cache(load)

    def has_text(text: str) -> bool:
        query = parse_query(text)
        return any(page and page_matches(query, page) for page in pages())

    return has_text


def stage_events(
    transaction: Transaction,
    collection: Collection,
    document: DocumentRecord,
    states: Sequence[PageState],
    event: EventType,
    *,
    previous_label: str | None = None,
    told: Among[str] = (),
) -> DocumentRecord:
    """Send `event` down the routes that take `document`, but for those already `told`.

    Returns the document as it must be stored: with its events, and in review if none took it.
    """
    routes = collection.record.routes
    if not routes:
        return document
    outcomes = match_routes(routes, _facts(collection, document))
    takers = [outcome.route.name for outcome in outcomes if outcome.fires]
    # Whoever was sent a document under one label must hear of the next.
    earlier = document.routes if event == "document.labelled" else ()
    recipients = [r for r in routes if r.name in (*takers, *earlier) and r.name not in told]
    first_event = document.events
    document = replace(document, events=first_event + len(recipients))
    if event != "document.failed":
        document = replace(
            document,
            routes=tuple(dict.fromkeys((*document.routes, *takers))),
            review=document.review or (None if takers else "no_route"),
        )
    if not recipients:
        return document

    presenter, deliveries, now = Presenter(collection), Deliveries(collection), time.time()
    view = presenter.document(document, states, presenter.examples([document.prediction]))
    if view.prediction:
        view.prediction.neighbours = []
    data = {"collection": collection.record.name, "document": view.model_dump(mode="json")}
    extra = {"previous_label": previous_label} if event == "document.labelled" else {}
    for number, route in enumerate(recipients, first_event):
        body = {
            "type": event,
            "timestamp": datetime.fromtimestamp(now, UTC),
            "data": {"route": route.name, **data, **extra},
        }
        delivery = Delivery(
            id=deliveries.id(document.number, number),
            type=event,
            route=route.name,
            document=document.number,
            created_at=now,
            body=msgspec.json.encode(body),
            status="pending",
        )
        _stage_dispatch(transaction, collection, None, delivery)
    return document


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
