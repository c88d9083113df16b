import openpyxl
import pytest

import evalkit as ek
from evalkit.data.readers.number_formats import shown


@pytest.mark.parametrize(
    ("number", "number_format", "text"),
    [
        (0.125, "0.0%", "12.5%"),
        (0.285, "0%", "29%"),
        (2.5, "0", "3"),
        (-1200, '"$"#,##0.00', "-$1,200.00"),
        (-1200, r'"$"#,##0.00_);[Red]\("$"#,##0.00\)', "($1,200.00)"),
        (1200, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1,200.00"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (5551234, "000-0000", "555-1234"),
        (12345.678, "0.00E+00", "1.23E+04"),
        (1_500_000, '0.0,,"M"', "1.5M"),
        (0.5, "#.##", ".5"),
        (3, '0 "kg"', "3 kg"),
        (3.5, "General", None),
        (0.75, "# ?/?", None),
        (45000, "yyyy-mm-dd", None),
    ],
)
def test_a_number_reads_as_its_format_shows_it(number, number_format, text):
    assert shown(number, number_format) == text


@pytest.mark.parametrize(("top", "left"), [(1, 1), (3, 2)])
def test_a_workbook_gives_answers_as_shown_and_figures_as_numbers(tmp_path, top, left):
    book = openpyxl.Workbook()
    columns = {
        "ground_truth": [(0.25, "0%"), (1200, '"$"#,##0.00'), (123, "00000"), (1.5, "0.00"), (7, "General")],
        "Right one": [(0.25, "0%")] * 5,
        "latency": [(0.125, "0.0")] * 5,
        "human score": [(0.5, "0%")] * 5,
    }
    for column, (name, cells) in enumerate(columns.items(), left):
        book.active.cell(top, column, name)
        for row, (value, number_format) in enumerate(cells, top + 1):
            book.active.cell(row, column, value).number_format = number_format
    book.save(tmp_path / "rows.xlsx")
    rows = ek.load(tmp_path / "rows.xlsx")
    assert rows["ground_truth"].to_list() == ["25%", "$1,200.00", "00123", "1.50", "7"]
    assert rows.row(0)[1:] == ("25%", 0.125, 0.5)
