"""Tables in ARFF, the format of Weka and OpenML."""

import io
import re
from dataclasses import replace

import numpy as np

from intnn.data.arrays import table_from_columns
from intnn.data.table import Table
from intnn.data.text import Text
from intnn.errors import InputError

_ARFF_OPENING = re.compile(rb"(?i)(?:\s|%.*)*+@relation\s")


def is_arff(text: Text) -> bool:
    return bool(_ARFF_OPENING.match(text.content))


def read_arff(source: str, text: Text, missing: frozenset[str]) -> Table:
    from scipy.io.arff import loadarff  # SciPy is slow to import, and only this format needs it.

    # SciPy keeps nominal values as ASCII, so other letters pass through it as escapes.
    content = text.content.decode().replace("\\", "\\\\").encode("ascii", "backslashreplace").decode()
    try:
        data, description = loadarff(io.StringIO(content))
    except (OSError, ValueError, IndexError, NotImplementedError, StopIteration) as error:
        raise InputError(f"{source} cannot be read as ARFF ({error}); save it as CSV") from None
    names = [name.encode().decode("unicode_escape") for name in description.names()]
    columns = [data[name] for name in description.names()]
    columns = [np.char.decode(cells, "unicode_escape") if cells.dtype.kind == "S" else cells for cells in columns]
    table = replace(table_from_columns(source, names, columns, missing), form="ARFF")
    nominal = [index for index, kind in enumerate(description.types()) if kind == "nominal"]
    return table.with_categories(table.columns[index].name for index in nominal)
