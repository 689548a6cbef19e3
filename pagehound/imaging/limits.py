"""The largest input that is accepted. Each is checked from headers, before any decoding."""

MAX_FILE_BYTES = 500 * 2**20
MAX_PAGES = 5_000
MAX_PIXELS = 200_000_000
