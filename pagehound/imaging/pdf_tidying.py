"""What PDFium gets wrong when it copies pages: it takes along too much, and shows every layer."""

import io
from collections.abc import Callable

import pikepdf
from pikepdf import Dictionary, Object, Pdf, Stream


def tidied(excerpt: io.BytesIO, original: Callable[[], io.BytesIO]) -> bytes:
    with pikepdf.open(excerpt) as pdf:
        _prune(pdf)
        if layers := _layers(pdf):
            with pikepdf.open(original()) as whole:
                hidden = _hidden_names(whole)
            off = [layer for layer in layers if _name(layer) in hidden]
            pdf.Root.OCProperties = Dictionary(OCGs=layers, D=Dictionary(OFF=off))
        del pdf.docinfo, pdf.trailer.ID  # the time of copying, and a random number
        pdf.save(saved := io.BytesIO(), deterministic_id=True)
    return saved.getvalue()


def _prune(pdf: Pdf) -> None:
    """Many writers list the pictures of all pages in one dictionary, which annotations use too."""
    forms = [x for x in pdf.objects if isinstance(x, Stream) and x.get("/Subtype") == "/Form"]
    for holder in (*pdf.pages, *map(pikepdf.Page, forms)):
        holder.remove_unreferenced_resources()
        if "/PieceInfo" in holder.obj:  # an editor's own copy, which may be of the whole file
            del holder.obj.PieceInfo


def _layers(pdf: Pdf) -> list[Object]:
    return [x for x in pdf.objects if isinstance(x, Dictionary) and x.get("/Type") == "/OCG"]


def _name(layer: Object) -> str:
    return str(layer.get("/Name"))


def _hidden_names(pdf: Pdf) -> set[str]:
    """Those of which no layer is shown when the file is opened (ISO 32000-1, 8.11.4.3)."""
    states = pdf.Root.get("/OCProperties", Dictionary()).get("/D", Dictionary())
    on, off = (
        {x.objgen for x in states.get(key, pikepdf.Array()) if isinstance(x, Dictionary)}
        for key in ("/ON", "/OFF")
    )
    layers, usually_on = _layers(pdf), states.get("/BaseState") != "/OFF"
    shown = [x for x in layers if x.objgen not in off and (usually_on or x.objgen in on)]
    return set(map(_name, layers)) - set(map(_name, shown))
