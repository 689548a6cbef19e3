"""Tell a decoder's complaint about a file from a fault of ours, and from a lack of memory."""

import re
import struct
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from pagehound.errors import BadFile, DamagedFile, PagehoundError, TooLarge
from pagehound.imaging import allocations
from pagehound.imaging.limits import MAX_PIXELS

Image.MAX_IMAGE_PIXELS = MAX_PIXELS

BAD_PAGE = "The page's data is damaged, or in a form that cannot be decoded. Scan it again."

_DECODERS = {"PIL", "pillow_heif", "imagecodecs", "pypdfium2", "pikepdf"}
# Decoders report bad data as one of these built-in types, or as a type of their own.
_COMPLAINTS = {
    *(OSError, SyntaxError, ValueError, EOFError, IndexError, RuntimeError),
    *(UnicodeDecodeError, struct.error),
}
_NO_MEMORY = re.compile(
    r"out of memory|(insufficient|not enough) memory|memory allocation|bad_alloc|no space for", re.I
)


def cut_off(format_name: str) -> DamagedFile:
    return DamagedFile(
        f"The {format_name} file is cut off: it ends before its content does. "
        "Copy, download or scan it again."
    )


@contextmanager
def failing_as(error: type[BadFile], message: str) -> Iterator[None]:
    """Raise `error` if a decoder rejects the data, and `MemoryError` if it runs out of memory.

    Any other exception is no fault of the file's, and passes unchanged. Decoders' warnings, which
    are about flawed metadata, are dropped.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            allocations.forget_refusals()
            yield
    except (PagehoundError, MemoryError):
        raise
    except Image.DecompressionBombError as cause:
        raise TooLarge(
            f"An image has more than {MAX_PIXELS // 10**6} megapixels, which is the limit. "
            "Scan it at a lower resolution."
        ) from cause
    except Exception as cause:
        if allocations.was_refused() or _NO_MEMORY.search(str(cause)):
            raise MemoryError from cause
        if _is_about_the_data(cause):
            raise error(message) from cause
        raise


def _is_about_the_data(error: Exception) -> bool:
    if isinstance(error, OSError) and error.errno is not None:
        return False  # It comes from the operating system, as a disk's failure does.
    if _is_decoder(type(error).__module__):
        return True
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    # A frame of compiled Cython code has no globals, but its name starts with its module's.
    raiser = frame.f_globals.get("__name__", frame.f_code.co_name)
    return type(error) in _COMPLAINTS and _is_decoder(raiser)


def _is_decoder(module: str) -> bool:
    return module.partition(".")[0] in _DECODERS
