"""Time and memory of the classifier as classes and examples grow, without HTTP or reading."""

import time
import tracemalloc

import numpy as np

from benchmarks.report import table
from pagehound.classification.classifier import Classifier
from pagehound.classification.evaluation import evaluate
from pagehound.classification.evidence import PageEvidence
from pagehound.classification.examples import Examples
from pagehound.layout.descriptor import SIZE
from pagehound.layout.run_lengths import SHAPE, SHORTEST_RUNS

SIZES = (20, 100), (1000, 1000), (1000, 100_000), (3, 100_000)
QUESTIONS = 40
LETTERS = np.frombuffer(b"etaoinshrdlucmfw   ", np.uint8)


def synthetic_page(of_class, copy):
    """Even classes are printed forms. Odd ones have a letterhead, so their pages must be read."""
    fixed, own = np.random.default_rng(of_class), np.random.default_rng([of_class, copy, 1])
    counts = (fixed.gamma(2, size=SHAPE) / SHORTEST_RUNS).ravel() * own.gamma(30, size=SIZE)
    lines = [fixed.choice(LETTERS, (30, 50)), own.choice(LETTERS, (6, 50))]
    text = "\n".join(line.tobytes().decode() for line in np.vstack(lines))
    return PageEvidence(np.sqrt(counts / counts.sum()), "Ltd " * (of_class % 2) + text)


def synthetic_examples(classes, count, pages):
    """Class sizes fall off as 1 / rank. `pages` holds what has been loaded."""
    shares = 1 / np.arange(1, classes + 1)
    rows = np.arange(count)
    members = np.random.default_rng(0).choice(classes, count, p=shares / shares.sum())
    members[:classes] = np.arange(classes)

    def load(wanted):
        for row in set(wanted.tolist()) - pages.keys():
            pages[row] = synthetic_page(int(members[row]), row)
        return [pages[row] for row in wanted.tolist()]

    labels = [str(number) for number in range(classes)]
    return Examples(rows, rows, np.zeros(count, int), labels, members, rows, load)


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return 1000 * (time.perf_counter() - start), result


def measure(classes, count):
    pages, classifier = {}, Classifier()
    asked = np.random.default_rng(1).integers(classes, size=QUESTIONS).tolist()
    questions = [synthetic_page(number, count + at) for at, number in enumerate(asked)]
    letter = [synthetic_page(1, 2 * count)]

    # This round also draws the pages, so that the timed one pays for the classifier alone.
    examples = synthetic_examples(classes, count, pages)
    classifier.learn(examples)
    classifier.cascade()
    tracemalloc.start()
    classifier = Classifier()
    classifier.learn(examples)
    classifier.classify(letter)
    held = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()

    classifier = Classifier()
    classifier.learn(examples)
    first, _ = timed(classifier.classify, letter)
    classifier.learn(synthetic_examples(classes, count + 1, pages))
    changed, _ = timed(classifier.classify, letter)
    times, verdicts = zip(*(timed(classifier.classify, [page]) for page in questions), strict=True)
    read = np.array([verdict.used_text for verdict in verdicts])
    right = np.mean([v.label(0.9) == str(n) for v, n in zip(verdicts, asked, strict=True)])
    medians = [float(np.median(np.array(times)[chosen])) for chosen in (~read, read)]
    evaluation, _ = timed(evaluate, classifier, 0.9)
    return [classes, f"{count:,}", first, changed, *medians, evaluation / 1000, held, 100 * right]


def run(data):
    header = ["Classes", "Examples", "First answer, ms", "After a new label, ms", "By layout, ms"]
    header += ["With text, ms", "Evaluation, s", "Memory, MB", "Labelled right, %"]
    table("The classifier alone, on synthetic pages", header, [measure(*size) for size in SIZES])
