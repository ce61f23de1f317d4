import io
from datetime import date, datetime

import pytest
import xlsxwriter

from saliency_ops import InputError
from support.forms import workbook


def test_cells_are_read_as_the_spreadsheet_shows_them(read):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B3", ["Text", "id", "day", "at", "label"])
        sheet.write("B4", "one\r\ntwo")
        sheet.write("C4", 7, book.add_format({"num_format": "000"}))
        sheet.write("D4", date(2026, 3, 2), book.add_format({"num_format": "dd/mm/yyyy"}))
        sheet.write("E4", datetime(2026, 3, 2, 13, 5), book.add_format({"num_format": "d mmm hh:mm"}))
        sheet.write_formula("F4", "=2-1", value=1)
        sheet.write_formula("B6", "=-good", value="#NAME?")
        sheet.write("C6", 8)
    first, second = read("a.xlsx", out.getvalue(), id="id", keep=("day", "at"))
    assert (first.doc_id, first.text, first.label) == ("007", "one\r\ntwo", "1")
    assert first.meta == {"day": "2026-03-02", "at": "2026-03-02T13:05:00"}
    assert second.reason == "the text is empty (a.xlsx, row 6)"


def test_a_sheet_can_be_chosen(read):
    content = workbook({"March": [["text"], ["fine"]], "April": [["text"], ["dull"]]})
    assert [read("a.xlsx", content, **options)[0].text for options in ({}, {"sheet": "april"})] == ["fine", "dull"]
    with pytest.raises(InputError, match=r"no sheet 'May'.*March, April"):
        read("a.xlsx", content, sheet="May")


def test_a_label_that_is_merged_over_rows_is_each_ones(read):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", "a", "b", "c"])
        sheet.write("B1", "label")
        sheet.merge_range("B2:B3", "positive")
    assert [each.label for each in read("a.xlsx", out.getvalue())] == ["positive", "positive", None]
