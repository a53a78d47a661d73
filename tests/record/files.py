"""Write tests/fixtures/files with the libraries that own each format.

Needs numpy, ml_dtypes, openpyxl, safetensors and xlsxwriter.
"""

import datetime
from pathlib import Path

import ml_dtypes
import numpy as np
import openpyxl
import safetensors.numpy
import xlsxwriter

FOLDER = Path(__file__).parent.parent / "fixtures" / "files"


def workbook() -> openpyxl.Workbook:
    day = datetime.date(2024, 1, 5)
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in {
        "R&D": [["Trial <7>"], [], ["day", "a", "b"], [day, 1.5, 2], [day, "3", 4]],
        "Flags": [[True, False]],
        "Typo": [{"AA": 1, "AB": 2}, {"AA": 3, "AB": "4O"}],
        "Formula": [[1, "=A1+1"]],
        "Empty": [],
    }.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def write_formulas(path: Path) -> None:
    """xlsxwriter saves 0 as the result of a formula, unless it is told the result."""
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "Version 2")
        for name in ["Uncomputed", "Computed", "Hidden"]:
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["a", "twice"])
            for row, value in enumerate([1, 3], start=1):
                sheet.write(row, 0, value)
                sheet.write_formula(row, 1, f"=A{row + 1}*2", None, 0 if name == "Uncomputed" else 2 * value)
        sheet.hide()


def main() -> None:
    np.save(FOLDER / "range.npy", np.arange(6, dtype=np.int16).reshape(2, 3))
    np.savez_compressed(
        FOLDER / "several.npz",
        weights=np.asfortranarray(np.array([[1 + 2j, 3], [4, 5]], ">c8")),
        bias=np.array([0.5], ml_dtypes.bfloat16),
        labels=np.array(["cat"]),
    )
    tensors = {"weights": np.eye(2, dtype=np.uint8), "bias": np.array([0.5], np.float16)}
    safetensors.numpy.save_file(tensors, FOLDER / "several.safetensors")
    workbook().save(FOLDER / "sheets.xlsx")
    write_formulas(FOLDER / "formulas.xlsx")


if __name__ == "__main__":
    main()
