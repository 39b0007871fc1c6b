"""A LangChain vector store whose documents carry their reasons. See docs/frameworks.md."""

import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore

from whyvec._collection import Collection, pack, quoted, unpack, why
from whyvec._core import bind_filter

type Filter = str | Mapping[str, Any] | None


def where_of(filter: Filter, params: Mapping[str, Any] | None) -> str:
    """A dict asks each field to equal its value, or to be among its list."""
    if not isinstance(filter, Mapping):
        return str(bind_filter(filter or "", params or {}))
    conditions = []
    for field, value in filter.items():
        if isinstance(value, Mapping) or field.startswith("$"):
            raise ValueError("a dict filters by equal values: for more, write a filter such as 'year > :y' with params")
        test = "IS NULL" if value is None else "IN :value" if isinstance(value, list | tuple | set) else "= :value"
        conditions.append(bind_filter(f"{quoted(field)} {test}", {"value": value}))
    return " AND ".join(conditions)


class WhyvecVectorStore(VectorStore):
    """`options` are the defaults of each search, such as mode="hybrid" or reasons=5."""

    def __init__(self, path: str | os.PathLike[str], embedding: Embeddings, *, train: bool = True, **options: Any):
        self._collection = Collection(path, train)
        self._embedding = embedding
        self._options = options

    @property
    def embeddings(self) -> Embeddings:
        return self._embedding

    @property
    def store(self) -> Any:
        """The whyvec.Store, or None until the first document is added."""
        return self._collection.store()

    def close(self) -> None:
        """Lets another writer open the store."""
        self._collection.close()

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        result = cls(embedding=embedding, **kwargs)
        result.add_texts(texts, metadatas, ids=ids)
        return result

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **_: Any,
    ) -> list[str]:
        texts = list(texts)
        ids = [id or str(uuid.uuid4()) for id in ids or [""] * len(texts)]
        fields = map(pack, metadatas or [{}] * len(texts))
        self._collection.put(ids, texts, self._embedding.embed_documents(texts), fields)
        return ids

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """Takes ids, or `filter` and `params`."""
        where = where_of(kwargs.get("filter"), kwargs.get("params")) or None
        if (store := self._collection.store(write=True)) is not None:
            store.remove(ids, where=where)
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        items = self.store.get(list(ids)) if self.store is not None else []
        return [self._document(item, {}) for item in items if item is not None]

    def _document(self, item: Any, reasons: dict[str, Any]) -> Document:
        text, metadata = unpack(item.meta, self.store.model().text_field)
        return Document(id=item.id, page_content=text, metadata=metadata | reasons)

    def _search(self, vector: Any, text: str | None, **options: Any) -> list[tuple[Document, float]]:
        options = self._options | options
        where = where_of(options.pop("filter", None), options.pop("params", None))
        if text is None:
            options["mode"] = "vector"
        elif options.get("mode") != "keyword":
            vector = self._embedding.embed_query(text)
        hits = self._collection.search(vector, text, where=where, **options)
        return [(self._document(hit, why(hit)), hit.score) for hit in hits]

    def similarity_search_with_score(self, query: str, k: int = 4, **kwargs: Any) -> list[tuple[Document, float]]:
        """Takes `filter`, `params` and the options of Store.search(). A higher score is closer."""
        return self._search(None, query, k=k, **kwargs)

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return [document for document, _ in self._search(None, query, k=k, **kwargs)]

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[Document]:
        return [document for document, _ in self._search(embedding, None, k=k, **kwargs)]

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """The store chooses how many candidates to fetch, so `fetch_k` has no effect."""
        return self.similarity_search(query, k, diverse=1 - lambda_mult, **kwargs)

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        return self.similarity_search_by_vector(embedding, k, diverse=1 - lambda_mult, **kwargs)

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda score: min(1.0, max(0.0, score))
