"""Labels that look the same are the same."""

import unicodedata

from pagehound.errors import BadInput

MAX_LABEL_LENGTH = 200


def normal_label(label: str) -> str | None:
    """Without stray spaces, and with accents composed, which macOS folder names have apart."""
    label = unicodedata.normalize("NFC", " ".join(label.split()))
    if len(label) > MAX_LABEL_LENGTH:
        raise BadInput(f"A label may have at most {MAX_LABEL_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label):
        raise BadInput("A label may not hold control characters.")
    return label or None


def caseless(label: str) -> str:
    """Equal for labels that differ only in case, which name one class."""
    return unicodedata.normalize("NFC", label.casefold())
