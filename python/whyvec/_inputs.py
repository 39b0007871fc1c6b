"""Brings what users hand in to the few forms that the extension reads. It imports none of their libraries."""

import datetime
import decimal
import itertools
import os
import sys
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from whyvec._progress import Bars
from whyvec.errors import InvalidArgumentError, InvalidInputError

type Array = Any  # NumPy, PyTorch, pandas or Arrow data, or a list.
type Vector = npt.NDArray[np.float32]


class Area(NamedTuple):
    """All within `radius` km of `centre`, or else a box of (south, west, north, east)."""

    centre: tuple[float, float] = (0, 0)
    radius: float = 0
    box: tuple[float, float, float, float] | None = None


def is_of(value: object, library: str) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(value).__mro__)


def array_of(value: Any) -> npt.NDArray[Any]:
    """Numbers as they are, without a copy where they lie in one block of the CPU's memory."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        return np.asarray((value if value.element_size() >= 4 else value.float()).numpy())
    if getattr(value, "null_count", None) == 0 and hasattr(getattr(value, "type", None), "list_size"):
        whole = value.combine_chunks() if hasattr(value, "chunks") else value
        value = whole.flatten().to_numpy(zero_copy_only=False).reshape(len(whole), whole.type.list_size)
    elif hasattr(value, "as_py"):
        value = value.as_py()
    elif isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [array_of(row) for row in value]
    try:
        array = np.asarray(value)
        if array.dtype == object and array.ndim > 0:
            array = np.array(array.tolist())
    except ValueError as error:
        raise InvalidInputError("the vectors differ in length") from error
    if array.dtype.kind not in "fiu" or array.ndim == 0:
        raise TypeError(f"expected an array of numbers, not {type(value).__name__} of {array.dtype}")
    return array


def floats(value: Any) -> Vector:
    return np.ascontiguousarray(array_of(value), np.float32)


def listed(values: Any) -> list[Any]:
    return list(
        values.to_pylist() if hasattr(values, "to_pylist") else values.tolist() if hasattr(values, "tolist") else values
    )


def column_of(values: Any) -> list[Any]:
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise TypeError(f"expected a list with a value for each item, not {type(values).__name__}")
    kind = getattr(values, "dtype", None)
    if isinstance(kind, np.dtype) and kind.kind in "fM":
        return list(np.asarray(values))  # Python's types would change these: see plain().
    return listed(values)


def id_of(value: Any) -> Any:
    return str(value) if isinstance(value, uuid.UUID) else value


def plain(value: Any) -> Any:
    """A metadata value of a built-in type, where there is one."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, uuid.UUID) or type(value).__name__ in ("Period", "Interval"):
        return str(value)
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]" if value.dtype == "datetime64[ns]" else value.dtype).item()
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.floating | decimal.Decimal):
        return float(str(value))  # A stored 19.99 is then the 19.99 of a filter.
    if isinstance(value, tuple | set | frozenset) or (isinstance(value, np.ndarray) and value.ndim == 1):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def path_bytes(value: Any) -> bytes:
    path = os.fsencode(value)
    if b"\0" in path:
        raise InvalidArgumentError("a path holds no NUL")
    return path


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def frame_of(table: Any) -> Any:
    """A pandas table with its index as a column, if that has a name, and with periods and intervals as text."""
    frame = table.reset_index(drop=table.index.names == [None] or table.index.name in table.columns)
    for name, kind in frame.dtypes.items():
        if str(getattr(getattr(kind, "categories", None), "dtype", kind)).startswith(("period", "interval")):
            frame[name] = frame[name].astype(object).map(str, na_action="ignore")
    return frame


def stream_of(table: Any) -> Any:
    """Arrow's C stream of a table, or None. pandas can give one only if pyarrow is installed."""
    if is_of(table, "pandas") and hasattr(table, "columns"):
        try:
            return frame_of(table).__arrow_c_stream__()
        except (ImportError, AttributeError, TypeError, ValueError):  # Or a column holds several types.
            return None
    return table.__arrow_c_stream__() if is_table(table) else None


def is_table(value: Any) -> bool:
    return hasattr(value, "__arrow_c_stream__") and (hasattr(value, "columns") or hasattr(value, "schema"))


def rows_of(table: Any) -> Iterable[Any]:
    if is_of(table, "pandas"):
        table = dict(frame_of(table).items())
    if not isinstance(table, Mapping):
        return table.to_pylist() if hasattr(table, "to_pylist") else table  # type: ignore[no-any-return]
    columns = {name: column_of(column) for name, column in table.items()}
    if len(set(map(len, columns.values()))) > 1:
        raise InvalidInputError(f"the columns differ in length: { {name: len(c) for name, c in columns.items()} }")
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def flat(row: Mapping[Any, Any], prefix: str = "") -> dict[Any, Any]:
    """A nested dict's keys are joined by dots, as a file's are."""
    fields: dict[Any, Any] = {}
    for key, value in row.items():
        name = f"{prefix}{key}" if prefix else key
        fields.update(flat(value, f"{name}.") if isinstance(value, Mapping) else {name: value})
    return fields


def fields_and_vector(changes: Any) -> tuple[dict[Any, Any], Vector | None]:
    """Splits an update as a row of a file is split. An "embedding" that is no list, such as "clip", is a field."""
    if not hasattr(changes, "items"):
        raise TypeError(f"expected a dict, not {type(changes).__name__}")
    fields = flat(changes)
    for name in ("vector", "embedding"):
        for key, value in fields.items():
            if str(key).lower() == name and (name == "vector" or np.ndim(plain(value)) > 0):
                del fields[key]
                if value is None:
                    return fields, None
                if (vector := floats(value)).size == 0 or vector.size != vector.shape[-1]:
                    raise InvalidInputError(f"expected one vector, not an array of shape {vector.shape}")
                return fields, vector
    return fields, None


def has_ids(table: Any, id_column: str) -> bool:
    names = frame_of(table).columns if is_of(table, "pandas") else getattr(table, "column_names", ["id"])
    return any(str(name).lower() in ("id", "ids", id_column.lower()) for name in names)


def item_of(row: Any, id_column: str, vector_column: str) -> Any:
    from whyvec._core import Item

    if not isinstance(row, Mapping):
        if isinstance(row, Item):
            return row
        return Item(row.id, row.vector, meta=row.meta) if hasattr(row, "vector") else Item("", row)
    meta = flat(row)

    def pop(*names: str) -> Any:
        key = next((key for key in meta if str(key).lower() in names), None)
        return None if key is None else meta.pop(key)

    vector = pop(vector_column.lower()) if vector_column else pop("vector", "embedding")
    id = pop(id_column.lower() or "id")
    if vector is None and not vector_column and any(isinstance(value, str) for value in meta.values()):
        vector = np.empty(0)  # The store's model embeds its text.
    if vector is None or (id is None and id_column):
        raise InvalidInputError(f"a row lacks its {'vector' if vector is None else id_column}: it has {list(row)}")
    if (vector := floats(vector)).size != vector.shape[-1]:
        raise InvalidInputError(f"expected one vector, not a matrix of shape {vector.shape}")
    return Item("" if id is None else id_of(id), vector, meta=meta)


@dataclass
class Sorted:
    """Items in one of four forms, and what goes with them."""

    files: list[Any] = field(default_factory=list)
    array: npt.NDArray[Any] | None = None
    table: Any = None
    rows: Iterator[Any] | None = None
    ids: list[Any] = field(default_factory=list)
    meta_file: Any = ""
    meta_table: Any = None


def joined(array: npt.NDArray[Any], ids: list[Any], meta: Iterable[Mapping[str, Any]], id_column: str) -> Iterator[Any]:
    """Rows of metadata go with the vectors by position."""
    rows = list(meta)
    for name, given in (("rows of metadata", rows), ("ids", ids or array)):
        if len(given) != len(array):
            raise InvalidInputError(f"there are {len(given)} {name} for {len(array)} vectors")
    for i, row in enumerate(rows):
        item = item_of({**row, "\0": array[i]}, id_column, "\0")
        if ids and item.id not in ("", str(ids[i])):
            raise InvalidInputError(f"item {i} has the id {ids[i]!r}, and its metadata has {item.id!r}")
        yield type(item)(ids[i], array[i], meta=item.meta) if ids else item


def sort_items(items: Any, ids: Any, meta: Any, id_column: str, vector_column: str) -> Sorted:
    if (
        is_of(items, "pandas")
        and not hasattr(items, "columns")
        and ids is None
        and any(getattr(getattr(items, "index", None), "names", ()))
    ):
        items = items.to_frame(vector_column or "vector")
    if is_of(meta, "pandas") and not hasattr(meta, "columns"):
        meta = meta.to_frame()
    result = Sorted(ids=[] if ids is None else [id_of(id) for id in column_of(ids)])
    first = items[0] if isinstance(items, list | tuple) and items else None
    if is_path(items) or is_path(first):
        result.files = [items] if is_path(items) else list(items)
    elif (stream := stream_of(items)) is not None:
        result.table = stream
    elif (
        isinstance(first, Mapping)
        or hasattr(first, "vector")
        or hasattr(items, "columns")
        or isinstance(items, Mapping | Iterator)
    ):
        result.rows = (item_of(row, id_column, vector_column) for row in rows_of(items))
    elif (array := array_of(items)).shape[0] == 0 and not result.ids:
        result.rows = iter(())
        return result
    elif array.ndim > 2:
        raise InvalidInputError(f"the array's shape is {array.shape}, and must be (rows, dimensions)")
    else:
        array = np.atleast_2d(array)
        result.array = array if min(array.strides) >= 0 else np.ascontiguousarray(array)
    if ids is not None and (result.array is None or not result.ids):
        raise InvalidArgumentError("ids go with an array, one for each row: tables and items have their own")
    if meta is None:
        return result
    if is_path(meta) and result.rows is None:
        result.meta_file = meta
    elif (
        result.rows is None and (not result.ids or has_ids(meta, id_column)) and (stream := stream_of(meta)) is not None
    ):
        result.meta_table = stream
    elif result.array is not None:
        return Sorted(rows=joined(result.array, result.ids, rows_of(meta), id_column))
    else:
        raise InvalidArgumentError("metadata in dicts goes with an array, and items have their own")
    return result


def take(rows: Iterator[Any]) -> list[Any]:
    return list(itertools.islice(rows, 256))


def reporter(wish: Any) -> Callable[[str, int, int], object]:
    return wish if callable(wish) else Bars(wish)


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def announce(message: str) -> None:
    print(f"whyvec: {message}", file=sys.stderr)


def spelled(default: object) -> str:
    """For a signature."""
    if isinstance(default, int) and default > sys.maxsize:
        return "ALL"
    return repr(default) if default is None or isinstance(default, int | float | str) else "..."


def describe(record: Any) -> str:
    with np.printoptions(threshold=8):
        return f"{type(record).__name__}({', '.join(f'{name}={getattr(record, name)!r}' for name in record._fields)})"
