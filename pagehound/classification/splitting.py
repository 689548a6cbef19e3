"""Cut a scanned stack into documents."""

from collections.abc import Sequence
from itertools import pairwise

from pagehound.classification.classifier import Classifier
from pagehound.classification.evidence import PageEvidence


def split_stack(classifier: Classifier, pages: Sequence[PageEvidence | None]) -> list[range]:
    """Ranges that cover every page. None is a blank page."""
    starts = [index for index, page in enumerate(pages) if page is not None]
    return [range(*ends) for ends in pairwise([0, *starts[1:], len(pages)])]
