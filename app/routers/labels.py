"""A collection's labels, and how well its examples teach them."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import Field

from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import COLLECTION, Body, CurrentFrontEnd, CurrentKey, Label, OpenCollection
from pagehound.documents import renaming
from pagehound.labels import normal_label
from pagehound.queries.labels import Evaluation, LabelCount, count_labels, evaluate_examples
from pagehound.queries.views import View

router = APIRouter(tags=["Collections"], route_class=OneTurnRoute)


class LabelList(View):
    labels: list[LabelCount]
    next_cursor: str | None = Field(examples=[None])


class LabelChange(Body):
    name: Label = Field(examples=["supplier-invoice"])
    """If the collection has this label already, the two become one class."""


class RenamedLabel(View):
    label: str = Field(examples=["supplier-invoice"])
    merged: bool
    routes: list[str] = Field(examples=[["invoices"]])
    """The routes that named the old label, and now name the new one."""
    unchanged_routes: list[str] = Field(examples=[[]])
    """Routes that still name the old label, because the other class has routes of its own."""


@router.get(COLLECTION + "/labels")
def list_labels(collection: OpenCollection, paging: Paging) -> LabelList:
    """The labels that documents have, by name."""
    labels, next_cursor = paging.cut(count_labels(collection))
    return LabelList(labels=labels, next_cursor=next_cursor)


@router.patch(
    COLLECTION + "/labels/{label:path}",
    responses={202: {"model": RenamedLabel, "description": "Still reaching a large collection."}},
)
def rename_label(
    collection: OpenCollection,
    key: CurrentKey,
    response: Response,
    label: Annotated[str, Path(examples=["invoice"])],
    change: LabelChange,
) -> RenamedLabel:
    """Rename a label, or merge it into another, in documents, predictions and routes.

    The change feed lists the documents. No route fires, unless a merge settles a doubt.
    """
    renamed = renaming.rename_label(collection, normal_label(label) or "", change.name, key.name)
    response.status_code = 200 if renamed.done else 202
    return RenamedLabel(**renamed._asdict())


@router.get(COLLECTION + "/evaluation")
def get_evaluation(collection: OpenCollection, front_end: CurrentFrontEnd) -> Evaluation:
    """The accuracy and review rate to expect, cross-validated on the collection's examples."""
    return evaluate_examples(collection, front_end.caches.of(collection))
