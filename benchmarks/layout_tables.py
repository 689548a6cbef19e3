"""The run-length paper's tables 1, 3 and 4, and what the indexes keep of the floats' accuracy.

Each set is read as one folder per class. `nist/` and `marg/` are run too, if the data has them.
"""

import io
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import forms
from benchmarks.report import plot, table
from benchmarks.synthetic_codes import describe_file, picture_files
from pagehound.layout.distances import hamming_distances, lower_bound_distances
from pagehound.layout.embedding import Embedding, binarise
from pagehound.layout.exact import FloatIndex
from pagehound.layout.index import CodeIndex

BITS = (8, 16, 32, 64, 128, 256, 512)
COPIES = 75  # of each template
PCA_SAMPLE = 1000
EXAMPLES, DRAWS = 10, 10
FLOATS, PRODUCT = "Uncompressed", "Lower bound, rotated and whitened (default)"


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        forms.write(forms.templates(data), Path(folder), COPIES)
        filled = read_classes(Path(folder))
    receipts, genres = read_classes(data / "receipts" / "vendors"), read_classes(data / "rvl-cdip")
    names = ("tobacco800", "funsd", "receipts/others")
    unlabelled = np.vstack([read_classes(data / name)[0] for name in names])

    paper_tables("tax forms (for NIST)", *filled, accuracy_from_examples)
    by_bits = paper_tables("receipts (for MARG)", *receipts, accuracy_leaving_one_out)
    for name, protocol in (("nist", accuracy_from_examples), ("marg", accuracy_leaving_one_out)):
        if (data / name).is_dir():
            paper_tables(name.upper(), *read_classes(data / name), protocol)
    among_distractors(*filled, np.vstack([unlabelled, genres[0], receipts[0]]))
    codes_beside_floats({"RVL-CDIP": genres, "Receipts": receipts, "Tax forms": filled}, unlabelled)
    rescans(picture_files(data / "tobacco800")[-60:], np.vstack([unlabelled, genres[0]]))

    with plot("accuracy-by-bits") as axes:
        for name, figures in by_bits.items():
            axes.plot(BITS, figures, "k:" if name == FLOATS else ".-", label=name)
        axes.set_xscale("log", base=2)
        axes.set_xticks(BITS, map(str, BITS))
        axes.set(xlabel="Bits", ylabel="Receipts given the right vendor, %")
        axes.legend(fontsize="small")


def read_classes(folder):
    paths = picture_files(folder)
    classes = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    return np.array([describe_file(path) for path in paths]), classes


def squared_distances(queries, pages):
    return np.vecdot(queries, queries)[:, None] + np.vecdot(pages, pages) - 2 * queries @ pages.T


def every_distance(pages, count):
    """Each method's distances from the first `count` pages to all, with no shortlist, by bits."""
    sample = np.random.default_rng(0).permutation(pages)[:PCA_SAMPLE]
    floats = squared_distances(pages[:count], pages)

    def to_codes(measure, projections):
        codes = binarise(projections)
        return np.array([measure(query, codes) for query in projections[:count]])

    for bits in BITS:
        plain = Embedding.fit(sample, bits, rotate=False, whiten=False).project(pages)
        rotated = Embedding.fit(sample, bits, whiten=False).project(pages)
        yield FLOATS, floats
        yield "PCA, not binarised", squared_distances(plain[:count], plain)
        yield "Hamming", to_codes(hamming_distances, plain)
        yield "Hamming, rotated", to_codes(hamming_distances, rotated)
        yield "Lower bound", to_codes(lower_bound_distances, plain)
        yield "Lower bound, rotated", to_codes(lower_bound_distances, rotated)
        yield PRODUCT, to_codes(lower_bound_distances, Embedding.fit(sample, bits).project(pages))


def shuffled(pages, classes):
    """Ties go to the first page, so pages must not be in order of class."""
    order = np.random.default_rng(0).permutation(len(pages))
    return pages[order], classes[order]


def accuracy_from_examples(distances, classes):
    """The paper's protocol for NIST, in which the examples are among the pages tested."""
    random, right = np.random.default_rng(0), []
    members = [np.flatnonzero(classes == label) for label in np.unique(classes)]
    for _ in range(DRAWS):
        examples = np.sort([random.choice(some, EXAMPLES, replace=False) for some in members], None)
        right.append(classes[examples[distances[:, examples].argmin(axis=1)]] == classes)
    return 100 * np.mean(right)


def without_self(distances):
    return np.where(np.eye(*distances.shape, dtype=bool), np.inf, distances)


def accuracy_leaving_one_out(distances, classes):
    return 100 * np.mean(classes[without_self(distances).argmin(axis=1)] == classes)


def mean_average_precision(distances, classes):
    """Pages at equal distance are ranked in a random order."""
    order = np.random.default_rng(0).permutation(len(classes))
    # Non-negative floats sort as their bits do, and the low half breaks the ties.
    keys = np.maximum(without_self(distances), 0)[:, order].view(np.int32).astype(np.int64) << 32
    ranked = order[np.sort(keys | np.arange(len(order)))[:, :-1] & 0xFFFFFFFF]
    relevant = classes[ranked] == classes[: len(distances), None]
    precision = relevant.cumsum(axis=1) / np.arange(1, relevant.shape[1] + 1)
    return 100 * np.mean((precision * relevant).sum(axis=1) / relevant.sum(axis=1))


def show(title, figures):
    table(title, ("Bits", *map(str, BITS)), [(name, *row) for name, row in figures.items()])


def paper_tables(name, pages, classes, protocol):
    pages, classes = shuffled(pages, classes)
    accuracies, precisions = defaultdict(list), defaultdict(list)
    for method, distances in every_distance(pages, len(pages)):
        accuracies[method].append(protocol(distances, classes))
        precisions[method].append(mean_average_precision(distances, classes))
    target = "; target: 100 at 64 bits" if protocol is accuracy_from_examples else ""
    show(f"Table 1, accuracy in %: {len(pages):,} {name}{target}", accuracies)
    show(f"Table 3, mAP in %: {len(pages):,} {name}", precisions)
    return accuracies


def among_distractors(pages, classes, distractors):
    everything = np.vstack([pages, distractors])
    classes = np.append(classes, np.full(len(distractors), -1))
    precisions = defaultdict(list)
    for method, distances in every_distance(everything, len(pages)):
        precisions[method].append(mean_average_precision(distances, classes))
    show(f"Table 4, mAP in %: tax forms among {len(distractors):,} other pages", precisions)


def codes_beside_floats(sets, unlabelled):
    """Through the indexes, so for pages turned any way. The fit sees a drawn half of the set."""
    rows = []
    for name, (pages, classes) in sets.items():
        floats = FloatIndex()
        floats.put(0, pages)
        figures = []
        for seed in range(5):
            half = np.random.default_rng(seed).permutation(pages)[: len(pages) // 2]
            embedding = Embedding.fit(np.vstack([half, unlabelled]), 256)
            codes = CodeIndex(embedding)
            codes.put(0, embedding.encode(pages))
            figures.append(nearest_page_accuracy(codes, pages, classes))
        exact, mean = nearest_page_accuracy(floats, pages, classes), np.mean(figures)
        rows.append((name, exact, f"{mean:.2f} ± {np.std(figures):.2f}", exact - mean))
    header = ("Set", "Floats", "256 bits, 5 fits", "Points lost (target: at most 1.5)")
    table("The nearest other page has the right class, %", header, rows)


def nearest_page_accuracy(index, pages, classes):
    rows = np.arange(len(pages))
    nearest = [index.search(pages[row], allowed=rows != row, limit=1)[0][0] for row in rows]
    return 100 * np.mean(classes[nearest] == classes)


def rescans(paths, stored):
    """Do changed copies of stored pages find what the pages themselves find?"""
    embedding = Embedding.fit(stored, 256)
    index, allowed = CodeIndex(embedding), np.ones(len(stored), bool)
    index.put(0, embedding.encode(stored))

    def neighbours(image, file_format="BMP"):
        file = io.BytesIO()
        image.save(file, file_format)
        return index.search(describe_file(file.getvalue()), allowed=allowed, limit=10)[0]

    changes = {
        "Turned by 90 degrees": lambda page: neighbours(page.rotate(90, expand=True)),
        "Skewed by 5 degrees": lambda page: neighbours(page.rotate(5, fillcolor=255)),
        "At half the resolution": lambda page: neighbours(page.reduce(2)),
        "As a JPEG": lambda page: neighbours(page, "JPEG"),
    }
    same = defaultdict(list)
    for path in paths:
        page = Image.open(path).convert("L")
        expected = neighbours(page)
        for name, changed in changes.items():
            found = changed(page)
            same[name].append((found[0] == expected[0], np.isin(found, expected).mean()))
    table(
        f"{len(paths)} Tobacco800 pages, changed, among {len(stored):,} pages at 256 bits",
        ("Change", "Finds its original first, %", "Same top 10, %"),
        [(name, *100 * np.mean(figures, axis=0)) for name, figures in same.items()],
    )
