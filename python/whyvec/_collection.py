"""What the LangChain and LlamaIndex stores share: a store of texts that makes and trains itself."""

import json
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from whyvec._core import Item, ModelRecord, Store
from whyvec._inputs import flat, plain
from whyvec._tables import row_of_reason

EXACT = "_metadata"  # The JSON of metadata that fields cannot hold as it is.
OWN_FIELDS = (EXACT, "_node_content", "_node_type", "_ref_doc_id")
SUMMARY, REASONS = "whyvec_summary", "whyvec_reasons"
LEAST_FOR_CONCEPTS = 200


def quoted(field: str) -> str:
    return '"' + field.replace('"', '""') + '"'


def is_field_value(value: object) -> bool:
    scalars = value if isinstance(value, list) else [value]
    return all(isinstance(one, str | int | float) and one == one for one in scalars)


def fields_of(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that filters see. Field names ignore letter case, so the first spelling wins."""
    fields: dict[str, tuple[str, Any]] = {}
    for name, value in flat(metadata).items():
        if str(name).lower() not in ("", "text", *OWN_FIELDS, SUMMARY, REASONS) and is_field_value(
            value := plain(value)
        ):
            fields.setdefault(str(name).lower(), (str(name), value))
    return dict(fields.values())


def why(hit: Any) -> dict[str, Any]:
    """The metadata that carries a hit's reasons."""
    return {SUMMARY: hit.summary, REASONS: list(map(row_of_reason, hit.reasons))} if hit.reasons else {}


class Collection:
    """It opens the store for writing at the first write, so that any number of processes can search."""

    def __init__(self, path: str | os.PathLike[str], train: bool) -> None:
        self.path = Path(path)
        self.train = train
        self._store: Any = None
        self._writes = False
        self._lock = threading.RLock()

    def store(self, *, write: bool = False) -> Any:
        """None until there is a store at the path."""
        if self._store is None or (write and not self._writes):
            with self._lock:
                if (self._store is None or (write and not self._writes)) and any(self.path.glob("*")):
                    self._store, self._writes = Store.open(self.path, write=write), write
        if self._store is not None:
            self._store.refresh()
        return self._store

    def close(self) -> None:
        with self._lock:
            if self._store is not None:
                self._store.close()
            self._store, self._writes = None, False

    def put(self, ids: Sequence[str], texts: Iterable[str], vectors: Iterable[Any], fields: Iterable[Any]) -> None:
        rows = zip(ids, texts, vectors, fields, strict=True)
        items = list({id: Item(id, vector, meta={**meta, "text": text}) for id, text, vector, meta in rows}.values())
        if not items:
            return
        with self._lock:
            if (store := self.store(write=True)) is None:
                store = self._store = Store.create(self.path, len(items[0].vector))
                self._writes = True
                store.remember(ModelRecord(text_field="text"))
            store.add(items)
            if self.train and self.has_outgrown_concepts(store.info()):
                Store.retrain(self.path)
                store.refresh()

    @staticmethod
    def has_outgrown_concepts(info: Any) -> bool:
        """Training again at four times the size keeps the total work within 4/3 of the last training."""
        return bool(info.items >= LEAST_FOR_CONCEPTS and (not info.dictionary or info.drift.items >= 0.75 * info.items))

    def search(self, vector: Any, text: str | None, **options: Any) -> list[Any]:
        if "fields" in options:
            raise ValueError("`fields` is not supported: a document needs its text and its metadata")
        if (store := self.store()) is None:
            return []
        has_reasons = store.dictionary() or options.get("mode", "vector") != "vector"
        options["reasons"] = options.get("reasons", 3) if has_reasons else 0
        return list(store.search(vector, query_text=text, **options))


def pack(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The store keeps one spelling of each field's name, so only lower-case names are sure to come back."""
    own = {name: value for name, value in metadata.items() if name not in (SUMMARY, REASONS)}
    fields = fields_of(own)
    is_exact = fields == own and all(name == name.lower() for name in fields)
    return fields if is_exact else fields | {EXACT: json.dumps(own, default=plain_or_text)}


def unpack(meta: dict[str, Any], text_field: str) -> tuple[str, dict[str, Any]]:
    """The text and the metadata of a stored item."""
    text = str(meta.pop(text_field or "text", ""))
    return text, updated(json.loads(meta[EXACT]), meta) if EXACT in meta else meta


def updated(metadata: dict[str, Any], meta: Mapping[str, Any]) -> dict[str, Any]:
    """The metadata as it was given, with what Store.update() has done to its fields since."""
    given = {name.lower(): (name, value) for name, value in fields_of(metadata).items()}
    now = {name.lower(): (name, value) for name, value in meta.items() if name not in OWN_FIELDS}
    for key, (name, _) in (now | given).items():
        if key in given and key in now and given[key][1] == now[key][1]:
            continue
        holder = metadata
        while name not in holder and isinstance(inner := holder.get(name.partition(".")[0]), dict):
            holder, name = inner, name.partition(".")[2]
        if key in now:
            holder[name] = now[key][1]
        else:
            holder.pop(name, None)
    return metadata


def plain_or_text(value: object) -> object:
    return str(value) if (simpler := plain(value)) is value else simpler
