"""What a PDF page uses, found by reading its content (ISO 32000-1, 7.8).

A page's resource dictionary proves nothing, since many writers list every page's resources in one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Pdf, Stream

Key = tuple[int, int]
"""An indirect object's number and generation."""

_RESOURCE_KINDS = {
    "Do": "/XObject",
    "Tf": "/Font",
    "gs": "/ExtGState",
    "sh": "/Shading",
    "cs": "/ColorSpace",
    "CS": "/ColorSpace",
    "scn": "/Pattern",
    "SCN": "/Pattern",
    "BDC": "/Properties",
    "DP": "/Properties",
}
_SHOWING_TEXT = {"Tj", "TJ", "'", '"'}
_OPERATORS = " ".join([*_RESOURCE_KINDS, "q Q Tr BMC EMC BI ID EI"])
_OPERATORS_WITH_TEXT = " ".join([_OPERATORS, *_SHOWING_TEXT])
_BUILT_IN_COLOURS = {"/DeviceGray", "/DeviceRGB", "/DeviceCMYK", "/Pattern", "/G", "/RGB", "/CMYK"}
_DEFAULT_COLOURS = "/DefaultGray", "/DefaultRGB", "/DefaultCMYK"
_GRADIENTS = 2, 3
_INVISIBLE_TEXT, _FIRST_CLIPPING_TEXT = 3, 4
_LONGEST_HATCHING = 500  # Bytes of content. A longer pattern is taken for a drawing.


class Unmeasured(NamedTuple):
    """A stream of which the page shows an unknown share, as in a pattern or under a soft mask."""

    stream: Object
    within: tuple[Object, ...]
    """The forms that draw it."""


class _State(NamedTuple):
    owner: Object
    """The page, form, pattern or font whose resources are in force."""
    within: tuple[Object, ...] = ()
    type3_font: Object | None = None
    text_mode: int = 0
    obscured_by: frozenset[str] = frozenset()

    def obscured(self, cause: str, applies: bool = True) -> "_State":
        causes = self.obscured_by | {cause} if applies else self.obscured_by - {cause}
        return self._replace(obscured_by=causes)


class Usage:
    """Raises `pikepdf.PdfError` if some content cannot be read."""

    def __init__(self, pdf: Pdf, page: Object, is_hidden: Callable[[Object], bool]) -> None:
        """`is_hidden` says whether content that depends on a layer may be switched off."""
        self.page = page
        self.resources: defaultdict[Key, dict[tuple[str, str], Object]] = defaultdict(dict)
        """For each owner of resources, those in use, by kind and name."""
        self.glyphs: defaultdict[Key, set[str]] = defaultdict(set)
        """For each Type 3 font, the names of the glyphs in use."""
        self.streams: dict[Key, Object] = {}
        """The forms, images, patterns and shadings that are drawn."""
        self.unmeasured: list[Unmeasured] = []
        self.is_complete = "/Contents" in page
        """False if the content is flawed, so that another reader might find that it uses more."""
        self._pdf, self._is_hidden = pdf, is_hidden
        self._seen: set[tuple[object, ...]] = set()
        self._listings: dict[Key, dict[str, Object]] = {}
        self._glyph_names: dict[Key, dict[int, str]] = {}

        pdf.get_warnings()
        self._read(page, _State(page))
        self.is_complete &= not pdf.get_warnings()
        for annotation in annotations(page):
            layer = annotation.get("/OC")
            state = _State(page).obscured("layer", layer is not None and is_hidden(layer))
            for appearance in appearances(annotation).values():
                self._draw_form(appearance, state)

    def _read(self, content: Object, state: _State) -> None:
        font = state.type3_font
        visit = content.objgen, state.owner.objgen, font and font.objgen, state.obscured_by
        if visit in self._seen:
            return
        self._seen.add(visit)
        self.resources.setdefault(state.owner.objgen, {})
        if self._listing("/ColorSpace", state):
            for name in _DEFAULT_COLOURS:
                self._find("/ColorSpace", name, state, required=False)
        if font is not None or not self._follow(content, state, with_text=False):
            self._follow(content, state, with_text=True)

    def _follow(self, content: Object, state: _State, *, with_text: bool) -> bool:
        """Text matters only in a Type 3 font. Without `with_text`, this gives up at the first."""
        operators = _OPERATORS_WITH_TEXT if with_text else _OPERATORS
        saved: list[_State] = []
        hidden_sections: list[bool] = []
        for instruction in pikepdf.parse_content_stream(content, operators):
            operator = str(instruction.operator)
            if operator in _SHOWING_TEXT:
                if state.type3_font is not None:
                    self._show_glyphs(state.type3_font, instruction.operands, state)
            elif operator == "q":
                saved.append(state)
            elif operator == "Q":
                state = saved.pop() if saved else state
            elif operator == "EMC":
                del hidden_sections[-1:]
            elif operator == "BMC":
                hidden_sections.append(False)
            elif operator == "Tr":
                state = _with_text_mode(state, instruction.operands)
            elif isinstance(instruction, pikepdf.ContentStreamInlineImage):
                self._find_inline_colours(instruction.iimage.obj.get("/ColorSpace"), state)
            else:
                resource = self._named_by(operator, instruction.operands, state)
                if operator == "BDC":
                    hidden_sections.append(resource is not None and self._is_hidden(resource))
                elif operator == "Do" and any(hidden_sections):
                    self._use(operator, resource, state.obscured("layer"))
                else:
                    state = self._use(operator, resource, state)
                    if state.type3_font is not None and not with_text:
                        return False
        return True

    def _named_by(self, operator: str, operands: Any, state: _State) -> Object | None:
        kind, at = _RESOURCE_KINDS.get(operator), len(operands) - (2 if operator == "Tf" else 1)
        if kind and at >= 0 and isinstance(name := operands[at], Name):
            if kind != "/ColorSpace" or _spelling(name) not in _BUILT_IN_COLOURS:
                return self._find(kind, _spelling(name), state)
        elif kind not in ("/Pattern", "/Properties"):  # These may have numbers or a dictionary.
            self.is_complete = False
        return None

    def _find(self, kind: str, name: str, state: _State, *, required: bool = True) -> Object | None:
        if listing := self._listing(kind, state):
            owner, listed = listing
            if (resource := self.resources[owner].get((kind, name))) is not None:
                return resource
            if (resource := listed.get(name)) is not None:
                if isinstance(resource, Dictionary) and not resource.is_indirect:
                    resource = listed[name] = self._pdf.make_indirect(resource)
                self.resources[owner][kind, name] = resource
                return resource
        self.is_complete &= not required
        return None

    def _listing(self, kind: str, state: _State) -> tuple[Key, Object] | None:
        """The dictionary of a kind of resource, and its owner.

        Like PDFium, this turns to the page for a kind that the owner lacks.
        """
        for owner in (state.owner, self.page):
            if (key := owner.objgen) not in self._listings:
                resources = owner.get("/Resources")
                kinds = resources.items() if isinstance(resources, Dictionary) else ()
                self._listings[key] = {x: y for x, y in kinds if isinstance(y, Dictionary)}
            if kind in self._listings[key]:
                return key, self._listings[key][kind]
        return None

    def _find_inline_colours(self, space: Object | None, state: _State) -> None:
        for name in members(space):
            if isinstance(name, Name):
                self._find("/ColorSpace", _spelling(name), state, required=False)

    def _use(self, operator: str, resource: Object | None, state: _State) -> _State:
        if operator == "Tf":
            return _with_font(state, resource)
        if not isinstance(resource, Dictionary | Stream):
            return state
        if operator == "gs":
            return self._set_graphics_state(resource, state)
        if operator == "sh":
            self._draw_shading(resource, state)
        elif operator in ("scn", "SCN"):
            self._draw_pattern(resource, state)
        elif operator == "Do" and isinstance(resource, Stream):
            self._draw_object(resource, state)
        return state

    def _draw_object(self, drawn: Object, state: _State) -> None:
        if "/OC" in drawn and self._is_hidden(drawn.OC):
            state = state.obscured("layer")
        if drawn.get("/Subtype") == "/Form":
            self._draw_form(drawn, state)
            return
        self._note(drawn, state)
        for image in (drawn, drawn.get("/SMask"), drawn.get("/Mask")):
            for parameters in members(entry(image, "/DecodeParms")):
                # This holds the shapes of all pages that were compressed together.
                if isinstance(symbols := entry(parameters, "/JBIG2Globals"), Stream):
                    self._note(symbols, _State(state.owner).obscured("symbols"))

    def _draw_form(self, form: Object, state: _State) -> None:
        if any(form.objgen == outer.objgen for outer in state.within):
            return
        self._note(form, state.obscured("text", state.text_mode == _INVISIBLE_TEXT))
        owner = form if isinstance(form.get("/Resources"), Dictionary) else state.owner
        self._read(form, state._replace(owner=owner, within=(*state.within, form)))

    def _draw_pattern(self, pattern: Object, state: _State) -> None:
        if isinstance(pattern, Stream):
            inner = _State(self.page, state.within)
            is_hatching = len(pattern.read_bytes()) <= _LONGEST_HATCHING and not (
                pikepdf.parse_content_stream(pattern, " ".join([*_SHOWING_TEXT, "Do BI ID EI"]))
            )
            self._draw_form(pattern, inner.obscured("pattern", not is_hatching))
            return
        if isinstance(shading := pattern.get("/Shading"), Dictionary | Stream):
            self._draw_shading(shading, state)
        if isinstance(settings := pattern.get("/ExtGState"), Dictionary):
            self._set_graphics_state(settings, state)

    def _draw_shading(self, shading: Object, state: _State) -> None:
        if shading.get("/ShadingType") not in _GRADIENTS:  # A mesh or a table can hold a picture.
            for part in (shading, *members(shading.get("/Function"))):
                if isinstance(part, Stream):
                    self._note(part, state.obscured("shading"))

    def _set_graphics_state(self, settings: Object, state: _State) -> _State:
        if "/SMask" in settings:
            if isinstance(mask := entry(settings.SMask, "/G"), Stream):
                self._draw_form(mask, _State(state.owner, state.within).obscured("mask"))
            state = state.obscured("mask", mask is not None)
        if "/ca" in settings:
            state = state.obscured("opacity", settings.ca == 0)
        if fonts := members(settings.get("/Font")):
            state = _with_font(state, fonts[0])
        return state

    def _show_glyphs(self, font: Object, operands: Any, state: _State) -> None:
        if font.objgen not in self._glyph_names:
            self._glyph_names[font.objgen] = dict(glyph_names(font))
        strings = [x for operand in operands for x in members(operand)]
        codes = {code for x in strings if isinstance(x, pikepdf.String) for code in bytes(x)}
        owner = font if isinstance(font.get("/Resources"), Dictionary) else state.owner
        for name in map(self._glyph_names[font.objgen].get, sorted(codes)):
            if name is None:
                self.is_complete = False
            elif isinstance(glyph := entry(font.get("/CharProcs"), name), Stream):
                self.glyphs[font.objgen].add(name)
                own = glyph if isinstance(glyph.get("/Resources"), Dictionary) else owner
                self._read(glyph, _State(own, state.within))

    def _note(self, stream: Object, state: _State) -> None:
        self.streams[stream.objgen] = stream
        if state.obscured_by:
            self.unmeasured.append(Unmeasured(stream, state.within))


def entry(holder: object, key: str) -> Object | None:
    """Files in the wild have any type of object in any place."""
    return holder.get(key) if isinstance(holder, Dictionary | Stream) else None


def members(value: Object | None) -> list[Object]:
    """Of a value that may be an array, or a single item, or absent."""
    return list(value) if isinstance(value, Array) else [] if value is None else [value]


def annotations(page: Object) -> list[Object]:
    return [x for x in members(page.get("/Annots")) if isinstance(x, Dictionary)]


def appearances(annotation: Object) -> dict[str | None, Object]:
    """The forms that may show the annotation at rest, by the name of their state if it has any."""
    normal = entry(annotation.get("/AP"), "/N")
    if not isinstance(normal, Dictionary):
        return {None: normal} if isinstance(normal, Stream) else {}
    current = annotation.get("/AS")
    return {
        state: form
        for state, form in normal.items()
        if isinstance(form, Stream) and (not isinstance(current, Name) or state == current)
    }


def glyph_names(font: Object) -> Iterator[tuple[int, str]]:
    """The codes that a Type 3 font defines, each with its glyph's name (ISO 32000-1, 9.6.6)."""
    code = 0
    for item in members(entry(font.get("/Encoding"), "/Differences")):
        if isinstance(item, Name):
            yield code, _spelling(item)
            code += 1
        elif isinstance(item, int):
            code = item


def _spelling(name: Object) -> str:
    """As pikepdf gives a dictionary's keys, which need not be UTF-8."""
    return bytes(name).decode(errors="surrogateescape")


def _with_font(state: _State, font: Object | None) -> _State:
    type3 = font if entry(font, "/Subtype") == "/Type3" else None
    return state if type3 is None is state.type3_font else state._replace(type3_font=type3)


def _with_text_mode(state: _State, operands: Any) -> _State:
    mode = operands[-1] if operands and isinstance(operands[-1], int) else 0
    state = state._replace(text_mode=mode)
    return state.obscured("clip") if mode >= _FIRST_CLIPPING_TEXT else state
