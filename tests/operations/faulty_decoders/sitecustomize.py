"""With this folder on PYTHONPATH, decoders crash or hang on pages of certain widths."""

import os
import sys

CRASH_ON_OPENING, CRASH_ON_DECODING, HANG_ON_DECODING = 251, 252, 253


def install_faults():
    from pagehound.imaging import files
    from pagehound.layout import describe

    open_pages, describe_page = files.open_pages, describe.describe_page

    def opening(source):
        with open_pages(source) as file:
            if file.page(0).width == CRASH_ON_OPENING:
                os.abort()
        return open_pages(source)

    def describing(page):
        if page.width == CRASH_ON_DECODING:
            os.abort()
        while page.width == HANG_ON_DECODING:
            sum(range(10**12))  # a loop in C, which no Python signal handler interrupts
        return describe_page(page)

    files.open_pages, describe.describe_page = opening, describing


if "pagehound.sandbox.child" in sys.orig_argv:
    install_faults()
