"""Which keys belong together.

Each key has a home, in braces in its name: its collection's id, or `SHARED`. Redis Cluster keeps
the keys of one home in one slot, and only those can be changed in one atomic step. A single
server has the same names, so that a backup moves between the two.
"""

import re

SHARED = "-"
"""The home of what belongs to no collection."""

_HOME = re.compile(r"ph:\{([^}]+)\}:")


def key_prefix(home: str) -> str:
    return f"ph:{{{home}}}:"


def shared_key(name: str) -> str:
    return key_prefix(SHARED) + name


def home_of(key: bytes | str) -> str | None:
    found = _HOME.match(key if isinstance(key, str) else key.decode("latin-1"))
    return found[1] if found else None
