"""Every error that Pagehound reports. The message names the cause and the remedy."""

from typing import ClassVar


class PagehoundError(Exception):
    """Base of the tree. `code` is stable, and clients may branch on it."""

    code: ClassVar[str] = "error"


class BadInput(PagehoundError):
    """The request itself is at fault, and would fail again unchanged."""

    code = "bad_input"


class BadFile(BadInput):
    code = "bad_file"


class EmptyFile(BadFile):
    code = "empty_file"


class UnsupportedFile(BadFile):
    code = "unsupported_file"


class DamagedFile(BadFile):
    code = "damaged_file"


class EncryptedFile(BadFile):
    code = "encrypted_file"


class UnreadablePage(BadFile):
    """One page cannot be decoded; the other pages of its file may be fine."""

    code = "unreadable_page"


class DecoderFailed(BadFile):
    """The file crashed its decoder, or kept it busy beyond the time limit."""

    code = "decoder_failed"


class BadQuery(BadInput):
    code = "bad_query"


class UnsupportedScript(BadQuery):
    code = "unsupported_script"


class BadLexicon(BadInput):
    code = "bad_lexicon"


class DamagedArchive(BadInput):
    code = "damaged_archive"


class ForbiddenAddress(BadInput):
    code = "forbidden_address"


class TooLarge(BadInput):
    code = "too_large"


class TooDemanding(DecoderFailed, TooLarge):
    """A page needs more memory than a decoder may take."""

    code = "too_large"


class Stalled(BadInput):
    """A request's body stopped arriving."""

    code = "stalled"


class InternalFault(PagehoundError):
    """Pagehound or its installation is at fault, and the input may be sound."""

    code = "internal"


class NotFound(PagehoundError):
    code = "not_found"


class Conflict(PagehoundError):
    """The request disagrees with what is stored."""

    code = "conflict"


class PreconditionFailed(PagehoundError):
    """What the request meant to change is no longer as its sender saw it."""

    code = "precondition_failed"


class CursorExpired(PagehoundError):
    code = "cursor_expired"


class Unauthorized(PagehoundError):
    code = "unauthorized"


class Forbidden(PagehoundError):
    code = "forbidden"


class Busy(PagehoundError):
    code = "busy"


class Unavailable(PagehoundError):
    """Redis or the blob store cannot be reached or written just now."""

    code = "unavailable"


class Misconfigured(PagehoundError):
    """A process cannot start as it was asked to."""

    code = "misconfigured"
