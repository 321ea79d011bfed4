"""Titles, comments and empty rows above a table's header."""

import csv
import io

import openpyxl
import pytest

from db.errors import EvenhandError
from exchange.imports.files import Options, input_files
from exchange.imports.service import IMPORTERS
from exchange.tables.read import read_rows
from tests.conftest import case_rows
from tests.test_imports.helpers import read, saved

ABOVE = [
    [["Garden runs"]],
    [[], ["[Draft] Runs, round 2; by Ann"], [], []],
    [["Text"], ["Source", "our team"], ["Label", "by Ann"], ["", ""]],
    [['# the "good one, of: id, text, label'], ["// item_id, rater"]],
    [["", "Exported", 2026, "=TODAY()", "a", "b", "c", "d", "e", "f", "g"]],
    [[f"# remark {n}"] for n in range(60)],
]
TABLES = {
    name: (name, [list(rows[0]), *(list(row.values()) for row in rows)])
    for name in ("items", "policies", "ratings", "labels", "verdicts")
    for rows in [case_rows(name)[:4]]
} | {
    "one column": ("items", [["text"], ["User: Go"], ["User: Stay"]]),
    "pairs": ("items", [["prompt", "response", "type"], ["Go", "Gone", "text"]]),
    "messages": ("items", [["conversation_id", "role", "content"], ["a", "user", "answer"]]),
    "raters": ("labels", [["item_id", "Ann", "Bo"], ["1", "safe", "unsafe"]]),
}


def write(path, rows, separator):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
        return path
    text = io.StringIO()
    for row in rows:
        # People type a remark with no regard for quoting.
        if len(row) == 1:
            text.write(f"{row[0]}\r\n")
        else:
            csv.writer(text, delimiter=separator).writerow(row)
    return saved(path.parent, path.name, text.getvalue())


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.csv", ";"), ("t.xlsx", "")])
@pytest.mark.parametrize("layout", TABLES)
def test_rows_above_the_header_change_nothing(tmp_path, layout, name, separator):
    table, rows = TABLES[layout]

    def records(above):
        found = IMPORTERS[table](Options()).read(
            input_files([write(tmp_path / name, above + rows, separator)])
        )
        return [repr(record).rpartition("where=")[0] for record in found]

    clean = records([])
    assert clean and all(clean)
    for above in ABOVE:
        if above != ABOVE[2] or layout != "one column":
            assert records(above) == clean, above


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_rows_keep_their_numbers_and_two_headers_are_not_chosen_between(tmp_path, name):
    rows = [["Tasks"], [], ["question", "answer"], ["1+1", "2"]]
    (row,) = read_rows(write(tmp_path / name, rows, ","), ["question", "answer"])
    assert row.where == f"{name}, row 4"
    with pytest.raises(EvenhandError, match="rows 3 and 7 could each be the header"):
        list(read_rows(write(tmp_path / name, rows * 2, ","), ["question", "answer"]))


def test_a_row_or_a_text_that_looks_like_a_header_is_data(tmp_path):
    content = 'text,who,kind\n"a\nid;text;label\nb",user,question\nb,prompt,response\n'
    assert [item.text for item in read(saved(tmp_path, "t.csv", content))] == ["a\nid;text;label\nb", "b"]


def test_unknown_columns_under_a_title_are_named(tmp_path):
    with pytest.raises(EvenhandError, match=r"row 3: no column named text.*Found 'Case', 'Log'\."):
        read(saved(tmp_path, "t.csv", "Runs, March\n\nCase;Log\n1;a\n2;b\n"))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_title_that_is_also_the_one_columns_name_is_ambiguous(tmp_path, name):
    write(path := tmp_path / name, [["Text"], [], ["text"], ["User: Go"]], ",")
    with pytest.raises(EvenhandError, match="rows 1 and 3 could each be the header"):
        list(read_rows(path, ["text"]))
