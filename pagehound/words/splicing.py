"""Lattices of overlapping parts of one line, made into one."""

import numpy as np

from pagehound.words.lattice import BLANK, Lattice, join


def splice(before: Lattice, after: Lattice, overlap: int) -> Lattice:
    """The last `overlap` frames of `before` show what the first of `after` do.

    Two passes may place a character a frame apart, and a seam between those frames would double
    or lose it. So the seam goes through a character on which they agree, near the middle.
    """
    shared = len(before) - overlap
    ours = before.symbols[before.starts[shared:-1]]
    theirs = after.symbols[after.starts[:overlap]]
    off_centre = np.abs(np.arange(overlap) - overlap / 2) / overlap
    seam = int(np.argmin(off_centre + (ours != theirs) + 0.4 * (ours == BLANK)))
    return join([before.cut(0, shared + seam), after.cut(seam, len(after))])
