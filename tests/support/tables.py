"""A small clean table, and the means to save it as a workbook."""

import io

import openpyxl

from paretoopt.tables.request import Request

CLEAN = "line,yield,frost\nCafé,1250.5,-0.25\nNA,980,1.5\n007,0.125,2\nCafé,1310.75,0.5\n1e3,12,3\n"
VALUES = [[1250.5, -0.25], [980, 1.5], [0.125, 2], [1310.75, 0.5], [12, 3]]
NAMED = Request("line", ["yield", "frost"])
MEANS = Request(one_row_an_arm=True)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


GRID = [["line", "yield", "frost"]] + [
    [name, *row] for name, row in zip(["Café", "NA", "007", "Café", "1e3"], VALUES, strict=True)
]
