"""A LlamaIndex vector store whose nodes carry their reasons. See docs/frameworks.md."""

import os
import re
from collections.abc import Sequence
from typing import Any

from llama_index.core.bridge.pydantic import PrivateAttr
from llama_index.core.schema import BaseNode, MetadataMode, TextNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilter,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryResult,
)
from llama_index.core.vector_stores.utils import metadata_dict_to_node, node_to_metadata_dict

from whyvec._collection import Collection, fields_of, quoted, unpack, updated, why
from whyvec._core import ALL, bind_filter

SOURCE = "_ref_doc_id"
MODES = {"default": "vector", "mmr": "vector", "hybrid": "hybrid", "sparse": "keyword", "text_search": "keyword"}
TESTS = {"nin": "NOT IN", "any": "CONTAINS ANY", "all": "CONTAINS ALL"}
PATTERNS = {"text_match": "LIKE", "text_match_insensitive": "ILIKE"}


def condition_of(filter: MetadataFilter | MetadataFilters) -> str:
    if isinstance(filter, MetadataFilters):
        joint = "AND" if filter.condition in (None, "and") else "OR"
        joined = f" {joint} ".join(map(condition_of, filter.filters)) or "id IS NOT NULL"
        return f"NOT ({joined})" if filter.condition == "not" and filter.filters else f"({joined})"
    field, operator, value = quoted(filter.key), filter.operator.value, filter.value
    if operator == "is_empty" or value is None:
        return f"{field} IS {'NOT ' if operator == '!=' else ''}NULL"
    if operator in PATTERNS:
        value = "%" + re.sub(r"[%_\\]", r"\\\g<0>", str(value)) + "%"
    elif operator in ("in", *TESTS) and not isinstance(value, list):
        value = [value]
    condition = str(bind_filter(f"{field} {(TESTS | PATTERNS).get(operator, operator)} :value", {"value": value}))
    return f"({condition} OR {field} IS NULL)" if operator in ("!=", "nin") else condition


def where_of(filters: MetadataFilters | None, ids: list[str] | None, sources: list[str] | None = None) -> str:
    conditions = [condition_of(filters)] if filters and filters.filters else []
    for field, values in (("id", ids), (SOURCE, sources)):
        conditions += [] if values is None else [bind_filter(f"{field} IN :values", {"values": values})]
    return " AND ".join(conditions)


class WhyvecVectorStore(BasePydanticVectorStore):
    """`options` are the defaults of each search, such as reasons=5."""

    stores_text: bool = True
    _collection: Collection = PrivateAttr()
    _options: dict[str, Any] = PrivateAttr()

    def __init__(self, path: str | os.PathLike[str], *, train: bool = True, **options: Any) -> None:
        super().__init__(stores_text=True)
        self._collection = Collection(path, train)
        self._options = options

    @classmethod
    def class_name(cls) -> str:
        return "WhyvecVectorStore"

    @property
    def client(self) -> Any:
        """The whyvec.Store, or None until the first node is added."""
        return self._collection.store()

    def close(self) -> None:
        """Lets another writer open the store."""
        self._collection.close()

    def add(self, nodes: Sequence[BaseNode], **_: Any) -> list[str]:
        def fields(node: BaseNode) -> dict[str, Any]:
            whole = node_to_metadata_dict(node, remove_text=isinstance(node, TextNode))
            own = {name: whole[name] for name in ("_node_content", "_node_type")}
            return fields_of(node.metadata) | own | {SOURCE: node.ref_doc_id or ""}

        ids = [node.node_id for node in nodes]
        texts = (node.get_content(metadata_mode=MetadataMode.NONE) for node in nodes)
        self._collection.put(ids, texts, (node.get_embedding() for node in nodes), map(fields, nodes))
        return ids

    def _remove(self, where: str) -> None:
        if where and (store := self._collection.store(write=True)) is not None:
            store.remove(where=where)

    def delete(self, ref_doc_id: str, **_: Any) -> None:
        self._remove(where_of(None, None, [ref_doc_id]))

    def delete_nodes(self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **_: Any) -> None:
        self._remove(where_of(filters, node_ids))

    def clear(self) -> None:
        self._remove("id IS NOT NULL")

    def _node(self, item: Any, reasons: dict[str, Any]) -> BaseNode:
        text, meta = unpack(item.meta, self.client.model().text_field)
        is_node = "_node_content" in meta
        node = metadata_dict_to_node(meta, text) if is_node else TextNode(id_=item.id, text=text, metadata=meta)
        node.metadata = updated(node.metadata, meta) | reasons
        node.excluded_llm_metadata_keys += reasons
        node.excluded_embed_metadata_keys += reasons
        return node

    def get_nodes(self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None) -> list[BaseNode]:
        items = [] if self.client is None else self.client.list(where=where_of(filters, node_ids), limit=ALL).items
        return [self._node(item, {}) for item in items]

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """`kwargs` are options of Store.search(). `alpha` is the vector's weight, and 0.5 by default."""
        if query.mode not in MODES:
            raise ValueError(f"the modes are {', '.join(MODES)}, and not {query.mode}")
        options: dict[str, Any] = {**self._options, "mode": MODES[query.mode], "k": query.similarity_top_k, **kwargs}
        if query.mode == "mmr":
            options["diverse"] = 1 - options.pop("mmr_threshold", query.mmr_threshold or 0.5)
        if query.mode == "hybrid" and query.alpha is not None:
            options["keyword_weight"] = (1 - query.alpha) / max(query.alpha, 1e-3)
        own = bind_filter(options.pop("where", ""), options.pop("params", {}))
        # LlamaIndex passes an empty list for "any".
        given = where_of(query.filters, query.node_ids or None, query.doc_ids or None)
        where = f"({own}) AND {given}" if own and given else own or given
        hits = self._collection.search(query.query_embedding, query.query_str, where=where, **options)
        nodes = [self._node(hit, why(hit)) for hit in hits]
        return VectorStoreQueryResult(nodes, [hit.score for hit in hits], [hit.id for hit in hits])
