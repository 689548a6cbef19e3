"""Finding words on FUNSD's noisy forms, beside RapidOCR and Tesseract with fuzzy matching."""

import random
from itertools import pairwise

import numpy as np

from benchmarks import peers, searching
from benchmarks.report import plot, table
from pagehound.words.folding import fold
from pagehound.words.search.calibration import DEFAULT_MIN_SCORE

PEERS = {"RapidOCR + fuzzy": "rapidocr_words", "Tesseract + fuzzy": "tesseract_words"}


def run(data):
    files = list(searching.funsd_words(data))[searching.REPORTING]
    labelled = [searching.funsd_words(data)[file] for file in files]
    relevant = searching.relevant_rows(([label for label, _ in page] for page in labelled), 4)
    index = searching.Index(searching.funsd_readings(data, files))

    # Each method gives [(row, score)] for each query. For a peer, fewer edits score higher.
    found = {}
    for match in ("auto", "lexicon", "exact"):
        hits = {query: index.search(query, match=match, min_score=0) for query in relevant}
        found[f"Pagehound, {match}"] = {q: [(h.row, h.score) for h in hits[q]] for q in hits}
    for name, reader in PEERS.items():
        pages = (getattr(peers, reader)(data / "funsd" / file) for file in files)
        search = searching.fuzzy_search([word.text for word in page] for page in pages)
        found[name] = {q: [(row, -edits) for row, edits in search(q)] for q in relevant}

    rank(found, relevant, len(files))
    cut_off(data, index, labelled, relevant)
    calibration(found["Pagehound, auto"], relevant)
    draw(found, relevant)


def rank(found, relevant, pages):
    figures = {
        name: searching.mean_average_precision(
            {query: [row for row, _ in hits] for query, hits in by_query.items()}, relevant
        )
        for name, by_query in found.items()
    }
    error = 100 - figures["RapidOCR + fuzzy"]
    table(
        f"Page search: FUNSD, {pages} pages, {len(relevant):,} queries",
        ["Method", "mAP", "Error against RapidOCR + fuzzy", "Target"],
        [
            [name, figure, (100 - figure) / error, "0.5 at most" if "auto" in name else ""]
            for name, figure in figures.items()
        ],
    )


def precision_and_recall(found, relevant, cut=-np.inf):
    """The share of hits on a page that holds the query, and the share of such pages with a hit."""
    hits = [(query, row) for query in relevant for row, score in found[query] if score >= cut]
    right = [(query, row) for query, row in hits if row in relevant[query]]
    pages = sum(map(len, relevant.values()))
    return 100 * len(right) / max(len(hits), 1), 100 * len(set(right)) / pages


def cut_off(data, index, labelled, relevant):
    hits = {query: index.search(query) for query in relevant}
    found = {query: [(hit.row, hit.score) for hit in hits[query]] for query in hits}
    precision, recall = precision_and_recall(found, relevant)
    centred = [
        any(label == query and holds_centre(box, hit.box) for label, box in labelled[hit.row])
        for query, rows in relevant.items()
        for hit in hits[query]
        if hit.row in rows
    ]
    english = (data / "lexicons" / "english-466k.txt").read_text(encoding="utf-8").split()
    printed = "\n".join("".join(label for label, _ in page) for page in labelled)
    drawn = map(fold, random.Random(0).sample(english, 2000))
    absent = [word for word in drawn if len(word) >= 4 and word not in printed]
    numbers = [q[:-1] + str((int(q[-1]) + 1) % 10) for q in relevant if q.isdigit()]
    numbers = [number for number in numbers if number not in printed]

    def unanswered(queries):
        return 100 * float(np.mean([not index.search(query) for query in queries]))

    table(
        f"Hits at the default `min_score` of {DEFAULT_MIN_SCORE}",
        ["Measure", "%", "Target"],
        [
            ["Hits on a page that holds the query", precision, 90],
            ["Such pages that have a hit", recall, 85],
            ["Right hits centred in the labelled box", 100 * float(np.mean(centred)), 95],
            [f"{len(absent):,} absent English words that find nothing", unanswered(absent), ""],
            [f"{len(numbers)} numbers, a digit off, that find nothing", unanswered(numbers), ""],
        ],
    )


def holds_centre(box, other):
    x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def calibration(found, relevant):
    pairs = [(score, row in relevant[query]) for query in found for row, score in found[query]]
    scores, right = np.array(pairs).T
    rows = []
    for low, high in pairwise([0, 0.05, DEFAULT_MIN_SCORE, 0.5, 0.75, 0.9, 1.001]):
        inside = (low <= scores) & (scores < high)
        means = (float(values[inside].mean()) for values in (scores, right))
        rows.append([f"{low:.2f} to {high:.2f}", f"{inside.sum():,}", *means])
    table("Calibration of `score`", ["Score", "Hits", "Mean score", "Share on a right page"], rows)


def draw(found, relevant):
    ours = found["Pagehound, auto"]
    with plot("precision-recall") as axes:
        curve = [precision_and_recall(ours, relevant, cut) for cut in np.linspace(0.01, 0.95, 48)]
        axes.plot(*np.array(curve).T[::-1], label="Pagehound, by min_score")
        default = precision_and_recall(ours, relevant, DEFAULT_MIN_SCORE)
        axes.plot(*default[::-1], "C0*", markersize=12, label="Pagehound, default")
        for name in PEERS:
            points = [precision_and_recall(found[name], relevant, -edits) for edits in range(3)]
            axes.plot(*np.array(points).T[::-1], "o--", label=f"{name}, 0 to 2 edits")
        axes.set(xlabel="Pages found, %", ylabel="Hits on a right page, %", xlim=(40, 100))
        axes.legend(loc="lower left", fontsize="small")
