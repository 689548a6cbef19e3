"""Send Chinese and Japanese PDFs that embed no font, and fail unless a search finds their text.

Run it with the Python of the installation: python check_missing_fonts.py URL
"""

import io
import os
import sys

import httpx
import pikepdf
from pikepdf import Dictionary, Name

COLLECTION = "/v1/collections/missing-fonts"
SAMPLES = {
    "增值税专用发票": ("STSong-Light", "UniGB-UCS2-H", "GB1"),
    "請求書の送付について": ("HeiseiMin-W3", "UniJIS-UCS2-H", "Japan1"),
}
"""Each text's font, encoding and character collection."""


def pdf(text: str, font_name: str, encoding: str, ordering: str) -> bytes:
    name, file = Name(f"/{font_name}"), io.BytesIO()
    glyphs = Dictionary(
        Type=Name.Font,
        Subtype=Name.CIDFontType0,
        BaseFont=name,
        CIDSystemInfo=Dictionary(Registry="Adobe", Ordering=ordering, Supplement=2),
        FontDescriptor=Dictionary(Type=Name.FontDescriptor, FontName=name, Flags=6),
    )
    font = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=name,
        Encoding=Name(f"/{encoding}"),
        DescendantFonts=[glyphs],
    )
    with pikepdf.new() as document:
        page = document.add_blank_page()
        page.Resources = Dictionary(Font=Dictionary(F=font))
        content = f"BT /F 14 Tf 72 700 Td <{text.encode('utf-16-be').hex()}> Tj ET"
        page.Contents = document.make_stream(content.encode())
        document.save(file)
    return file.getvalue()


def main(url: str) -> None:
    headers = {"authorization": f"Bearer {os.environ['PAGEHOUND_API_KEY']}"}
    with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as client:
        client.put(COLLECTION).raise_for_status()
        for text, font in SAMPLES.items():
            files = {"file": pdf(text, *font)}
            answer = client.post(f"{COLLECTION}/documents?wait=true", files=files)
            (document,) = answer.raise_for_status().json()["documents"]
            answer = client.get(f"{COLLECTION}/search", params={"q": text})
            found = {hit["document_id"] for hit in answer.raise_for_status().json()["hits"]}
            if found != {document["id"]}:
                sys.exit(f"A search does not find the text set in {font[0]}: {document}")
    print("A search finds Chinese and Japanese text whose fonts are not embedded.")


if __name__ == "__main__":
    main(*sys.argv[1:])
