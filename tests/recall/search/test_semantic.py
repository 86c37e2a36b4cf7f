"""Real models from the hub. The default one is converted once, into a cache outside the scratch home."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

from bin.drain import drain
from lib import health
from lib.config import Config
from recall.search.semantic import embedder, fetching, model, preparing, tokenizer
from tests.support.model import wait_until
from tests.support.notes import hits, put, titles

CACHE = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
SMALL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture
def reader(machine, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", CACHE)
    machine.env["XDG_CACHE_HOME"] = CACHE
    machine.configure(semantic=True)
    put(machine, "Webhooks stopped", "The TLS certificate had expired, because renewal failed silently.")
    put(machine, "商品缓存", "价格修改后页面仍显示旧值。写入时主动删除缓存。")
    put(machine, "Sunday", "Baked a first loaf of sourdough bread.")
    assert machine.flush() == []
    return machine


def test_a_question_finds_its_answer_in_another_language(reader):
    assert reader.json("search", "証明書の期限切れ")[0]["title"] == "Webhooks stopped"
    assert titles(reader, "the page shows outdated prices")[0] == "商品缓存"
    assert titles(reader, "パンを焼いた", scope=["diary"]) == []
    assert hits(reader, "orbital mechanics of Jupiter's moons") == []


def test_search_does_not_wait_for_vectors(reader):
    put(reader, "Bakery", "The sourdough starter needs rye.")
    reader.configure(semantic=False)
    reader.flush()
    reader.configure(semantic=True)
    assert titles(reader, "sourdough starter")[0] == "Bakery"
    assert "Bakery" not in titles(reader, "パン種にライ麦")
    reader.flush()
    assert "Bakery" in titles(reader, "パン種にライ麦")


def test_a_model_that_cannot_be_had_is_reported_and_keywords_still_answer(reader, tmp_path):
    reader.configure(embedding_model=str(tmp_path / "absent"))
    reader.env["XDG_CACHE_HOME"] = os.environ["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    (trouble,) = reader.flush()
    assert "no such folder" in trouble and "setup --semantic" in trouble
    assert titles(reader, "sourdough") == ["Sunday"]


def test_the_worker_does_not_wait_for_a_new_model(machine, tmp_path):
    machine.configure(semantic=True, embedding_model=str(tmp_path / "absent"))
    with machine.memory() as memory:
        with FileLock(f"{model.folder(memory)}.lock"):  # as if the download were slow
            assert drain(memory) == []
        wait_until(lambda: "no such folder" in str(memory.values.get(health.LAST_ERROR)))


def test_the_model_can_be_swapped_for_a_folder_and_mended(reader, tmp_path, monkeypatch):
    folder = shutil.copytree(snapshot_download(SMALL, allow_patterns=["*.json", "*quantized.onnx"]), tmp_path / "mine")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    reader.configure(embedding_model=str(folder))
    assert titles(reader, "sourdough") == ["Sunday"]
    assert reader.flush() == []
    assert titles(reader, "pastry from the oven")[0] == "Sunday"
    embedder.load.cache_clear()
    with reader.memory() as memory:
        (model.folder(memory) / model.GRAPH).write_bytes(b"damaged")
        assert titles(reader, "sourdough") == ["Sunday"] and not embedder.works(model.folder(memory))
        fetching.prepare(memory)
        assert embedder.works(model.folder(memory))


def test_our_conversion_agrees_with_the_publishers_own_graph(tmp_path):
    texts, made = ["The deploy failed on Friday.", "parseHeader throws a TypeError"], []
    for number, name in enumerate((SMALL, "sentence-transformers/all-MiniLM-L6-v2")):
        preparing.prepare(name, tmp_path / str(number))
        made.append(embedder.Embedder(tmp_path / str(number)).passages(texts))
    assert np.diag(made[0] @ made[1].T).min() > 0.97


def test_the_light_tokenizer_gives_the_whole_ones_tokens(machine, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", CACHE)
    source = Path(snapshot_download(Config().embedding_model, allow_patterns=["tokenizer.json"]))
    whole = Tokenizer.from_file(str(source / "tokenizer.json")).compile()
    texts = [
        "billing-api はどうデプロイする？",
        "两个事务导致死锁",
        "로그인이 풀렸다",
        "Naïve ＡＢＣ parseHeader() 🦒 𠮷",
    ]
    with machine.memory() as memory:
        fetching.prepare(memory)
        for text in texts:
            assert tokenizer.encode(model.folder(memory), [text], 128) == [whole.encode(text).ids]
