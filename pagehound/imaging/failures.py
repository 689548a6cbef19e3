"""Turn the failures of decoding libraries into Pagehound's errors."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from pagehound.errors import BadFile, DamagedFile, PagehoundError, TooLarge
from pagehound.imaging.limits import MAX_PIXELS

Image.MAX_IMAGE_PIXELS = MAX_PIXELS

BAD_PAGE = "The page's data is damaged, or in a form that cannot be decoded. Scan it again."


def cut_off(format_name: str) -> DamagedFile:
    return DamagedFile(
        f"The {format_name} file is cut off: it ends before its content does. "
        "Copy, download or scan it again."
    )


@contextmanager
def failing_as(error: type[BadFile], message: str) -> Iterator[None]:
    """Decoders meet bad data with exceptions of every type, and flawed metadata with warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (PagehoundError, MemoryError):
        raise
    except Image.DecompressionBombError as cause:
        raise TooLarge(
            f"An image has more than {MAX_PIXELS // 10**6} megapixels, which is the limit. "
            "Scan it at a lower resolution."
        ) from cause
    except Exception as cause:
        raise error(message) from cause
