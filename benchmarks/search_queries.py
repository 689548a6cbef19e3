"""Queries for the large collection. Words are drawn from running text, so common ones recur."""

import random
import string
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from pagehound.words.folding import fold

COMMONEST = ["the", "of", "to", "and", "a", "in"]
LITERAL, PHRASE, INEXACT = "10 / 100", "2 times Tantivy", "25, and 2 times Tantivy"
"""The targets at 500 million words: milliseconds at the median / 99th percentile, or a speed."""


class QuerySet(NamedTuple):
    name: str
    target: str
    queries: list[str]


def query_sets(texts, count, seed):
    """`count` queries of each kind, from the pages' `texts`."""
    draw = random.Random(seed)
    pages = [[word for word in text.replace('"', "").split() if word.isascii()] for text in texts]
    pages = [[word.replace("*", "") for word in page if fold(word)] for page in pages]
    words = [word for page in pages for word in page]
    long = [word for word in words if len(word) > 5 and word.isalpha()]
    numbers = [word for word in words if len(word) > 3 and fold(word).isdigit()]
    common = [word for word, _ in Counter(filter(str.isalpha, map(fold, words))).most_common(10)]
    common_pairs = [
        pair for page in pages for pair in pairwise(map(fold, page)) if set(pair) <= set(common)
    ]

    def letters(count):
        return "".join(draw.choices(string.ascii_lowercase, k=count))

    def misspelt(word):
        at = draw.randrange(len(word))
        return (
            word[:at] + draw.choice(string.ascii_lowercase.replace(word[at], "")) + word[at + 1 :]
        )

    def quoted(words):
        return '"' + " ".join(words) + '"'

    def phrase(length):
        page = draw.choice(pages)
        at = draw.randrange(len(page) - length + 1)
        return quoted(page[at : at + length])

    kinds = [
        ("The commonest words", LITERAL, lambda: draw.choice(COMMONEST)),
        ("Words from the text", LITERAL, lambda: draw.choice(words)),
        ("Prefixes of three letters", LITERAL, lambda: draw.choice(long)[:3] + "*"),
        ("Numbers from the text", LITERAL, lambda: draw.choice(numbers)),
        ("Phrases of two common words", PHRASE, lambda: quoted(draw.choice(common_pairs))),
        ("Phrases of two words", PHRASE, lambda: phrase(2)),
        ("Phrases of three words", PHRASE, lambda: phrase(3)),
        ("Two words of one page", "", lambda: " ".join(draw.sample(draw.choice(pages), 2))),
        ("Misspelt words", INEXACT, lambda: misspelt(draw.choice(long).lower())),
        ("Absent words", INEXACT, lambda: letters(draw.randint(6, 10))),
        ("Numbers, mostly absent", INEXACT, lambda: str(draw.randrange(10**5, 10**8))),
    ]
    return [QuerySet(name, target, [make() for _ in range(count)]) for name, target, make in kinds]
