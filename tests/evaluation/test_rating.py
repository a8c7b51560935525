import csv
import io
from dataclasses import replace

import openpyxl
import pytest
from support.comparing import REPLIES, answering, compared, oracle
from support.helpers import chat, conversations

from rejoinder.core.errors import InputError
from rejoinder.workspace.served import ServedWorkspace


@pytest.fixture(scope="module")
def comparison():
    return compared(oracle("oracle"), oracle("halfway", misses=20), answering("parrot", "Hello"))


@pytest.fixture
def workspace(empty):
    ServedWorkspace(empty.path).create()
    return empty


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sheet.csv"


@pytest.fixture
def rows(workspace, comparison, path):
    """A sheet in which the right replies have 4.5, and the others 1."""
    workspace.write_rating_sheet(comparison, path)
    header, *blank = read(path)
    return [header, *([*row[:3], "4.5" if row[2] in REPLIES.values() else "1"] for row in blank)]


def read(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))


def save(path, rows, encoding="utf-8", **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    path.write_bytes(file.getvalue().encode(encoding))
    return path


def means(comparison):
    return [entry.measures["rating"].value for entry in comparison.entries]


def test_the_sheet_is_blind_and_has_each_reply_once(rows, path):
    assert not any(name in path.read_text("utf-8") for name in ("oracle", "halfway", "parrot"))
    assert len(rows) - 1 == len({(row[1], row[2]) for row in rows[1:]}) == 40 + 20 + 40
    firsts = {row[1]: row[2] for row in reversed(rows[1:])}
    assert 0 < list(firsts.values()).count("Hello") < 40


def test_ratings_join_the_table_and_change_nothing_else(workspace, comparison, rows, path):
    rated = workspace.read_ratings(save(path, rows))
    assert means(rated) == [4.5, 2.75, 1]
    halfway = rated.entries[1].measures["rating"]
    assert halfway.standing == "behind"
    reach = 1.96 * 1.75 / 40**0.5
    assert (halfway.low, halfway.high) == pytest.approx((2.75 - reach, 2.75 + reach), abs=0.1)
    for before, after in zip(comparison.entries, rated.entries, strict=True):
        assert {key: after.measures[key] for key in before.measures} == before.measures


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("cp1252", ";"), ("utf-16", "\t"), ("utf-8-sig", ",")]
)
def test_a_sheet_survives_a_spreadsheet(workspace, rows, path, encoding, delimiter):
    moved = [[r[3].replace(".", ","), r[2], "a note", r[0].upper(), r[1]] for r in sorted(rows)]
    resaved = [["Ratings for May"], [], *reversed(moved), [""] * 5]
    save(path, resaved, encoding, delimiter=delimiter)
    assert means(workspace.read_ratings(path)) == [4.5, 2.75, 1]


def test_a_workbook_is_written_and_read(workspace, comparison, tmp_path):
    workspace.write_rating_sheet(comparison, path := tmp_path / "sheet.xlsx")
    book = openpyxl.load_workbook(path)
    for _, _, reply, rating in book.active.iter_rows(min_row=2):
        rating.value = 2.5 if reply.value == "Hello" else 5
    book.save(path)
    assert means(workspace.read_ratings(path)) == [5, 5, 2.5]


def test_blanks_are_left_out_and_several_people_are_averaged(workspace, rows, path, tmp_path):
    hellos = [row[0] for row in rows if row[2] == "Hello"][:2]
    sheets = [
        save(own, [rows[0], *([*row[:3], rating if row[0] in hellos else ""] for row in rows[1:])])
        for own, rating in [(path, "2"), (tmp_path / "other.csv", "5")]
    ]
    rated = workspace.read_ratings(*sheets)
    assert [entry.rated for entry in rated.entries] == [0, 0, 2]
    assert "3.50  (1.00-5.00)" in str(rated)


@pytest.mark.parametrize("rating", ["0", "6", "good", "nan", "4/5", "03. Mai", "-3"])
def test_a_bad_rating_names_its_row_as_a_spreadsheet_numbers_it(workspace, rows, path, rating):
    rows[2][1] = "two\nlines"
    rows[6][3] = rating
    with pytest.raises(InputError, match=rf"row 7 \({rows[6][0]}\).*from 1 to 5"):
        workspace.read_ratings(save(path, rows))


def test_a_decimal_comma_outside_quotes_is_not_misread(workspace, rows, path):
    rows[3][3:] = "3", "5"
    with pytest.raises(InputError, match="row 4: More cells"):
        workspace.read_ratings(save(path, rows))


def test_a_sheet_from_another_comparison_is_refused(workspace, comparison, rows, path, tmp_path):
    (elsewhere := ServedWorkspace(tmp_path / "elsewhere")).create()
    with pytest.raises(InputError, match=r"row 2: .* no comparison"):
        elsewhere.read_ratings(save(path, rows))
    with pytest.raises(InputError, match="another comparison"):
        workspace.read_ratings(path, models="oracle")
    workspace.write_rating_sheet(comparison, later := tmp_path / "later.csv")
    assert means(workspace.read_ratings(path)) == [4.5, 2.75, 1]
    rows[1] = read(later)[1]
    with pytest.raises(InputError, match=r"row 2: .* not in comparison"):
        workspace.read_ratings(save(path, rows))


def test_a_blank_or_foreign_file_is_explained(workspace, rows, path):
    with pytest.raises(InputError, match="No reply has been rated"):
        workspace.read_ratings(path)
    with pytest.raises(InputError, match="keep its first row"):
        workspace.read_ratings(save(path, rows[1:]))


def test_only_a_blank_sheet_is_written_over(workspace, comparison, rows, path):
    workspace.write_rating_sheet(comparison, path)
    filled = save(path, rows).read_bytes()
    with pytest.raises(InputError, match="Name another"):
        workspace.write_rating_sheet(comparison, path)
    assert path.read_bytes() == filled


def test_no_cell_can_run_as_a_formula(workspace, path, tmp_path):
    texts = ["=1+1", " @SUM(1)", "a;=1+1", "a\n-1+1", "\t+1", "\x01=1"]
    models = (answering(f"m{i}", text) for i, text in enumerate(texts))
    made = compared(*models, held_out=conversations([chat("x;=2+2", "Fine")]))
    workspace.write_rating_sheet(made, path)
    workspace.write_rating_sheet(made, book := tmp_path / "sheet.xlsx")
    cells = [cell for d in ",;" for row in read(path, delimiter=d) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert "f" not in {c.data_type for row in openpyxl.load_workbook(book).active for c in row}


def test_the_workspace_keeps_no_text(workspace, comparison, path):
    workspace.write_rating_sheet(replace(comparison, failures={"x": "KeyError: 'Hello'"}), path)
    (kept,) = (file.read_text() for file in workspace.path.glob("comparisons/*"))
    assert not [text for text in ("Wo ist", "Hello", "No idea", "b17 ") if text in kept]
