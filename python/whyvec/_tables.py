"""Results as pandas and Arrow tables. It imports those libraries only when it is asked to."""

import json
from typing import Any

REASON_COLUMNS = ("space", "number", "name", "phrase", "importance", "contribution", "shared")


def row_of_reason(reason: Any) -> dict[str, Any]:
    return {name: getattr(reason, name) for name in REASON_COLUMNS}


def row_of_item(item: Any) -> dict[str, Any]:
    """A field whose name is taken, such as a rating called score, becomes meta.score."""
    own = {"id": item.id}
    if hasattr(item, "score"):
        own |= {"score": item.score, "summary": item.summary, "reasons": list(map(row_of_reason, item.reasons))}
    if getattr(item, "passage", 0):
        own["passage"] = item.passage
    if len(vector := item.vector):
        own["vector"] = vector
    return own | {f"meta.{name}" if name in own else name: value for name, value in item.meta.items()}


def columns_of(result: Any) -> dict[str, list[Any]]:
    if hasattr(result, "reasons"):
        names, rows = list(REASON_COLUMNS), list(map(row_of_reason, result.reasons))
    elif hasattr(result, "concepts"):
        names = ["field", "value", "items"]
        rows = [{"field": None, "value": one.name, "items": one.items} for one in result.concepts]
        rows += [{"field": f.name, "value": one.value, "items": one.items} for f in result.fields for one in f.values]
    elif hasattr(result, "hits"):
        names, rows = ["id", "score", "summary", "reasons"], list(map(row_of_item, result.hits))
    else:
        names, rows = ["id"], list(map(row_of_item, result.items))
    names += dict.fromkeys(name for row in rows for name in row if name not in names)
    return {name: [row.get(name) for row in rows] for name in names}


def to_pandas(result: Any) -> Any:
    import pandas

    # pandas would round the large integers of a column with gaps.
    def series(cells: list[Any]) -> Any:
        return pandas.array(cells) if set(map(type, cells)) == {int, type(None)} else cells

    return pandas.DataFrame({name: series(cells) for name, cells in columns_of(result).items()})


def to_arrow(result: Any) -> Any:
    import pyarrow

    def array(cells: list[Any]) -> Any:
        try:
            return pyarrow.array(cells)
        except (pyarrow.ArrowException, OverflowError):  # An Arrow column has one type.
            return pyarrow.array(
                [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
            )

    return pyarrow.table({name: array(cells) for name, cells in columns_of(result).items()})
