"""Fill Numba's cache while the image is built. On another kind of processor it is filled anew."""

from pagehound.sandbox import warmup

warmup.warm_files()
warmup.warm_asking(None)
warmup.warm_searching()
