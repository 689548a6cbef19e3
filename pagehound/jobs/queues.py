"""The queues that workers serve, and how urgent a job can be."""

from enum import IntEnum
from typing import Literal, get_args

Queue = Literal["descriptor", "crf", "delivery", "upkeep"]
QUEUES: tuple[Queue, ...] = get_args(Queue)


class Priority(IntEnum):
    """Its value is about how many seconds a job yields to more urgent ones, so none starves."""

    URGENT = 0
    """Small uploads, corrections, and the examples that these may be waiting for."""
    BATCH = 2
    """Uploads of many pages."""
    BACKGROUND = 5
    """Work on stored documents after a change of settings."""
