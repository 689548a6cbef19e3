"""What an ingestion has come to, for people and for scripts."""

from collections import Counter
from pathlib import Path

from app.cli.answers import label_of
from app.cli.client import Json
from app.cli.sender import Outcome
from app.cli.terminal import count, note, percent, print_json, print_table, say

_WORDS = {"added": "added", "updated": "updated", "skipped": "already there", "failed": "failed"}
_CLASSES_SHOWN = 20


def as_entry(outcome: Outcome) -> Json:
    document = outcome.document or {}
    prediction = document.get("prediction") or {}
    return {
        "file": str(outcome.item.path),
        "result": outcome.result,
        "error": outcome.error and str(outcome.error),
        "kept_edits": outcome.kept_edits,
        "document_id": document.get("id"),
        "status": document.get("status"),
        "label": document.get("label"),
        "predicted_label": prediction.get("label"),
        "confidence": prediction.get("confidence"),
        "review": document.get("review"),
        "parts": len(document.get("parts", ())),
        "unreadable_pages": [p["number"] for p in document.get("pages", ()) if p["error"]],
    }


def as_line(outcome: Outcome) -> str:
    entry = as_entry(outcome)
    facts = [_WORDS[outcome.result]]
    if entry["label"]:
        facts.append(f"an example of {entry['label']}")
    if entry["kept_edits"]:
        facts.append("its corrections are kept")
    if entry["predicted_label"]:
        facts.append(f"{entry['predicted_label']} ({percent(entry['confidence'])})")
    if outcome.document and (parts := outcome.document["parts"]):
        facts.append(f"cut into {count(len(parts), 'document')} ({_fates(parts)})")
    if entry["review"]:
        facts.append("waits for review")
    return f"{entry['file']}: {', '.join(facts)}. {entry['error'] or ''}".rstrip()


def _fates(parts: list[Json]) -> str:
    fates = Counter(
        "to review" if part["review"] else label_of(part) or "unsorted" for part in parts
    )
    return ", ".join(f"{number:,} {fate}" for fate, number in fates.most_common())


class Report:
    def __init__(self) -> None:
        self._entries: dict[Path, Json] = {}
        self._classes: Counter[tuple[str, str]] = Counter()
        self._in_review = 0

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def failures(self) -> list[Json]:
        return [entry for entry in self._in_order() if entry["result"] == "failed"]

    def add(self, outcome: Outcome) -> None:
        self._entries[outcome.item.path] = as_entry(outcome)
        if outcome.document and outcome.result in ("added", "updated"):
            for document in outcome.document["parts"] or [outcome.document]:
                self._in_review += bool(document["review"])
                if label := label_of(document):
                    self._classes[label, "examples" if document["label"] else "predicted"] += 1

    def print_json(self, collection: str, seconds: float) -> None:
        totals = dict.fromkeys(_WORDS, 0) | self._totals()
        print_json(
            {"collection": collection, **totals, "seconds": round(seconds, 2)}
            | {"files": self._in_order()}
        )

    def print(self, console_url: str, seconds: float) -> None:
        labels = sorted({label for label, _ in self._classes})
        if 0 < len(labels) <= _CLASSES_SHOWN:
            rows = (
                [label, *(f"{self._classes[label, how]:,}" for how in ("examples", "predicted"))]
                for label in labels
            )
            print_table(["Label", "Examples", "Predicted"], rows)
            say()
        totals = self._totals()
        parts = [
            f"{totals[result]:,} {words}" for result, words in _WORDS.items() if totals[result]
        ]
        say(f"{count(len(self), 'file')} in {seconds:.1f} s: {', '.join(parts) or 'none done'}.")
        if cuts := [entry["parts"] for entry in self._entries.values() if entry["parts"]]:
            say(f"{count(len(cuts), 'stack')} cut into {count(sum(cuts), 'document')}.")
        if self._in_review:
            say(f"{count(self._in_review, 'document')} to review at {console_url}/review")
        if kept := [entry["file"] for entry in self._in_order() if entry["kept_edits"]]:
            note(
                f"Kept the corrected label or metadata of {count(len(kept), 'file')}, such as "
                f"{kept[0]}. --overwrite would replace them.",
                "yellow",
            )
        for entry in self._in_order():
            if entry["unreadable_pages"] and not entry["error"]:
                pages = ", ".join(map(str, entry["unreadable_pages"]))
                note(f"{entry['file']}: stored, but these pages are unreadable: {pages}.", "yellow")
        for entry in self.failures:
            note(f"{entry['file']}: {entry['error']}", "red")

    def _totals(self) -> Counter[str]:
        return Counter(entry["result"] for entry in self._entries.values())

    def _in_order(self) -> list[Json]:
        return sorted(self._entries.values(), key=lambda entry: entry["file"])
