"""Write tests/fixtures/files with the libraries that own each format.

Needs numpy, ml_dtypes, openpyxl and safetensors.
"""

import datetime
from pathlib import Path

import ml_dtypes
import numpy as np
import openpyxl
import safetensors.numpy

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


if __name__ == "__main__":
    main()
