"""The classifiers that `classes` measures beside Pagehound. Each gives a label for each test."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np


def nearest_neighbour(examples, tests):
    """The run-length paper's classifier, on the same descriptors."""
    known, asked = (np.array([s.layout.descriptor for _, s in part]) for part in (examples, tests))
    return [examples[index][0] for index in (asked @ known.T).argmax(axis=1)]


def word_counts(examples, tests, seed, hidden=100, steps=60):
    """Counts of words and word pairs into a one-layer perceptron trained by Adam."""

    def terms(sample):
        words = re.findall(r"\w\w+", sample.text.lower())
        return Counter([*words, *pairwise(words)])

    known, asked = ([terms(sample) for _, sample in part] for part in (examples, tests))
    common = Counter(term for page in known for term in page).most_common(3000)
    x, queries = (
        np.array([[page.get(term, 0) for term, _ in common] for page in part], np.float32)
        for part in (known, asked)
    )
    labels, classes = np.unique([label for label, _ in examples], return_inverse=True)
    random = np.random.default_rng(seed)
    shapes = (len(common), hidden), (hidden, len(labels))
    layers = [random.uniform(-1, 1, s).astype(np.float32) * (6 / sum(s)) ** 0.5 for s in shapes]
    moments = [np.zeros((2, *shape), np.float32) for shape in shapes]
    for step in range(1, steps + 1):
        inner = np.maximum(x @ layers[0], 0)
        logits = inner @ layers[1]
        error = np.exp(logits - logits.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(len(x)), classes] -= 1
        gradients = x.T @ (error @ layers[1].T * (inner > 0)), inner.T @ error
        for layer, (mean, square), gradient in zip(layers, moments, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            layer -= 1e-3 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return labels[(np.maximum(queries @ layers[0], 0) @ layers[1]).argmax(axis=1)]
