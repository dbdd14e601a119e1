"""Reads Parquet files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from knncore.data.reading.cells import build_table
from knncore.data.reading.grid import Grid, no_rows
from knncore.data.table import Table, unique_names
from knncore.data.wording import listed
from knncore.errors import KNNError
from knncore.limits import MAX_FILE_BYTES, check_shape


def is_parquet(data: bytes) -> bool:
    """Whether the bytes start as Parquet does, and not as a column named PAR1."""
    return data.startswith(b"PAR1") and (data.endswith(b"PAR1") or data[4:5] == b"\x15")


def read_parquet(data: bytes, decimal: str | None, verbatim: bool) -> Table:
    """Typed columns keep their type. Columns of strings are read as a CSV's would be."""
    try:
        cells, categories, nested = _load(data)
        strings = [
            name
            for name, kind in zip(cells.column_names, cells.schema.types, strict=True)
            if verbatim or kind == pa.large_string()
        ]
        text = pa.table({name: cells[name].cast(pa.large_string()) for name in strings})
        frame = cells.drop_columns(strings).to_pandas(date_as_object=False)
    except KNNError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise KNNError(f"The Parquet file is damaged ({error}). Save it again.") from error

    table = Table(frame)
    if strings:
        table = build_table(Grid(text, np.arange(len(text)) + 1, unit="row"), decimal, verbatim)
        frame = pd.concat([frame, table.frame], axis=1)[cells.column_names]
    if not verbatim:
        frame = frame.astype(dict.fromkeys(categories, "category"))
    notes = ["Read the file as Parquet.", *table.notes]
    if nested:
        notes.append(f"Skipped columns of lists, records or bytes: {listed(nested)}.")
    return replace(table, frame=frame, notes=tuple(notes), decimal=decimal or ".")


def _load(data: bytes) -> tuple[pa.Table, list[str], list[str]]:
    """The flat columns, the names of those that are categories, and the names of the rest."""
    file = parquet.ParquetFile(pa.BufferReader(data))
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    check_shape(sum(group.num_rows for group in groups), len(file.schema_arrow))
    _check_bytes(sum(group.total_byte_size for group in groups))
    fields = [field for field in file.schema_arrow if _is_flat(field.type)]
    wanted = list(dict.fromkeys(field.name for field in fields))
    # As dictionaries, a long string that fills a column takes its room once.
    packed = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=wanted).read(wanted)
    if 0 in packed.shape:
        raise no_rows()
    packed.validate(full=True)
    _check_bytes(sum(_string_bytes(chunk) for column in packed.columns for chunk in column.chunks))

    names = unique_names(packed.column_names)
    labelled = {field.name for field in fields if pa.types.is_dictionary(field.type)}
    categories = [
        new for new, old in zip(names, packed.column_names, strict=True) if old in labelled
    ]
    nested = [field.name for field in file.schema_arrow if not _is_flat(field.type)]
    return pa.table(list(map(_plain, packed.columns)), names), categories, nested


def _is_flat(kind: pa.DataType) -> bool:
    return pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or _is_string(kind)


def _is_string(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _string_bytes(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return 0
    return int(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if _is_string(column.type):
        return column.cast(pa.large_string())
    return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column


def _check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise KNNError(
            f"The Parquet file unpacks to {size >> 20:,} MB, and the limit is "
            f"{MAX_FILE_BYTES >> 20} MB. Use a sample of the rows, or fewer columns."
        )
