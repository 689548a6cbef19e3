"""From a user's file of words to the two texts of a `Lexicon`."""

import codecs
import unicodedata
from collections.abc import Iterable

import numpy as np

from pagehound.errors import BadLexicon, TooLarge
from pagehound.words.code_points import BOUNDARY
from pagehound.words.dictionary import Bytes, as_bytes, number_terms
from pagehound.words.folding import fold_lines
from pagehound.words.ragged import Integers, select

MAX_LEXICON_BYTES = 100 * 2**20
MAX_LEXICON_WORDS = 3_000_000
MAX_WORD_LENGTH = 250

_CONTROLS = [chr(code) for code in (*range(0x09), *range(0x0E, 0x1A), 0x1B)]
_INVISIBLE = "\x1a\u00ad\u200b\u2060\ufeff"
_SAVE_AS = "Save the lexicon as plain text in UTF-8, one word a line."


def read_lines(data: bytes) -> list[str]:
    if len(data) > MAX_LEXICON_BYTES:
        raise TooLarge(f"A lexicon may be at most {MAX_LEXICON_BYTES >> 20} MiB. Send fewer words.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if wide else "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = _last_line(data[: error.start].decode(encoding))
        raise BadLexicon(
            f"Line {line} of the lexicon is not valid {encoding.upper()}. {_SAVE_AS}"
        ) from None
    # A search for each character is several times quicker than one for a class of them.
    if controls := [text.index(control) for control in _CONTROLS if control in text]:
        line = _last_line(text[: min(controls)])
        raise BadLexicon(f"Line {line} of the lexicon is not text. {_SAVE_AS}")
    for character in _INVISIBLE:
        text = text.replace(character, "")
    text = unicodedata.normalize("NFC", text)
    if _last_line(text.rstrip()) > MAX_LEXICON_WORDS:
        raise TooLarge(f"A lexicon may have at most {MAX_LEXICON_WORDS:,} lines. Send fewer words.")
    return text.splitlines()


def words_and_spellings(lines: Iterable[str]) -> tuple[str, str]:
    """The distinct folded words, by length and then by code point, and how each was spelt."""
    spellings = list(map(str.strip, lines))
    terms, typed = fold_lines(spellings), as_bytes(BOUNDARY.join([*spellings, ""]))
    # A character is one byte that does not continue another.
    initials = terms.translate(None, bytes(range(0x80, 0xC0)))
    lengths, bounds = np.diff(_bounds(np.frombuffer(initials, np.uint8))) - 1, _bounds(typed)
    _check(spellings, lengths, typed, bounds)

    words, numbers = number_terms(terms, len(spellings))
    # Of the lines that spell one word, those that repeat an earlier one are left out.
    kept = np.bincount(numbers)[numbers] == 1
    firsts = {spellings[line]: line for line in np.flatnonzero(~kept)[::-1].tolist()}
    kept[list(firsts.values())] = True
    order = np.flatnonzero(kept & (lengths > 0))
    ranks = lengths[order].astype(np.int64) * len(words) + numbers[order]
    order = np.sort(ranks * len(kept) + order) % len(kept)
    last = np.diff(numbers[order], append=-1) != 0
    folded = select(numbers[order[last]], words.bounds, words.letters)
    spelt = select(order, bounds, typed)
    spelt[np.flatnonzero(spelt == ord(BOUNDARY))[~last]] = ord("\t")
    return BOUNDARY + folded.tobytes().decode(), BOUNDARY + spelt.tobytes().decode()


def _bounds(text: Bytes) -> Integers:
    return np.append(0, np.flatnonzero(text == ord(BOUNDARY)) + 1).astype(np.int32)


def _check(spellings: list[str], lengths: Integers, typed: Bytes, bounds: Integers) -> None:
    """`lengths` are of the folded words. A line with no letter or digit is never at fault."""
    if not lengths.any():
        raise BadLexicon("The lexicon holds no words. Send plain text, one word a line.")
    tabbed = bounds.searchsorted(np.flatnonzero(typed == ord("\t")), side="right") - 1
    if len(divided := tabbed[lengths[tabbed] > 0]):
        raise BadLexicon(
            f"Line {divided[0] + 1} of the lexicon has columns divided by tabs: "
            f"{spellings[divided[0]][:40]!r}. Keep only the column of words."
        )
    for line in np.flatnonzero(np.maximum(lengths, np.diff(bounds)) > MAX_WORD_LENGTH).tolist():
        if lengths[line] and max(lengths[line], len(spellings[line])) > MAX_WORD_LENGTH:
            raise BadLexicon(
                f"Line {line + 1} of the lexicon has more than {MAX_WORD_LENGTH} characters: "
                f"{spellings[line][:40]!r}... Put each word on a line of its own."
            )


def _last_line(text: str) -> int:
    """The number of the line on which `text` ends, without building the lines."""
    return 1 + sum(map(text.count, "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")) - text.count("\r\n")
