import pytest

from app.cli.spreadsheet import Spreadsheet
from app.cli.table_rows import describe_files
from app.cli.walk import find_files
from pagehound.errors import BadInput
from tests.cli.test_walk import make

CLEAN = 'file,label,box,note\na/1.pdf,Reçu,007,"late, again"\nb/2.pdf,,12,\n'
SEMICOLONS = "file;label;box;note\r\na/1.pdf;Reçu;007;late, again\r\nb/2.pdf;;12;\r\n"


def table(folder, content, *arguments):
    (folder / "labels.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return Spreadsheet(folder / "labels.csv", *arguments)


def described(sheet, found=None):
    return [(item.name, item.label, item.metadata) for item in describe_files(sheet, found)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ç", "c\u0327"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("file,label", " File name , LABEL"),
        CLEAN.replace("007", '="007"'),
        SEMICOLONS,
        "sep=;\r\n" + SEMICOLONS,
        "Scans, March;;;\r\n;;;\r\n" + SEMICOLONS.replace("\r\n", ";;\r\n") + ";;;\r\n",
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
    ],
    ids=range(11),
)
def test_however_it_was_saved(tmp_path, content):
    assert described(table(tmp_path, content)) == [
        ("a/1.pdf", "Reçu", {"box": "007", "note": "late, again"}),
        ("b/2.pdf", None, {"box": "12"}),
    ]


def test_an_old_encoding_is_named_and_not_guessed(tmp_path):
    with pytest.raises(BadInput, match=r"not UTF-8.*--csv-encoding cp1252"):
        table(tmp_path, CLEAN.encode("cp1252"))
    assert table(tmp_path, CLEAN.encode("cp1252"), "cp1252").rows[0].label == "Reçu"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.pdf,invoice\n", "header row"),
        ("file,label\na.pdf,Paper, Ink\n", "line 2: `Ink`"),
        ('file,label\na.pdf,"open\nb.pdf,x\n', "line 2: a quoted value"),
        ("file,label,Label\n", "two columns"),
        ("file,label\n,invoice\n", "line 2: the row names no file"),
        ("file,label\na.pdf,x\n./a.pdf,y\n", "line 3: line 2 says otherwise"),
        (b"PK\3\4\x14\0\xa4\x9b", "Save it as CSV UTF-8"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, content, message):
    with pytest.raises(BadInput, match=message):
        describe_files(table(tmp_path, content), None)


def test_numbers_on_request(tmp_path):
    sheet = table(
        tmp_path, "file;Sum\na;12,50\nb;-3\nc;0.125\nd;1.320,5\ne;1,320.5\n", None, ["sum"]
    )
    assert [row.metadata["Sum"] for row in sheet.rows] == [12.5, -3, 0.125, 1320.5, 1320.5]
    with pytest.raises(BadInput, match=r"line 2: `1\.250`"):
        table(tmp_path, "file;sum\na;1.250\n", None, ["sum"])


def test_rows_find_their_files_by_the_end_of_the_path(tmp_path):
    make(tmp_path, "in/a/1.pdf", "in/b/1.pdf", "in/b/Two.PDF", "in/3.pdf")
    sheet = table(tmp_path / "in", "file,label\na/1.pdf,x\ntwo.pdf,y\nlost.pdf,z\n")
    items = describe_files(sheet, find_files([tmp_path / "in"]))
    assert [(item.name, item.label, bool(item.fault)) for item in items] == [
        ("in/3.pdf", None, False),
        ("in/a/1.pdf", "x", False),
        ("in/b/1.pdf", None, False),
        ("in/b/Two.PDF", "y", False),
        ("lost.pdf", "z", True),
    ]
    with pytest.raises(BadInput, match="could be"):
        describe_files(table(tmp_path, "file,label\n1.pdf,x\n"), find_files([tmp_path / "in"]))


def test_listed_files_are_found_whatever_their_case_and_accents(tmp_path):
    names = "Ma\u0308rz/Mu\u0308ller.pdf", "in/Scan.PDF", "in/a.pdf", "in/A.pdf", "in/far.pdf"
    make(tmp_path, *names)
    rows = f"../{names[0]}", "scan.pdf", "a.pdf", "A.pdf", tmp_path / "IN/far.pdf", "Total"
    content = "file,box\n" + "".join(f"{row},1\n" for row in rows)
    *items, total = describe_files(table(tmp_path / "in", content), None)
    assert [item.path.resolve() for item in items] == [tmp_path / name for name in names]
    assert not any(item.fault for item in items)
    assert total.fault == "Line 7 of labels.csv names it, but there is no such file."
    with pytest.raises(BadInput, match=r"line 2: a\.PDF could be"):
        describe_files(table(tmp_path / "in", "file,box\na.PDF,1\n"), None)


def test_a_table_without_rows_is_named_as_the_cause(run, tmp_path):
    table(tmp_path, "file,label\n")
    result = run("ingest", "--csv", "labels.csv")
    assert result.stderr == "labels.csv: it has no rows under its header.\n"
