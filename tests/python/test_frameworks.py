"""The stores for LangChain and LlamaIndex."""

import numpy as np
import pytest
from langchain_core.embeddings import Embeddings
from langchain_tests.integration_tests import VectorStoreIntegrationTests
from llama_index.core import Document, StorageContext, VectorStoreIndex
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.schema import MetadataMode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from whyvec import langchain, llama_index

pytest_plugins = ["pytest_asyncio.plugin"]
TOPICS = ["anchor", "bamboo", "candle", "desert", "engine", "forest", "guitar", "harbour"]
TEXTS = [f"The {TOPICS[i % 8]} and the {TOPICS[i // 8 % 8]}, code x{i}" for i in range(320)]


def embed(text):
    noise = np.random.default_rng(list(text.encode())).normal(size=16) / 30
    return (noise + np.array([text.count(topic) for topic in TOPICS] + [0] * 8)).tolist()


class TopicsForLangChain(Embeddings):
    embed_query = staticmethod(embed)

    def embed_documents(self, texts):
        return list(map(embed, texts))


class TopicsForLlamaIndex(BaseEmbedding):
    _get_query_embedding = _get_text_embedding = _aget_query_embedding = staticmethod(embed)


@pytest.mark.asyncio
@pytest.mark.filterwarnings("ignore:.*is not an async function")
class TestLangChainsOwnSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, tmp_path):
        return langchain.WhyvecVectorStore(tmp_path / "s.wv", self.get_embeddings())


def test_langchain_documents_carry_reasons(tmp_path):
    metadata = [{"n": i, "Shop": {"name": "it's"}, "parts": [{"a": None}], "text": 1} for i in range(320)]
    store = langchain.WhyvecVectorStore.from_texts(TEXTS, TopicsForLangChain(), metadata, path=tmp_path / "s.wv")
    (found,) = store.as_retriever(search_kwargs={"k": 1, "filter": {"shop.name": "it's", "n": [2, 9]}}).invoke("bamboo")
    assert (found.page_content, found.metadata.pop("whyvec_reasons")[0]["phrase"]) == (TEXTS[9], "bamboo")
    assert "bamboo" in found.metadata.pop("whyvec_summary")
    assert found.metadata == metadata[9]
    store.store.update("n = 9", {"n": None, "shop": {"name": "b"}, "new": 1})
    assert store.get_by_ids([found.id])[0].metadata == {
        "Shop": {"name": "b"},
        "parts": [{"a": None}],
        "text": 1,
        "new": 1,
    }

    reader = langchain.WhyvecVectorStore(tmp_path / "s.wv", TopicsForLangChain(), mode="hybrid")
    assert reader.similarity_search("x77 forest")[0].page_content == TEXTS[77]
    store.delete(filter="n = :n", params={"n": 77})
    assert reader.similarity_search("x77", mode="keyword") == []
    plain, diverse = (store.max_marginal_relevance_search("forest", lambda_mult=weight) for weight in (1, 0.2))
    assert len({one.metadata["n"] % 64 for one in diverse}) > len({one.metadata["n"] % 64 for one in plain})


def test_llama_index_nodes_carry_reasons(tmp_path):
    store = llama_index.WhyvecVectorStore(tmp_path / "s.wv")
    documents = [
        Document(id_=f"d{i}", text=text, metadata={"n": i, "tags": [f"t{i % 2}", f"t{i % 3}"], "name": f"A_{i}"})
        for i, text in enumerate(TEXTS)
    ]
    storage = StorageContext.from_defaults(vector_store=store)
    index = VectorStoreIndex.from_documents(documents, storage, embed_model=TopicsForLlamaIndex())
    found = index.as_retriever().retrieve("bamboo")[0]
    assert (found.text.count("bamboo"), found.node.ref_doc_id) == (2, f"d{found.metadata['n']}")
    assert "bamboo" in found.metadata["whyvec_summary"]
    assert "whyvec" not in found.node.get_content(MetadataMode.LLM)
    for mode in ("hybrid", "text_search"):
        assert index.as_retriever(vector_store_query_mode=mode).retrieve("x77 forest")[0].text == TEXTS[77]

    def count(*filters, condition="and"):
        given = [MetadataFilter(key=key, operator=operator, value=value) for key, operator, value in filters]
        return len(store.get_nodes(filters=MetadataFilters(filters=given, condition=condition)))

    assert count(("n", ">=", 10), ("n", "<", 15), ("n", "!=", 12), ("n", "nin", [13])) == 3
    assert count(("n", "in", [1, 2]), ("name", "==", "A_7"), ("name", "is_empty", None), condition="or") == 3
    assert count(("tags", "all", ["t1", "t2"]), ("tags", "any", ["t2"]), ("tags", "contains", "t1")) == 53
    assert (count(("name", "text_match", "_31")), count(("name", "text_match_insensitive", "a__"))) == (11, 0)
    assert count(("n", ">", 4), ("n", "==", 0), condition="not") == 4
    store.client.update("n = 5", {"name": "changed"})
    assert [node.metadata["name"] for node in store.get_nodes()].count("changed") == 1
    index.delete_ref_doc("d77")
    assert count(("n", "==", 77)) == 0
    store.clear()
    assert index.as_retriever().retrieve("bamboo") == []
