"""The jobs that workers run."""

from typing import Literal, NamedTuple, get_args

Queue = Literal["descriptor", "crf", "delivery", "upkeep"]
QUEUES: tuple[Queue, ...] = get_args(Queue)

_QUEUE_OF: dict[str, Queue] = {
    "advance": "descriptor",
    "describe": "descriptor",
    "read": "crf",
    "read-words": "crf",
    "revise": "crf",
    "deliver": "delivery",
    "pack": "upkeep",
    "refit": "upkeep",
    "erase": "upkeep",
    "redact": "upkeep",
    "drop": "upkeep",
    "discard-originals": "upkeep",
    "discard-pack": "upkeep",
    "forget": "upkeep",
    "compact": "upkeep",
}


class Job(NamedTuple):
    """Ids only, never users' text. No argument holds a space."""

    name: str
    collection: str
    arguments: tuple[int | str, ...] = ()

    @classmethod
    def parse(cls, key: str) -> "Job":
        name, collection, *arguments = key.split(" ")
        return cls(name, collection, tuple(arguments))

    @property
    def key(self) -> str:
        return " ".join((self.name, self.collection, *map(str, self.arguments)))

    @property
    def queue(self) -> Queue:
        return _QUEUE_OF[self.name]

    @property
    def erases(self) -> bool:
        return self.name in ("erase", "redact", "drop", "compact") or self.arguments == ("erased",)
