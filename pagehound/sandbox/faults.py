"""Deciding whose fault a failed task is, and logging its cause without the file's content."""

import logging
import traceback
from pathlib import Path

from pagehound.errors import (
    BadFile,
    InternalFault,
    NotFound,
    PagehoundError,
    TooDemanding,
    TooLarge,
    Unavailable,
)

log = logging.getLogger(__name__)

LASTING_FAULTS = (BadFile, TooLarge, NotFound, InternalFault)
"""What is recorded against a page or document, since trying again at once would not help."""

# The messages of these name only code. Those of other exceptions may quote the file.
_ABOUT_CODE = (AttributeError, ImportError, NameError)
_FRAMES = 4


def explained(error: Exception) -> PagehoundError:
    """The error to show for `error`, whose causes are logged."""
    if isinstance(error, PagehoundError):
        if isinstance(error, BadFile | TooLarge):
            log.warning("A file or page was refused: %s", _causes(error))
        return error
    log.error("A decoder failed: %s", _causes(error))
    if isinstance(error, MemoryError):
        return TooDemanding("A page needs more memory than the server has. Save it more simply.")
    if isinstance(error, OSError) and error.strerror:
        return Unavailable(f"The server could not read its copy of the file: {error.strerror}.")
    return InternalFault(
        f"Pagehound failed ({type(error).__name__}). The fault is its own, not the file's, and its "
        "log says where. Try again once Pagehound has been upgraded or reinstalled."
    )


def _causes(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)[-_FRAMES:]
    places = " < ".join(
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} {frame.name}"
        for frame in reversed(frames)
    )
    message = str(error) if isinstance(error, _ABOUT_CODE) else getattr(error, "strerror", None)
    own = f"{type(error).__name__}{f' ({message})' if message else ''} at {places}"
    cause = error.__cause__ or error.__context__
    return f"{own}; caused by {_causes(cause)}" if cause else own
