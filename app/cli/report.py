"""What an ingestion has come to, for people and for scripts."""

from collections import Counter
from pathlib import Path

from app.cli.answers import label_of
from app.cli.client import Json
from app.cli.sender import Outcome
from app.cli.terminal import count, literal, note, percent, print_json, print_table, say

_WORDS = {
    "added": "added",
    "updated": "updated",
    "skipped": "already there",
    "conflict": "in conflict",
    "failed": "failed",
}
_CLASSES_SHOWN = 20
_CONFLICTS_SHOWN = 20


def as_entry(outcome: Outcome) -> Json:
    document = outcome.document or {}
    prediction = document.get("prediction") or {}
    return {
        "file": str(outcome.item.path),
        "result": outcome.result,
        "error": outcome.error and str(outcome.error),
        "conflicts": list(outcome.conflicts),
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
    if entry["label"] and outcome.result != "conflict":
        facts.append(f"an example of {entry['label']}")
    if entry["kept_edits"]:
        facts.append("its corrections are kept")
    if entry["predicted_label"]:
        facts.append(f"{entry['predicted_label']} ({percent(entry['confidence'])})")
    if outcome.document and (parts := outcome.document["parts"]):
        facts.append(f"cut into {count(len(parts), 'document')} ({_fates(parts)})")
    if entry["review"]:
        facts.append("waits for review")
    detail = _conflict(outcome) if outcome.result == "conflict" else entry["error"] or ""
    return f"{entry['file']}: {', '.join(facts)}. {detail}".rstrip()


def _conflict(outcome: Outcome) -> str:
    values = "; ".join(
        f"{one['field']} {literal(one['stored'])}, not {literal(one['sent'])}"
        for one in outcome.conflicts
    )
    document = outcome.document or {}
    return f"It is stored as {document.get('filename')}, with {values}."


def _fates(parts: list[Json]) -> str:
    fates = Counter(
        "to review" if part["review"] else label_of(part) or "unsorted" for part in parts
    )
    return ", ".join(f"{number:,} {fate}" for fate, number in fates.most_common())


class Report:
    def __init__(self) -> None:
        self._entries: dict[Path, Json] = {}
        self._conflicts: dict[Path, str] = {}
        # By document, since several files may be one document, and a stack is several.
        self._classes: dict[str, tuple[str, str]] = {}
        self._in_review: set[str] = set()

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def failures(self) -> list[Json]:
        return [entry for entry in self._in_order() if entry["result"] == "failed"]

    def add(self, outcome: Outcome) -> None:
        self._entries[outcome.item.path] = as_entry(outcome)
        if outcome.result == "conflict":
            self._conflicts[outcome.item.path] = _conflict(outcome)
        if outcome.document and outcome.result in ("added", "updated", "failed"):
            for document in outcome.document["parts"] or [outcome.document]:
                if document["review"]:
                    self._in_review.add(document["id"])
                if outcome.result != "failed" and (label := label_of(document)):
                    how = "examples" if document["label"] else "predicted"
                    self._classes[document["id"]] = label, how

    def print_json(self, collection: str, seconds: float) -> None:
        totals = dict.fromkeys(_WORDS, 0) | self._totals()
        print_json(
            {"collection": collection, **totals, "seconds": round(seconds, 2)}
            | {"files": self._in_order()}
        )

    def print(self, console_url: str, seconds: float) -> None:
        classes = Counter(self._classes.values())
        labels = sorted({label for label, _ in classes})
        if 0 < len(labels) <= _CLASSES_SHOWN:
            rows = (
                [label, *(f"{classes[label, how]:,}" for how in ("examples", "predicted"))]
                for label in labels
            )
            print_table(["Label", "Examples", "Predicted"], rows)
            say()
        totals = self._totals()
        parts = [
            f"{totals[result]:,} {words}" for result, words in _WORDS.items() if totals[result]
        ]
        say(f"{count(len(self), 'file')} in {seconds:.1f} s: {', '.join(parts) or 'none done'}.")
        if cuts := {e["document_id"]: e["parts"] for e in self._entries.values() if e["parts"]}:
            say(f"{count(len(cuts), 'stack')} cut into {count(sum(cuts.values()), 'document')}.")
        if self._in_review:
            say(f"{count(len(self._in_review), 'document')} to review at {console_url}/review")
        self._print_conflicts()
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

    def _print_conflicts(self) -> None:
        for path in sorted(self._conflicts)[:_CONFLICTS_SHOWN]:
            note(f"{path}: {self._conflicts[path]}", "yellow")
        if (more := len(self._conflicts) - _CONFLICTS_SHOWN) > 0:
            note(f"And {more:,} more, which --json lists.", "yellow")
        if self._conflicts:
            note(
                "The stored values were kept, and the others noted in each document's `copies`. "
                "--overwrite replaces stored values; of equal files in one run, the first counts.",
                "yellow",
            )

    def _totals(self) -> Counter[str]:
        return Counter(entry["result"] for entry in self._entries.values())

    def _in_order(self) -> list[Json]:
        return sorted(self._entries.values(), key=lambda entry: entry["file"])
