"""The poster's retrieval stage: which images answer a query, and in what order."""

from collections.abc import Sequence

RETRIEVAL_SIZE = 4
"""The most terms that a word's reduced lexicon holds."""


def retrieval_rank(term: str, reduced_lexicon: Sequence[str]) -> tuple[int, int] | None:
    """The sort key of an image for a folded query, best least, or None if it is not retrieved.

    A small lexicon means a sure reading, so size comes first, and then the term's position.
    """
    if term not in reduced_lexicon:
        return None
    return len(reduced_lexicon), reduced_lexicon.index(term)
