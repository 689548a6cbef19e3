"""Send a batch of files, leaving out what the server has."""

import hashlib
import itertools
import json
from dataclasses import dataclass, replace
from typing import Literal

from app.cli.client import Client, Json, unreadable
from app.cli.walk import Item
from pagehound.errors import BadInput, Conflict, Forbidden, PagehoundError
from pagehound.imaging.limits import check_bytes
from pagehound.labels import normal_label


@dataclass(frozen=True, slots=True)
class Outcome:
    item: Item
    result: Literal["added", "updated", "skipped", "failed"]
    document: Json | None = None
    error: PagehoundError | None = None
    kept_edits: bool = False
    """The document was edited on the server, and stays so although `item` says otherwise."""

    def with_document(self, document: Json | None) -> "Outcome":
        if document and document["status"] == "failed":
            return Outcome(self.item, "failed", document, PagehoundError(document["error"]))
        return replace(self, document=document)


class Sender:
    """Safe for threads."""

    def __init__(
        self, client: Client, *, kind: str = "page", split: str = "none", overwrite: bool = False
    ) -> None:
        self.client = client
        self._kind, self._split, self._overwrite = kind, split, overwrite
        self._described: dict[str, Item] = {}

    def send(self, batch: list[Item]) -> list[Outcome]:
        outcomes, hashed = [], []
        for given in batch:
            try:
                item = replace(given, label=normal_label(given.label or ""))
                hashed.append((item, self._digest(item)))
            except BadInput as error:
                outcomes.append(Outcome(given, "failed", error=error))
        stored = self._look_up(hashed)
        plans = [self._plan(i, digest, stored.get(i.external_id or digest)) for i, digest in hashed]
        outcomes += (plan for plan in plans if plan.result == "skipped")
        wanted = (plan for plan in plans if plan.result != "skipped")
        for _, alike in itertools.groupby(wanted, lambda plan: _request_key(plan.item)):
            outcomes += self._upload(list(alike))
        return outcomes

    def _digest(self, item: Item) -> str:
        if item.fault:
            raise BadInput(item.fault)
        try:
            check_bytes(item.path.stat().st_size)
            with item.path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise unreadable(error) from error
        if (item.label or item.metadata) and not item.external_id:
            twin = self._described.setdefault(digest, item)
            if _contradicts(item, twin.label or item.label, twin.metadata) and twin.path.exists():
                raise BadInput(f"It is a copy of {twin.path}, which has another label or metadata.")
        return digest

    def _look_up(self, hashed: list[tuple[Item, str]]) -> dict[str, Json]:
        question = {
            "sha256": [digest for item, digest in hashed if not item.external_id],
            "external_id": [item.external_id for item, _ in hashed if item.external_id],
        }
        try:
            answer = self.client.call("POST", "/documents/lookup", json=question)
        except Forbidden:  # an upload-only key
            return {}
        return {d["external_id"] or d["sha256"]: d for d in answer["documents"]}

    def _plan(self, item: Item, digest: str, document: Json | None) -> Outcome:
        """The outcome to expect. A file is skipped unless sending it changes or tells something."""
        if document is None:
            return Outcome(item, "added")
        held = document["metadata"]
        contradicts = _contradicts(item, document["label"], held)
        edited = any(one.get("edited") for one in (document, *document["parts"]))
        kept = contradicts and edited and not self._overwrite
        wanted = (
            (contradicts and not kept)
            or any(key not in held for key, value in item.metadata.items() if value is not None)
            or document["status"] == "failed"
            or (document["sha256"], document["kind"], document["split"])
            != (digest, self._kind, self._split)
        )
        return Outcome(item, "updated" if wanted else "skipped", document, kept_edits=kept)

    def _upload(self, plans: list[Outcome]) -> list[Outcome]:
        first = plans[0].item
        fields = {
            "kind": self._kind,
            "split": self._split,
            "label": first.label or "",
            "metadata": json.dumps(first.metadata),
            "external_id": first.external_id or "",
            "keep_edits": not self._overwrite,
        }
        try:
            files = [(plan.item.name, plan.item.path) for plan in plans]
            documents = self.client.send("/documents", files, data=fields)["documents"]
        except (BadInput, Conflict) as error:
            if len(plans) > 1:  # find the one at fault
                return [outcome for plan in plans for outcome in self._upload([plan])]
            return [Outcome(first, "failed", error=error)]
        outcomes = []
        for plan, document in zip(plans, documents, strict=True):
            copied = plan.result == "added" and document["duplicate"]
            outcome = replace(plan, result="skipped") if copied else plan
            outcomes.append(outcome.with_document(document))
        return outcomes


def _contradicts(item: Item, label: str | None, metadata: Json) -> bool:
    return item.label not in (None, label) or any(
        metadata.get(key, value) != value for key, value in item.metadata.items()
    )


def _request_key(item: Item) -> object:
    """Files share a request if they share this. An external id names just one."""
    return item.label, item.metadata, item.external_id and item.path
