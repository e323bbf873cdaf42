"""Spreadsheets: xlsx, xls and ods."""

from typing import BinaryIO

import numpy as np
from python_calamine import CalamineError, CalamineSheet, SheetTypeEnum, SheetVisibleEnum, load_workbook

from intnn.data import limits
from intnn.data.cells import Kind, as_cell, kind_of
from intnn.data.column import Origin
from intnn.data.layout import HEAD_ROWS, Hints, find_layout
from intnn.data.rows import body_of, build_table
from intnn.data.table import Table, listing
from intnn.errors import InputError


def read_workbook(source: str, stream: BinaryIO, hints: Hints) -> Table:
    try:
        workbook = load_workbook(stream)
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook ({error}); if it is an archive, unpack it") from error
    for sheet in sheets:
        limits.check_shape(source, sheet.height, sheet.width)
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{source} is empty")

    sheet = max(sheets, key=_amount_of_data)
    rows = [[cell if type(cell) is float else as_cell(cell) for cell in row] for row in sheet.to_python()]
    head = rows[:HEAD_ROWS]
    layout = find_layout(source, head, hints)
    form = f"sheet {sheet.name!r}"
    if len(sheets) > 1:
        form += f", the fullest of {listing([repr(other.name) for other in sheets])}"
    origin = Origin(source, np.arange(len(rows)) + 1 + (sheet.start or (0, 0))[0], missing=hints.missing)
    return build_table(origin, form, head, layout, body_of(source, rows[layout.first_row :], layout))


def _amount_of_data(sheet: CalamineSheet) -> float:
    """Estimates how many numbers a sheet holds. A sheet of notes has few."""
    head = sheet.to_python(nrows=50)
    return sum(kind_of(as_cell(cell)) is Kind.NUMBER for row in head for cell in row) * sheet.height / len(head)
