"""Fill Numba's cache while the image is built. On another kind of processor it is filled anew."""

from pagehound.service import warming

warming.warm_files()
warming.warm_asking(None)
warming.warm_searching()
