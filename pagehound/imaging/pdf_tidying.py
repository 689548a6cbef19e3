"""Cut copied PDF pages down to what they are proved to use.

PDFium copies all that can be reached from a page, which may be all of the file. Here every
dictionary keeps only the keys that are listed for it, so an unknown key can never carry another
page's content along. The keys are from the tables of ISO 32000-1.
"""

from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

from pikepdf import Array, Dictionary, Name, Object, Pdf, Stream, String

from pagehound.imaging.pdf_objects import lies_beside
from pagehound.imaging.pdf_usage import (
    Key,
    Usage,
    annotations,
    appearances,
    entry,
    glyph_names,
    members,
)


class _Keys(NamedTuple):
    plain: frozenset[str]
    """Those that hold only numbers, names and strings."""
    nested: frozenset[str]
    """Those that may hold dictionaries and streams."""

    @classmethod
    def of(cls, plain: str, nested: str) -> "_Keys":
        return cls(*(frozenset(f"/{key}" for key in keys.split()) for keys in (plain, nested)))


_PAGE = _Keys.of("Type MediaBox CropBox BleedBox TrimBox ArtBox Rotate UserUnit", "Contents Group")
_ANNOTATION = _Keys.of(
    "Type Subtype Rect F AS Border C IC CA ca BM H Name Open Contents T Subj M CreationDate State "
    "StateModel DA DS Q QuadPoints Vertices InkList L LL LLE LE CL RD IT Cap FT Ff V",
    "BS BE OC MK RC FS Sound",
)
_PART = _Keys.of(
    # Streams and their filters.
    "Type Subtype Length Filter Predictor Colors Columns Rows K EarlyChange BlackIs1 EndOfLine "
    "EndOfBlock EncodedByteAlign DamagedRowsBeforeError ColorTransform "
    # Images, forms and transparency groups.
    "Width Height BitsPerComponent Intent ImageMask Decode Interpolate SMaskInData Matte FormType "
    "BBox Matrix S I BC "
    # Colour spaces, patterns, shadings and functions.
    "N Range WhitePoint BlackPoint Gamma Components PatternType PaintType TilingType XStep YStep "
    "ShadingType Background AntiAlias Domain Coords Extend BitsPerCoordinate BitsPerFlag "
    "VerticesPerRow FunctionType Size BitsPerSample Order Encode C0 C1 Bounds "
    # Graphics states.
    "LW LC LJ ML D RI OP op OPM FL SM SA BM CA ca AIS TK "
    # Fonts.
    "BaseFont FirstChar LastChar Widths BaseEncoding Differences Registry Ordering Supplement DW W "
    "DW2 W2 CMapName WMode FontName FontFamily FontStretch FontWeight Flags FontBBox FontMatrix "
    "ItalicAngle Ascent Descent Leading CapHeight XHeight StemV StemH AvgWidth MaxWidth "
    "MissingWidth Length1 Length2 Length3 Panose "
    # Layers and marked content, and an annotation's sound and attached file.
    "Name P ViewState PrintState MCID Lang ActualText Alt R B C E UF",
    "DecodeParms JBIG2Globals ColorSpace Mask SMask OC Group CS G Alternate Process Shading "
    "ExtGState Function Functions Font BG BG2 UCR UCR2 TR TR2 FontDescriptor Encoding ToUnicode "
    "DescendantFonts CIDSystemInfo CIDToGIDMap UseCMap FontFile FontFile2 FontFile3 Style CIDSet "
    "OCGs VE Usage View Print EF F",
)
_NO_PARTS = "/Page", "/Pages", "/Catalog", "/Annot", "/StructElem"


def tidy(pdf: Pdf, usages: list[Usage]) -> list[Object]:
    """Changes the pages of `usages` in place, and returns the layers that they depend on."""
    tidier = _Tidier(pdf, usages)
    for usage in usages:
        tidier.page(usage.page)
    return tidier.layers


class _Tidier:
    def __init__(self, pdf: Pdf, usages: list[Usage]) -> None:
        self.layers: list[Object] = []
        self._pages = {page.obj.objgen for page in pdf.pages}
        self._done: set[Key] = set()
        self._resources: defaultdict[Key, dict[tuple[str, str], Object]] = defaultdict(dict)
        self._glyphs: defaultdict[Key, set[str]] = defaultdict(set)
        for usage in usages:
            for owner, resources in usage.resources.items():
                self._resources[owner] |= resources
            for font, names in usage.glyphs.items():
                self._glyphs[font] |= names

    def page(self, page: Object) -> None:
        notes = _own_annotations(page)
        self._keep(page, _PAGE, unvisited="/Parent")
        page.Resources = self._used_resources(page)
        if notes:
            page.Annots = notes
        own = {note.objgen for note in notes if note.is_indirect}
        for note in notes:
            if self._is_new(note):
                self._annotation(note, own)
        for note in notes:
            if "/Popup" in note and note.is_indirect:
                note.Popup.Parent = note

    def _annotation(self, note: Object, own: set[Key]) -> None:
        forms, added = appearances(note), dict[str, Object]()
        if None in forms:
            added["/AP"] = Dictionary(N=forms[None])
        elif forms:
            added["/AP"] = Dictionary(N=Dictionary({str(state): forms[state] for state in forms}))
        for key in ("/IRT", "/Popup"):
            if isinstance(other := note.get(key), Dictionary) and other.objgen in own:
                added[key] = other
        action = note.get("/A")
        if isinstance(address := entry(action, "/URI"), String):
            added["/A"] = Dictionary(S=Name.URI, URI=address)
        target = members(note.get("/Dest", entry(action, "/D")))
        if target and isinstance(target[0], Dictionary) and target[0].objgen in self._pages:
            view = [x for x in target[1:] if not isinstance(x, Array | Dictionary | Stream)]
            added["/Dest"] = Array([target[0], *view])
        self._keep(note, _ANNOTATION)
        for form in forms.values():
            self._part(form)
        for key, value in added.items():
            note[key] = value

    def _part(self, part: object) -> None:
        """Anything that a page or an annotation is made of."""
        if not isinstance(part, Array | Dictionary | Stream) or not self._is_new(part):
            return
        if isinstance(part, Array):
            for at, item in enumerate(part):
                if isinstance(item, Object):
                    if _is_no_part(item):
                        part[at] = None
                    else:
                        self._part(item)
            return
        glyphs = part.get("/CharProcs")
        self._keep(part, _PART)
        if part.objgen in self._resources:
            part.Resources = self._used_resources(part)
        if part.get("/Subtype") == "/Type3":
            self._keep_used_glyphs(part, glyphs)
        if part.get("/Type") == "/OCG":
            self.layers.append(part)

    def _keep(self, holder: Object, keys: _Keys, unvisited: str = "") -> None:
        for key, value in sorted(holder.items()):
            if key in keys.nested and not _is_no_part(value):
                self._part(value)
            elif not (key in keys.plain and _is_plain(value)) and key != unvisited:
                del holder[key]

    def _used_resources(self, owner: Object) -> Object:
        kinds: defaultdict[str, Object] = defaultdict(Dictionary)
        for (kind, name), resource in self._resources[owner.objgen].items():
            if not _is_no_part(resource):
                self._part(resource)
                kinds[kind][name] = resource
        return Dictionary(dict(kinds))

    def _keep_used_glyphs(self, font: Object, glyphs: Object | None) -> None:
        used = self._glyphs[font.objgen]
        codes = [(code, name) for code, name in glyph_names(font) if name in used]
        font.Encoding = Dictionary(Differences=[x for at, name in codes for x in (at, Name(name))])
        font.CharProcs = Dictionary({name: entry(glyphs, name) for name in sorted(used)})
        for name in sorted(used):
            self._part(font.CharProcs[name])

    def _is_new(self, item: Object) -> bool:
        if not item.is_indirect:
            return True
        is_new = item.objgen not in self._done
        self._done.add(item.objgen)
        return is_new


def _own_annotations(page: Object) -> list[Object]:
    """Without those that lie beside the page, and pop-up windows of other pages' annotations."""
    listed = annotations(page)
    boxes = [box for key in ("/MediaBox", "/CropBox") if (box := _rectangle(page.get(key)))]
    notes = [note for note in listed if note.get("/Subtype") != "/Popup"]
    notes = [
        note
        for note in notes
        if not (area := _rectangle(note.get("/Rect")))
        or not any(lies_beside(area, box) for box in boxes)
    ]
    popups = (note.get("/Popup") for note in notes)
    opened = {popup.objgen for popup in popups if isinstance(popup, Dictionary)}
    return notes + [x for x in listed if x.get("/Subtype") == "/Popup" and x.objgen in opened]


def _rectangle(value: Object | None) -> list[float] | None:
    numbers = [float(x) for x in members(value) if isinstance(x, int | Decimal)]
    return numbers if len(numbers) == 4 else None


def _is_no_part(value: object) -> bool:
    return isinstance(value, Dictionary) and value.get("/Type") in _NO_PARTS


def _is_plain(value: object) -> bool:
    if not isinstance(value, Object):
        return True
    if isinstance(value, Array):
        # A font's widths are many, so an array is gone through only if its text suggests a need.
        written = value.unparse(resolved=True)
        return (b" R" not in written and b"<<" not in written) or all(map(_is_plain, value))
    return not isinstance(value, Dictionary | Stream)
