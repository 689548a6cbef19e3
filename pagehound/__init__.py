"""The Pagehound engine, which knows nothing of HTTP."""

__version__ = "0.3.0"
