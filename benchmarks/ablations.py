"""The poster's ablations: diversity, the number of solutions, components and partial reduction."""

import heapq
from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.recognition import nearest_word
from benchmarks.report import table
from benchmarks.word_sets import LARGE, crops, heading, labels, picture
from pagehound.words.reduction.iterative import partial_reduction, reduce_lexicon, reduce_page
from pagehound.words.reduction.recognition import RECOGNITION, best_words
from pagehound.words.reduction.retrieval import RETRIEVAL_SIZE, retrieval_rank
from pagehound.words.reduction.word_model import WordModel

RECOGNITION_CASES = [
    ("iiit5k", 1000),
    ("iiit5k", LARGE),
    ("icdar2003", LARGE),
    ("svt", 50),
    ("svt", LARGE),
    ("svt-perspective", LARGE),
]
RETRIEVAL_CASES = [
    ("iiit5k", LARGE),
    ("iiit5k", 1000),
    ("iiit5k", 50),
    ("icdar2003", 50),
    ("svt-perspective", LARGE),
]


class NonDiverse(WordModel):
    """Takes the labellings of least energy, however alike they are (list Viterbi)."""

    def infer(self, pairwise):
        count, pairwise, ends = self.effort.solutions, pairwise.tolist(), []
        for unary, touching, cost in self.candidates:
            paths = [(cost, "", 0)]
            for costs, touches in zip(unary.tolist(), touching, strict=True):
                paths = [
                    path
                    for label, own in enumerate(costs)
                    if own < np.inf
                    for path in heapq.nsmallest(
                        count,
                        [
                            (energy + pairwise[last][label] + own, word + self.labels[label], label)
                            for energy, word, last in paths
                            if not (touches and last == label)
                        ],
                    )
                ]
            ends += [(energy + pairwise[last][0], word) for energy, word, last in paths]
        ends.sort()
        near = [word for energy, word in ends if energy <= ends[0][0] + self.effort.reach]
        return list(dict.fromkeys(near))[:count]


def recognised(text, lexicon, image):
    """{variant: the word that it chooses}"""

    def choose(kind, image=None, **changes):
        model = kind(text.lines[0].lattice, replace(RECOGNITION, **changes), image)
        return best_words(model, lexicon)[0][0]

    return {
        "Best reading + nearest word": nearest_word(text, lexicon),
        "1 solution": choose(WordModel, solutions=1, tie=0),
        "3 solutions, not diverse": choose(NonDiverse, solutions=3, tie=0),
        "5 solutions, not diverse": choose(NonDiverse, tie=0),
        "3 diverse solutions": choose(WordModel, solutions=3, tie=0),
        "5 diverse solutions": choose(WordModel, tie=0),
        "5 diverse, component nodes": choose(WordModel, image, tie=0),
        "5 diverse, ties within one edit": choose(WordModel),
        "5 diverse, both (`recognize`)": choose(WordModel, image),
    }


def indexed(text, lexicon):
    """{variant: the terms under which it indexes the image}"""
    effort = replace(RECOGNITION, sizes=(*RECOGNITION.sizes, RETRIEVAL_SIZE), tie=0)
    terms = {"Best reading + nearest word": [nearest_word(text, lexicon)]}
    for name, kind in (("Not diverse", NonDiverse), ("Diverse", WordModel)):
        words = reduce_lexicon(kind(text.lines[0].lattice, effort), lexicon)
        terms[f"{name}, full reduction"] = words[:1]
        terms[f"{name}, partial reduction"] = partial_reduction(words)
    terms["Diverse, always 4 words"] = words
    for name, given in (("`reduce_page`", lexicon), ("`reduce_page`, no lexicon", None)):
        words = reduce_page(text, given).lines[0].words
        terms[name] = words[0].reduced_lexicon if words else ()
    return terms


def retrieval_scores(truth, reduced_lexicons):
    """Top-1 precision, mAP over 100 hits, and terms an image. Equal ranks go in file order."""
    postings, relevant = defaultdict(list), defaultdict(int)
    for image, (label, terms) in enumerate(zip(truth, reduced_lexicons, strict=True)):
        relevant[label] += 1
        for term in terms:
            postings[term].append((retrieval_rank(term, terms), image))
    scores = []
    for query in (label for label in relevant if len(label) >= 3):
        right = np.array([truth[image] == query for _, image in sorted(postings[query])[:100]])
        precisions = right * right.cumsum() / np.arange(1, len(right) + 1)
        scores.append((right[:1].sum(), precisions.sum() / min(relevant[query], 100)))
    return *100 * np.mean(scores, axis=0), np.mean([len(terms) for terms in reduced_lexicons])


def run(data):
    rows = defaultdict(list)
    for name, size in RECOGNITION_CASES:
        right = defaultdict(list)
        for file, label, text, _, lexicon in crops(data, name, size):
            image = np.rot90(picture(data, name, file), text.rotation // 90)
            for variant, word in recognised(text, lexicon, image).items():
                right[variant].append(word == label)
        for variant, marks in right.items():
            rows[variant].append(100 * np.mean(marks))
    header = ["Variant", *(heading(*case) for case in RECOGNITION_CASES)]
    table("Recognition, accuracy %", header, [[name, *row] for name, row in rows.items()])

    rows = defaultdict(list)
    for name, size in RETRIEVAL_CASES:
        truth = list(labels(data, name).values())
        images = [indexed(text, lexicon) for _, _, text, _, lexicon in crops(data, name, size)]
        for variant in images[0]:
            rows[variant].append(retrieval_scores(truth, [image[variant] for image in images]))
    header = ["Variant", *(heading(*case) for case in RETRIEVAL_CASES)]
    for column, measure in enumerate(["top-1 precision %", "mAP %", "terms an image"]):
        cells = [[name, *(scores[column] for scores in row)] for name, row in rows.items()]
        table(f"Retrieval from reduced lexicons alone, {measure}", header, cells)
