"""Sample pages, and PDFs written by hand so that a test controls every key."""

import hashlib
import io
import zlib

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pagehound.imaging.files import open_pages

WIDTH, HEIGHT = 600, 800


def sheet(seed=0, size=(WIDTH, HEIGHT)):
    """A black-and-white page in mode L, unlike itself in any turn or mirror."""
    random = np.random.default_rng(seed)
    image = Image.new("1", size, 1)
    draw = ImageDraw.Draw(image)
    draw.rectangle((20, 20, size[0] // 3, size[1] // 8), fill=0)
    for y in range(size[1] // 5, size[1] - 40, 48):
        text = " ".join(str(random.integers(10**5)) for _ in range(random.integers(1, 6)))
        draw.text((int(random.integers(20, 90)), y), text, font=ImageFont.load_default(30))
    return image.convert("L")


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def multipage(images, format="TIFF", **options):
    return saved(images[0], format, save_all=True, append_images=images[1:], **options)


def picture_of(source, index=0):
    with open_pages(source) as pages:
        return pages.page(index).picture()


def grey_of(source, index=0, pixels=30_000):
    with open_pages(source) as pages:
        return pages.page(index).grey(pixels)


def difference(one, other):
    """In grey levels a pixel. Two different sheets differ by about 15."""
    assert np.shape(one) == np.shape(other)
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


def stream(data, keys=""):
    return f"<<{keys}/Length {len(data)}>>stream\n".encode() + data + b"\nendstream"


def image_object(image, keys="", jpeg=False):
    data = saved(image, "JPEG", quality=90) if jpeg else zlib.compress(image.tobytes())
    colours = "" if "ImageMask" in keys else "/ColorSpace/Device" + _COLOURS[image.mode]
    return stream(
        data,
        f"/Type/XObject/Subtype/Image/Width {image.width}/Height {image.height}{colours}"
        f"/BitsPerComponent {1 if image.mode == '1' else 8}"
        f"/Filter/{'DCTDecode' if jpeg else 'FlateDecode'}{keys}",
    )


_COLOURS = {"1": "Gray", "L": "Gray", "RGB": "RGB", "CMYK": "CMYK"}
FULL_PAGE_IMAGE = "q 216 0 0 288 0 0 cm /Scan Do Q "
"""At 200 dpi, for a sheet."""


def pdf(content, *objects, page="", catalogue="", fonts="", box=(216, 288), password=None):
    """One page with the font /F. `objects` are numbered from 5, and the first is named /Scan."""
    content, trailer = content.encode("latin-1"), ""
    if password is not None:
        key, trailer = _encryption(password)
        content = _rc4(hashlib.md5(key + b"\4\0\0\0\0").digest()[:10], content)
    bodies = [
        f"<</Type/Catalog/Pages 2 0 R{catalogue}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {box[0]} {box[1]}]/Contents 4 0 R{page}"
        "/Resources<</XObject<</Scan 5 0 R>>/ExtGState<</Faint<</ca 0.2>>>>"
        "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
        f"{fonts}>>>>>>",
        stream(content),
        *objects,
    ]
    data, table = b"%PDF-1.7\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body.encode() if type(body) is str else body)
    table += f"trailer\n<</Size {len(bodies) + 1}/Root 1 0 R{trailer}>>\n"
    return data + f"{table}startxref\n{len(data)}\n%%EOF\n".encode()


_PADDING = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")


def _encryption(password):
    """The standard security handler, revision 2 (ISO 32000-1, 7.6.3), with everything forbidden."""
    user, identifier, permissions = (password + _PADDING)[:32], bytes(range(16)), -64
    owner = _rc4(hashlib.md5((b"owner" + _PADDING)[:32]).digest()[:5], user)
    flags = permissions.to_bytes(4, "little", signed=True)
    key = hashlib.md5(user + owner + flags + identifier).digest()[:5]
    return key, (
        f"/ID[<{identifier.hex()}><{identifier.hex()}>]/Encrypt<</Filter/Standard/V 1/R 2"
        f"/P {permissions}/O<{owner.hex()}>/U<{_rc4(key, _PADDING).hex()}>>>"
    )


def _rc4(key, data):
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    result, i, j = bytearray(), 0, 0
    for byte in data:
        i = (i + 1) % 256
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        result.append(byte ^ state[(state[i] + state[j]) % 256])
    return bytes(result)
