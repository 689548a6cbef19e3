"""The largest input that is accepted. Each is checked from headers, before any decoding."""

from pagehound.errors import TooLarge

MAX_FILE_BYTES = 500_000_000
MAX_PAGES = 5_000
MAX_PIXELS = 200_000_000
MAX_SIDE = 65_500  # JPEG's own limit
MAX_PROGRESSIVE_SAMPLES = 300_000_000  # The decoder holds two bytes for each, at any scale.


def check_bytes(count: int) -> None:
    if count > MAX_FILE_BYTES:
        raise TooLarge(
            f"The file has {count:,} bytes, and the limit is {MAX_FILE_BYTES:,}. "
            "Split it into smaller files."
        )


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise TooLarge(f"The file has more than {MAX_PAGES:,} pages. Split it into shorter files.")


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise TooLarge(
            f"An image has {width:,} x {height:,} pixels, and the limits are "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side. "
            "Scan it at a lower resolution."
        )
