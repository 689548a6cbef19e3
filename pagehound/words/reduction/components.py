"""Nodes from the connected components of the binarised picture.

The network's commonest fault is to pass over a letter. A letter-sized blob says that one is there.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from pagehound.words.reduction.candidate_graph import CandidateGraph

_HEIGHT = 48
_TRUST = 0.1
"""How often a blob that the network reads as blank is a character all the same."""


def component_spans(picture: NDArray[np.uint8], frames: int) -> list[tuple[int, int]]:
    """The `start, stop` of each letter-sized blob, in frames laid evenly across the picture."""
    small = cv2.resize(picture, (8 * frames, _HEIGHT), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) if small.ndim == 3 else small
    bright = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]
    # Signs are as often light on dark as dark on light. The border is background.
    border = np.concatenate([bright[0], bright[-1], bright[:, 0], bright[:, -1]])
    ink = 1 - bright if border.mean() > 0.5 else bright
    boxes = cv2.connectedComponentsWithStats(ink)[2][1:, :4].tolist()
    spans = {
        (x // 8, (x + width + 7) // 8)
        for x, _, width, height in boxes
        if height >= 0.3 * _HEIGHT and width <= 1.2 * height
    }
    return sorted(spans)


def with_components(graph: CandidateGraph, picture: NDArray[np.uint8]) -> CandidateGraph:
    """Add a node for each blob, which shares some of the blank's probability among its labels."""
    spans, unary = [], []
    for start, stop in component_spans(picture, len(graph.frames)):
        before = 1.0
        within = past = np.zeros(len(graph.labels))
        for frame in graph.frames[start:stop]:
            within, past = (within + before) * frame, (within + past) * frame[0]
            before *= frame[0]
        single = within + past
        single[0] = 0
        if single.any():
            single *= 1 + _TRUST * before / single.sum()
            spans.append((start, stop))
            unary.append(-np.log(single, where=single > 0, out=np.full(len(single), -np.inf)))
    if not spans:
        return graph
    return replace(
        graph, spans=np.vstack([graph.spans, spans]), unary=np.vstack([graph.unary, *unary])
    )
