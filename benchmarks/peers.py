"""The other readers that Pagehound is measured against, each at its default settings."""

import csv
import os
import subprocess
from functools import cache
from typing import NamedTuple

import numpy as np


class PeerWord(NamedTuple):
    text: str
    box: tuple[int, int, int, int]
    line: int


@cache
def rapidocr(threads=-1):
    """The engine. By default it uses every core."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    options = {
        "Global.log_level": "error",
        "EngineConfig.onnxruntime.intra_op_num_threads": threads,
    }
    return RapidOCR(params=options)


def rapidocr_lines(path, threads=-1):
    """A page's lines as text, with no work spent on word boxes: the call to time."""
    result = rapidocr(threads)(path, use_det=True, use_cls=True, return_word_box=False)
    return list(result.txts or ())


def rapidocr_words(path, threads=-1):
    """A page's words. RapidOCR boxes lines, so a word gets its share of its line's box."""
    result = rapidocr(threads)(path, use_det=True, use_cls=True, return_word_box=False)
    words = []
    for line, text in enumerate(result.txts or ()):
        top_left, top_right, bottom_right, bottom_left = result.boxes[line]
        stop = 0
        for word in text.split():
            start = text.index(word, stop)
            stop = start + len(word)
            shares = np.array([[start], [stop]]) / len(text)
            top = top_left + shares * (top_right - top_left)
            bottom = bottom_left + shares * (bottom_right - bottom_left)
            corners = np.vstack([top, bottom])
            box = tuple(round(value) for value in (*corners.min(axis=0), *corners.max(axis=0)))
            words.append(PeerWord(word, box, line))
    return words


def rapidocr_word(path, threads=-1):
    """The reading of a word image, by the recogniser alone."""
    result = rapidocr(threads)(path, use_det=False, use_cls=False, return_word_box=False)
    return "".join(result.txts or ())


def tesseract_words(path):
    """A page's words. Tesseract is faster on one thread than on its default of four."""
    table = subprocess.run(
        ["tesseract", path, "stdout", "tsv"],
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout
    words, lines = [], {}
    for row in csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        if (row["text"] or "").strip():
            x, y, width, height = (int(row[key]) for key in ("left", "top", "width", "height"))
            line = lines.setdefault((row["block_num"], row["par_num"], row["line_num"]), len(lines))
            words.append(PeerWord(row["text"], (x, y, x + width, y + height), line))
    return words
