"""Tell a file's format from its first bytes, and name what it is when it holds no pages."""

import re

from pagehound.errors import EmptyFile, EncryptedFile, UnsupportedFile

HEAD_BYTES = 65_536
PDF = "application/pdf"
TIFF = "image/tiff"
PDF_HEADER = re.compile(rb"%PDF-\d")

_IMAGES = {
    TIFF: rb"II[*+]\0|MM\0[*+]",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "image/jp2": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "image/avif": rb"....ftyp(....){0,8}?avi[fs]",
    "image/heif": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
}
_EXPORT = "Save or print it as a PDF."
_UNPACK = "Unpack it, and send the files in it."
_CONVERT = "Convert it to PDF, TIFF, PNG or JPEG."
# These may hold a PDF near their start, and must not be taken for one.
_CONTAINERS = {
    rb"PK\x03\x04.*word/(document|_rels)": f"a Word document. {_EXPORT}",
    rb"PK\x03\x04.*xl/(workbook|_rels|worksheets)": f"an Excel workbook. {_EXPORT}",
    rb"PK\x03\x04.*ppt/(presentation|_rels|slides)": f"a PowerPoint presentation. {_EXPORT}",
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis": f"an OpenDocument file. {_EXPORT}",
    rb"PK\x03\x04|PK\x05\x06": f"a ZIP archive. {_UNPACK}",
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar": (
        f"an archive. {_UNPACK}"
    ),
    rb"\xd0\xcf\x11\xe0": f"a Word, Excel or Outlook file. {_EXPORT}",
}
_OTHERS = {
    rb"\{\\rtf": f"a Rich Text document. {_EXPORT}",
    rb"%!PS": f"PostScript. {_CONVERT}",
    rb"AT&TFORM": f"a DjVu document. {_CONVERT}",
    rb"8BPS": f"a Photoshop image. {_CONVERT}",
    rb"\xff\x0a|\0\0\0\x0cJXL ": f"a JPEG XL image. {_CONVERT}",
    rb"P[1-7]\s+[#\d]": f"a Netpbm image. {_CONVERT}",
    rb"....ftyp|RIFF|ID3|OggS|\x1aE\xdf\xa3": "video or sound.",
    rb"\0\x05\x16\x07": "the metadata that macOS keeps beside a file. Send the file itself.",
    rb"(?i)[^\0]{0,1024}<(!doctype html|html|head|body)\b": (
        "a web page (HTML), perhaps saved by a download that failed. Download the document "
        "again, or print the page as a PDF."
    ),
    rb"[^\0]{0,1024}<svg\b": f"an SVG drawing. {_CONVERT}",
    rb"(?i)(from|received|return-path|delivered-to|mime-version):": (
        "an e-mail. Send its attachments."
    ),
    rb"(?i)data:[a-z]+/|JVBERi0|iVBORw0KGgo|/9j/4": "Base64 text. Decode it, and send the bytes.",
    rb"\xff\xfe|\xfe\xff|[^\0-\x08\x0e-\x1a]+\Z": f"text. {_EXPORT}",
}


def media_type_of(head: bytes) -> str:
    """The media type of a file that starts with `head`, whatever its name."""
    if not head:
        raise EmptyFile("The file is empty. If it was still being written, send it again.")
    if media_type := next((name for name, sign in _IMAGES.items() if _starts(head, sign)), None):
        return media_type
    if head.startswith(b"\xd0\xcf\x11\xe0") and "EncryptedPackage".encode("utf-16-le") in head:
        raise EncryptedFile(f"The file is an Office document with a password. {_EXPORT}")
    _refuse(head, _CONTAINERS)
    if PDF_HEADER.search(head):
        return PDF
    if not head.strip(b"\0"):
        raise EmptyFile("The file starts with nothing but zeros, as a failed copy does.")
    _refuse(head, _OTHERS)
    raise UnsupportedFile(
        "The file is not a PDF or an image in a known format "
        "(TIFF, PNG, JPEG, JPEG 2000, WebP, AVIF, HEIF, BMP, GIF)."
    )


def _starts(head: bytes, signature: bytes) -> bool:
    return re.match(signature, head, re.DOTALL) is not None


def _refuse(head: bytes, kinds: dict[bytes, str]) -> None:
    for signature, kind in kinds.items():
        if _starts(head, signature):
            raise UnsupportedFile(f"The file is not a PDF or a supported image: it is {kind}")
