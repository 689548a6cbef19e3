"""PDFs of three pages, in each of which a secret of the second page could reach the others."""

import io
import zlib

import numpy as np
import pikepdf
from pikepdf import Array, Dictionary, Name, String

SECRET = b"SECRETwombat"
SIDE = 200


class Stack:
    """Its pages share one dictionary of resources, as many writers have it."""

    def __init__(self):
        self.pdf = pdf = pikepdf.new()
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        self.resources = self.new(Font={"/F": font})
        for word in ("first", "second", "third"):
            page = pdf.add_blank_page(page_size=(SIDE, SIDE))
            page.Resources, page.Contents = self.resources, pdf.make_stream(text(word, 10, 180))
        self.kept, self.gone, self.last = (page.obj for page in pdf.pages)

    def new(self, **keys):
        return self.pdf.make_indirect(Dictionary(**keys))

    def draw(self, page, content):
        page.Contents.write(page.Contents.read_bytes() + b" " + content)

    def list(self, kind, name, resource):
        if kind not in self.resources:
            self.resources[kind] = Dictionary()
        self.resources[kind][name] = resource
        return resource

    def image(self, name="/Secret", left=None):
        """Noise, of which the right half spells the secret in its samples."""
        pixels = np.random.default_rng(0).integers(0, 256, (32, 64), np.uint8)
        pixels[5, 40 : 40 + len(SECRET)] = np.frombuffer(left or SECRET, np.uint8)
        keys = {"Width": 64, "Height": 32, "BitsPerComponent": 8, "ColorSpace": Name.DeviceGray}
        data = zlib.compress(pixels.tobytes())
        image = self.pdf.make_stream(data, Subtype=Name.Image, Filter=Name.FlateDecode, **keys)
        return self.list("/XObject", name, image)

    def form(self, content, width=SIDE, **keys):
        keys = {"Subtype": Name.Form, "BBox": [0, 0, width, SIDE], **keys}
        return self.pdf.make_stream(content, **keys)

    def secret_form(self, **keys):
        return self.form(text(SECRET.decode(), 10, 90), Resources=self.resources, **keys)

    def note(self, page, subtype="/Text", **keys):
        note = self.new(Type=Name.Annot, Subtype=Name(subtype), Rect=[150, 10, 190, 50], **keys)
        page.Annots = [*page.get("/Annots", []), note]
        return note

    def saved(self):
        self.pdf.save(saved := io.BytesIO())
        return saved.getvalue()


def text(words, x, y, font="/F"):
    return f"BT {font} 12 Tf {x} {y} Td ({words}) Tj ET ".encode()


def placed(name, width=100, x=20):
    return f"q {width} 0 0 100 {x} 20 cm {name} Do Q ".encode()


def contents(data):
    """The file, and all that it holds in compressed or escaped form."""
    found = [data]
    with pikepdf.open(io.BytesIO(data)) as pdf:
        for item in pdf.objects:
            if isinstance(item, pikepdf.Stream):
                is_flate = item.get("/Filter") == Name.FlateDecode
                found += item.read_bytes() if is_flate else b"", item.stream_dict.unparse()
            elif isinstance(item, pikepdf.Object):
                found.append(item.unparse(resolved=True))
    return b"\n".join(found)


COPIED, DRAWN = {}, {}
"""By name, the files whose first page can be copied, and those where it must become a picture."""


def case(cases):
    def add(build):
        def saved():
            build(stack := Stack())
            return stack.saved()

        cases[build.__name__] = saved
        return build

    return add


def secret_picture(stack):
    stack.draw(stack.gone, placed("/Secret"))
    return stack.image()


def tiles(stack, content, **keys):
    keys = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": 400, "YStep": 400, **keys}
    return stack.pdf.make_stream(content, BBox=[0, 0, 400, 400], **keys)


def type3(stack, **glyphs):
    font = stack.new(
        Type=Name.Font,
        Subtype=Name.Type3,
        FontBBox=[0, 0, 1, 1],
        FontMatrix=[1, 0, 0, 1, 0, 0],
        FirstChar=97,
        LastChar=96 + len(glyphs),
        Widths=[1] * len(glyphs),
        Encoding={"/Differences": [97, *(Name(f"/{name}") for name in glyphs)]},
        CharProcs={f"/{x}": stack.pdf.make_stream(b"1 0 d0 " + glyphs[x]) for x in glyphs},
        Resources=stack.resources,
    )
    return stack.list("/Font", "/T", font)


@case(COPIED)
def undefined_font(stack):
    secret_picture(stack)
    stack.draw(stack.kept, text("lost", 10, 90, "/Missing"))


@case(COPIED)
def pattern_of_another_page(stack):
    stack.image()
    stack.list("/Pattern", "/P", tiles(stack, placed("/Secret"), Resources=stack.resources))
    stack.draw(stack.gone, b"/Pattern cs /P scn 0 0 150 150 re f")


@case(COPIED)
def hatching_that_lists_everything(stack):
    secret_picture(stack)
    stack.list("/Pattern", "/P", tiles(stack, b"0 0 50 50 re f", Resources=stack.resources))
    for page in (stack.kept, stack.gone):
        stack.draw(page, b"/Pattern cs /P scn 0 0 15 15 re f")


@case(COPIED)
def unused_glyph(stack):
    stack.image()
    type3(stack, a=b"0 0 1 1 re f", **{SECRET.decode(): b"/Secret Do"})
    stack.draw(stack.kept, b"/T 12 Tf q /F 9 Tf BT (b) Tj ET Q /Inner Do")
    stack.list("/XObject", "/Inner", stack.form(b"BT 50 50 Td [(a) 5 (a)] TJ ET"))
    stack.draw(stack.gone, text("ab", 10, 90, "/T"))


@case(COPIED)
def form_that_takes_its_resources_from_the_page(stack):
    stack.list("/XObject", "/Frame", stack.form(placed("/Photo")))
    stack.gone.Resources = Dictionary(XObject={"/Frame": stack.resources.XObject.Frame})
    stack.gone.Resources.XObject.Photo = stack.image()
    stack.image("/Photo", b"plain sample")
    for page in (stack.kept, stack.gone):
        stack.draw(page, b"/Frame Do")


@case(COPIED)
def soft_masks(stack):
    secret_picture(stack)
    group = {"/S": Name.Transparency, "/CS": Name.DeviceGray}
    for name, content in (("/Own", b"1 g 0 0 60 60 re f"), ("/Other", placed("/Secret"))):
        form = stack.form(content, Group=group, Resources=stack.resources)
        stack.list("/ExtGState", name, Dictionary(SMask={"/S": Name.Luminosity, "/G": form}))
    stack.draw(stack.kept, b"q /Own gs 0 0 99 99 re f Q")


@case(COPIED)
def colours_shadings_and_properties(stack):
    for name, table in (("/Own", b"\0\x80\xff"), ("/Other", SECRET)):
        space = Array([Name.Indexed, Name.DeviceRGB, len(table) // 3 - 1, String(table)])
        stack.list("/ColorSpace", name, space)
        stack.list("/Properties", name, Dictionary(ActualText=String(table)))
        colour = {"/FunctionType": 2, "/Domain": [0, 1], "/N": 1, "/C0": [0], "/C1": [1]}
        shading = Dictionary(ShadingType=2, ColorSpace=Name.DeviceGray, Function=colour)
        shading.Coords, shading.Private = [0, 0, 99, 0], String(SECRET)
        stack.list("/Shading", name, shading)
    stack.draw(stack.kept, b"q 0 0 99 40 re W n /Span /Own BDC /Own sh EMC Q 50 0 0 50 0 60 cm")
    stack.draw(stack.kept, b"BI /W 1 /H 1 /BPC 8 /CS /Own ID \0 EI")


@case(COPIED)
def layer_of_another_page(stack):
    layers = [stack.new(Type=Name.OCG, Name=String(name)) for name in (b"Draft", SECRET)]
    stack.pdf.Root.OCProperties = Dictionary(OCGs=layers, D={"/OFF": layers[:1]})
    for page, name, layer in zip((stack.kept, stack.gone), ("/A", "/B"), layers, strict=True):
        stack.list("/Properties", name, layer)
        stack.draw(page, f"/OC {name} BDC 0 0 50 50 re f EMC".encode())


@case(COPIED)
def reply_and_popup(stack):
    comment = stack.note(stack.gone, Contents=String(SECRET), P=stack.gone)
    stack.note(stack.kept, Contents="a reply", IRT=comment)
    comment.Popup = stack.note(stack.kept, "/Popup", Parent=comment, Contents=String(SECRET))


@case(COPIED)
def annotation_beside_the_page(stack):
    stack.note(stack.gone, Contents=String(SECRET)).Rect = [250, 10, 290, 50]
    stack.gone.MediaBox, stack.kept.Annots = [0, 0, 400, SIDE], stack.gone.Annots


@case(COPIED)
def other_states_of_an_appearance(stack):
    states = {"/On": stack.form(b"0 0 99 99 re f"), "/Off": stack.secret_form()}
    looks = stack.new(N=states, D=states["/Off"])
    stack.note(stack.kept, "/Stamp", AP=looks, AS=Name.On, MK={"/I": states["/Off"]})
    stack.note(stack.gone, "/Stamp", AP=looks, AS=Name.Off)


@case(COPIED)
def actions(stack):
    comment = stack.note(stack.gone, Contents=String(SECRET))
    hide = Dictionary(S=Name.Hide, T=comment)
    stack.note(stack.kept, "/Link", A={"/S": Name.URI, "/URI": "tel:1", "/Next": hide})
    stack.note(stack.kept, "/Link", Dest=String(SECRET), AA={"/E": hide})
    stack.kept.AA = Dictionary(O=hide)


@case(COPIED)
def fields_of_one_parent(stack):
    parent, fields = stack.new(T="both", FT=Name.Tx, DA="/Helv 12 Tf 0 g"), []
    for page, value in ((stack.kept, b"12"), (stack.gone, SECRET)):
        fields.append(stack.note(page, "/Widget", T=String(value), V=String(value), Parent=parent))
    parent.Kids = fields
    stack.pdf.Root.AcroForm = Dictionary(Fields=[parent], XFA=stack.pdf.make_stream(SECRET))


@case(COPIED)
def field_beside_the_page(stack):
    field = stack.note(stack.gone, "/Widget", T="a", FT=Name.Btn, AP={"/N": stack.secret_form()})
    field.Rect, stack.gone.MediaBox = [250, 10, 390, 150], [0, 0, 400, SIDE]
    stack.kept.Annots, stack.pdf.Root.AcroForm = stack.gone.Annots, Dictionary(Fields=[field])


@case(COPIED)
def keys_that_show_nothing(stack):
    secret, own = secret_picture(stack), stack.image("/Own", b"plain sample")
    stack.draw(stack.kept, placed("/Own"))
    own.Alternates = [Dictionary(Image=secret)]
    for holder in (stack.kept, own, stack.resources.Font.F, stack.pdf.Root):
        for key in ("/Thumb", "/PieceInfo", "/AF", "/B", "/Metadata", "/StructTreeRoot", "/Own"):
            holder[key] = stack.pdf.make_stream(SECRET)
    stack.pdf.docinfo.Title = String(SECRET)


@case(COPIED)
def inherited_resources(stack):
    secret_picture(stack)
    stack.pdf.Root.Pages.Resources = stack.resources
    for page in stack.pdf.pages:
        del page.obj.Resources


@case(COPIED)
def letterhead_that_runs_off_every_page(stack):
    secret_picture(stack)
    stack.image("/Logo", b"plain sample")
    for page in stack.pdf.pages:
        stack.draw(page.obj, placed("/Logo", x=150))


@case(COPIED)
def cropped_photo_of_its_own(stack):
    secret_picture(stack)
    stack.image("/Photo", b"plain sample")
    stack.draw(stack.kept, b"0 0 60 60 re W n " + placed("/Photo"))


def half_shown(stack, before=b"", after=b""):
    secret_picture(stack)
    stack.draw(stack.kept, b"q " + before + b" " + placed("/Secret") + b"Q " + after)


@case(DRAWN)
def picture_cut_by_a_clip(stack):
    half_shown(stack, b"0 0 70 200 re W n")


@case(DRAWN)
def picture_cut_by_an_outline(stack):
    half_shown(stack, b"20 20 m 120 20 l 20 120 l h W n")


@case(DRAWN)
def picture_under_white_out(stack):
    half_shown(stack, after=b"1 g 70 0 99 150 re f")


@case(DRAWN)
def picture_without_opacity(stack):
    stack.list("/ExtGState", "/Clear", Dictionary(ca=0))
    half_shown(stack, b"/Clear gs")


@case(DRAWN)
def picture_in_a_hidden_layer(stack):
    layer = stack.list("/Properties", "/Off", stack.new(Type=Name.OCG, Name="Draft"))
    stack.pdf.Root.OCProperties = Dictionary(OCGs=[layer], D={"/OFF": [layer]})
    half_shown(stack, b"/OC /Off BDC", b"EMC")


@case(DRAWN)
def picture_cut_by_a_crop_box(stack):
    half_shown(stack)
    stack.kept.CropBox, stack.kept.Rotate = [0, 0, 70, SIDE], 90


@case(DRAWN)
def duplicate_of_a_picture(stack):
    secret_picture(stack)
    stack.image("/Twin")
    stack.draw(stack.kept, placed("/Twin", x=150))


@case(DRAWN)
def picture_cut_by_a_stamp(stack):
    secret_picture(stack)
    look = stack.form(placed("/Secret"), 70, Resources=stack.resources)
    stack.note(stack.kept, "/Stamp", AP={"/N": look})


@case(DRAWN)
def content_of_a_double_page(stack):
    stack.draw(stack.kept, text(SECRET.decode(), 250, 90))
    stack.gone.Contents, stack.gone.MediaBox = stack.kept.Contents, [SIDE, 0, 2 * SIDE, SIDE]


@case(DRAWN)
def form_of_a_double_page(stack):
    content = text("left", 10, 90) + text(SECRET.decode(), 110, 90)
    stack.list("/XObject", "/Both", stack.form(content, Resources=stack.resources))
    stack.draw(stack.kept, text("lies where it would be", 110, 90) + b"0 0 99 200 re W n /Both Do")
    stack.draw(stack.gone, b"1 0 0 1 -100 0 cm /Both Do")


@case(DRAWN)
def form_in_a_hidden_layer_behind_other_text(stack):
    layer = stack.new(Type=Name.OCG, Name="Draft")
    stack.pdf.Root.OCProperties = Dictionary(OCGs=[layer], D={"/OFF": [layer]})
    stack.list("/XObject", "/Both", stack.secret_form())
    stack.list("/XObject", "/Off", stack.form(b"/Both Do", OC=layer))
    stack.list("/XObject", "/On", stack.form(text("first", 10, 180)))
    stack.kept.Contents.write(b"/On Do /Off Do " + text("lies where it would be", 10, 90))
    stack.draw(stack.gone, b"/Both Do")


@case(DRAWN)
def form_cut_by_an_outline(stack):
    stack.list("/XObject", "/Both", stack.secret_form())
    stack.kept.Contents.write(text("lies where it would be", 10, 90))
    stack.draw(stack.kept, b"0 100 m 0 200 l 200 200 l 200 0 l 99 100 l h W n /Both Do")
    stack.draw(stack.kept, text("first", 10, 180))
    stack.draw(stack.gone, b"/Both Do")


@case(DRAWN)
def scan_of_a_double_page_with_its_text(stack):
    stack.image()
    words = text("first", 10, 90) + text(SECRET.decode(), 250, 90)
    stack.kept.Contents.write(placed("/Secret", 400, 0) + b"3 Tr " + words)
    stack.gone.Contents, stack.gone.MediaBox = stack.kept.Contents, [SIDE, 0, 2 * SIDE, SIDE]


@case(DRAWN)
def pattern_of_which_each_page_shows_a_part(stack):
    pattern_of_another_page(stack)
    stack.draw(stack.kept, b"/Pattern cs /P scn 0 0 60 150 re f")


@case(DRAWN)
def symbols_of_all_pages(stack):
    # A JBIG2 extension segment that holds a comment (ITU-T T.88, 7.4.15).
    comment = b"\x20\0\0\0" + SECRET + b"\0x\0\0"
    symbols = stack.pdf.make_stream(b"\0\0\0\0\x3e\0\0" + len(comment).to_bytes(4) + comment)
    for at, page in enumerate((stack.kept, stack.gone), 1):
        information = (8 * at).to_bytes(4) * 2 + bytes(8) + b"\4\0\0"  # All black.
        data = b"\0\0\0\1\x30\0\1" + len(information).to_bytes(4) + information
        image = stack.image(f"/Scan{at}")
        image.write(data, filter=Name.JBIG2Decode, decode_parms=Dictionary(JBIG2Globals=symbols))
        image.Width, image.Height, image.BitsPerComponent = 8 * at, 8 * at, 1
        stack.draw(page, placed(f"/Scan{at}"))
