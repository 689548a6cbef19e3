"""A plain model of what people have said about documents. It knows nothing of predictions."""

import hashlib
from dataclasses import dataclass, field, replace


@dataclass(eq=False)
class Piece:
    """A document: a whole file, or a part of a stack."""

    pages: range
    label: str | None
    metadata: dict
    routable: bool
    removed: frozenset = frozenset()
    example: bool = True
    edited: bool = False
    dismissed: bool = False

    def set_label(self, label):
        self.edited |= label != self.label
        if label is None and self.label:
            self.routable, self.dismissed = True, False
        self.label = label

    def edit(self, changes):
        if "metadata" in changes:
            merged = {k: v for k, v in (self.metadata | changes["metadata"]).items() if v}
            self.edited |= merged != self.metadata
            self.removed = self.removed.union(self.metadata).difference(merged)
            self.metadata = merged
        self.example = changes.get("example", self.example)
        if "label" in changes:
            self.set_label(changes["label"])


@dataclass
class File:
    content: bytes
    page_count: int
    split: str
    id: str = ""
    pieces: list[Piece] = field(default_factory=list)
    stack: Piece | None = None
    """What was said of the file as a whole, once it is in parts."""

    @property
    def sha256(self):
        return hashlib.sha256(self.content).hexdigest()

    @property
    def family(self):
        return [self.stack, *self.pieces] if self.stack else self.pieces

    def upload(self, label, metadata):
        whole = Piece(range(self.page_count), label, metadata, routable=label is None)
        self.pieces, self.stack = [whole], None
        if self.split == "page" and self.page_count > 1:
            self.pieces = [replace(whole, pages=range(at, at + 1)) for at in whole.pages]
            self.stack = whole

    def upload_again(self, label, metadata, overwrite, keep_edits):
        """Returns the fields that are in conflict."""
        edited, conflicts = any(one.edited for one in self.family), set()
        for one in () if overwrite and not (keep_edits and edited) else self.pieces:
            if label and one.label != label and (one.label or edited):
                conflicts.add("label")
            for key, value in metadata.items():
                if one.metadata.get(key, value) != value or (
                    key in one.removed and key not in one.metadata
                ):
                    conflicts.add(f"metadata.{key}")
        for one in self.family:
            taken = {k: v for k, v in metadata.items() if f"metadata.{k}" not in conflicts}
            one.metadata = one.metadata | taken
            if label and "label" not in conflicts:
                one.label = label
        return conflicts

    def cut(self, cuts):
        old = {piece.pages: piece for piece in self.pieces}
        if cuts == list(old):
            return
        pieces = [old.get(cut) or self._heir(cut) for cut in cuts]
        stack = self.stack or replace(self.pieces[0], label=None)
        self.stack = None if cuts == [range(self.page_count)] else replace(stack, edited=True)
        self.pieces = pieces

    def _heir(self, cut):
        sources = [one for one in self.pieces if set(one.pages) & set(cut)]
        starters = [one for one in sources if one.label and one.pages.start in cut]
        label, routable = None, True
        if len({one.label for one in starters}) == 1:
            label, routable = starters[0].label, starters[0].routable
        elif self.stack and self.stack.label and {s.label for s in sources} == {self.stack.label}:
            label, routable = self.stack.label, sources[0].routable
        metadata = {key: value for one in sources[::-1] for key, value in one.metadata.items()}
        removed = frozenset().union(*(one.removed for one in sources)).difference(metadata)
        example = all(one.example for one in sources)
        return Piece(cut, label, metadata, routable, removed, example, edited=True)
