import numba
import numpy as np
import onnx
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pagehound.errors import Misconfigured
from pagehound.words.alphabet import readable_characters
from pagehound.words.networks.model_files import model_file
from pagehound.words.page_text import HARDLY_READ
from pagehound.words.reader import Reader
from tests.words.printing import LETTER, printed, read_page, shared_reader, words_of, write


def system_font(name, size):
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        pytest.skip(f"{name} is not installed")


def turned(box, size, rotation):
    """Where a box lies once its picture is turned clockwise."""
    (x0, y0, x1, y1), (width, height) = box, size
    for _ in range(rotation // 90):
        x0, y0, x1, y1, width, height = height - y1, x0, height - y0, x1, height, width
    return x0, y0, x1, y1


@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_page_is_read_any_way_up_with_boxes_on_the_ink(rotation, negative):
    picture = Image.new("L", (440, 200), "white")
    expected = write(picture, LETTER)
    shown = picture.rotate(-rotation, expand=True)
    text = read_page(ImageOps.invert(shown) if negative else shown)
    assert text.text.splitlines() == LETTER
    assert text.rotation == rotation
    assert text.confidence > 0.9
    boxes = [turned(box, picture.size, rotation) for _, box in expected]
    assert np.abs(np.subtract([word.box for word in words_of(text)], boxes)).max() <= 4


def test_a_words_frames_hold_its_text():
    shared_reader().warm()
    for line in read_page(printed()).lines:
        assert [
            line.lattice.cut(*word.frames).reading() for word in line.words
        ] == line.text.split()


@pytest.mark.parametrize("degrees", [-25, 4])
def test_skewed_lines_are_read_in_order(degrees):
    picture = printed().rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert read_page(picture).text.splitlines() == LETTER


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_stamp_that_faces_another_way_is_read_after_the_page(rotation):
    picture = printed(shape=(760, 320))
    picture.paste(printed(["Received 20417"], (240, 80)).rotate(-rotation, expand=True), (480, 60))
    text = read_page(picture)
    assert text.text.lower() == "\n".join([*LETTER, "Received 20417"]).lower()
    assert text.rotation == 0


def test_coloured_signs_on_a_busy_ground_are_read():
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    picture = Image.fromarray(noise).resize((640, 480), Image.Resampling.BICUBIC)
    ImageDraw.Draw(picture).rectangle((80, 90, 480, 200), "darkgreen")
    write(picture, ["Harbour Cafe"], (100, 105), 56, ink="yellow")
    assert "Harbour Cafe" in read_page(picture).text


def test_small_print_on_a_large_page_is_found():
    picture = Image.new("L", (5000, 3500), "white")
    write(picture, ["Site plan"], (300, 200), 200)
    expected = write(picture, LETTER, (4100, 3000), 14)
    text = read_page(picture)
    assert text.text.splitlines() == ["Site plan", *LETTER]
    assert np.abs(np.subtract(words_of(text)[-1].box, expected[-1][1])).max() <= 4


def test_a_line_longer_than_a_tile_is_read_whole():
    line = " ".join(f"crate {number}" for number in range(4100, 4160))
    assert read_page(printed([line], (7400, 70), at=(10, 20))).text == line


def test_a_long_receipt_loses_no_line_between_tiles():
    lines = [f"Item {number} sold" for number in range(100, 190)]
    assert read_page(printed(lines, (200, 3050))).text.splitlines() == lines


@pytest.mark.parametrize("shape", [(1, 1), (3, 40_000), (40_000, 8), (600, 800)])
def test_a_blank_page_is_not_counted_as_hardly_read(shape):
    text = read_page(Image.new("L", shape, "white"))
    assert (text.lines, text.rotation, text.confidence) == ((), 0, 1)


def test_scribbles_are_hardly_read():
    random = np.random.default_rng(0)
    picture = Image.new("L", (500, 260), "white")
    for y in range(40, 240, 45):
        for x in range(20, 440, 75):
            steps = np.linspace(0, 1, 26)[:, None] * (56, 0) + random.normal(0, (3, 7), (26, 2))
            ImageDraw.Draw(picture).line((steps + np.array([x, y])).ravel().tolist(), width=2)
    assert read_page(picture).confidence < HARDLY_READ


def test_an_unknown_script_is_hardly_read():
    lines = ["Настоящим подтверждаем получение", "Оплата производится ежемесячно"]
    text = read_page(printed(lines, (560, 130), font=system_font("DejaVuSans.ttf", 22)))
    assert text.confidence < HARDLY_READ
    assert text.rotation == 0


@pytest.mark.parametrize("rotation", [0, 90])
def test_chinese_and_japanese_are_read_in_rows(rotation):
    lines = ["北京市朝阳区建国路", "請求書をお送りいたします"]
    picture = printed(lines, (400, 140), font=system_font("NotoSansCJK-Regular.ttc", 26))
    text = read_page(picture.rotate(-rotation, expand=True))
    assert (text.text.splitlines(), text.rotation) == (lines, rotation)
    assert text.confidence > HARDLY_READ


def test_columns_of_japanese_are_upright_and_read_from_the_right():
    columns = ["請求書をお送りいたします", "東京都港区新橋駅前"]
    font = system_font("NotoSansCJK-Regular.ttc", 28)
    picture = Image.new("L", (200, 440), "white")
    for i, column in enumerate(columns):
        for j, character in enumerate(column):
            write(picture, [character], (110 - 55 * i, 30 + 30 * j), font=font)
    text = read_page(picture)
    assert (text.text.splitlines(), text.rotation) == (columns, 0)


def test_the_alphabet_is_known_without_a_reader():
    assert set("aZ7é€请ア ") <= readable_characters()
    assert not set("ж한\0") & readable_characters()


def test_models_that_were_never_measured_run_as_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    for role in ("det", "rec"):
        model = onnx.load(model_file(role, None))
        model.doc_string = "another release"
        onnx.save(model, tmp_path / f"other_{role}.onnx")
    assert read_page(printed(), Reader(tmp_path)).text.splitlines() == LETTER


def test_a_bad_model_folder_is_named(tmp_path):
    with pytest.raises(Misconfigured, match="holds 0 files"):
        Reader(tmp_path)
    for role in ("det", "rec"):
        (tmp_path / f"{role}.onnx").write_text("<html>Not found</html>")
    with pytest.raises(Misconfigured, match="not an ONNX model"):
        Reader(tmp_path)
    with pytest.raises(Misconfigured, match="not an ONNX model"):
        readable_characters(tmp_path)
