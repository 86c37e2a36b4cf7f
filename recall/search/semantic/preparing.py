"""From a hub id or a folder to a prepared model, which appears whole or not at all."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any

import msgspec

from lib import config, locks
from lib.errors import Problem
from lib.text import clip, one_line
from recall.search.semantic import conversion, tokenizer
from recall.search.semantic.embedder import Embedder, works
from recall.search.semantic.model import CARD, GRAPH, Card

_SAFETENSORS = "model.safetensors"
_READY_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_SETTINGS = ("config.json", "tokenizer.json", "1_Pooling/config.json", "*sentence_*.json")
_MAX_TOKENS = 256
_UNRELATED = [
    "The train to the coast leaves at nine.",
    "Rename the variable and run the linter again.",
    "She won the final in three sets.",
    "Who signs the lease?",
    "A violin has four strings.",
    "Quarterly budget review",
    "The river floods every spring, so the village built a wall.",
    "Thanks, that looks good to me.",
    "明日は午後から雨が降るそうです。",
    "会議の資料を印刷しておいてください。",
    "図書館はどこですか",
    "子どもの靴を買った",
    "这部电影的结局出人意料。",
    "医生建议他多休息。",
    "怎样学习画画",
    "工厂下个月开始招人",
]


def prepare(name: str, target: Path) -> None:
    with locks.hold(target.parent, target.name):
        if works(target):
            return
        unfinished = Path(f"{target}.unfinished")
        for folder in (target, unfinished):
            shutil.rmtree(folder, ignore_errors=True)
        unfinished.mkdir()
        try:
            _build(name, unfinished)
            _add_baseline(unfinished)
        except Exception as error:  # the hub client, onnxruntime and the tokenizer share no base class
            shutil.rmtree(unfinished)
            cause = clip(one_line(str(error)), 200).rstrip(".")
            raise Problem(
                f"The embedding model {name} could not be prepared ({cause}); check `embedding_model` and the "
                "network, then run `episodic setup --semantic`."
            ) from None
        unfinished.rename(target)


def _fetch(name: str, *patterns: str) -> Path:
    if (folder := config.expand(name)).is_dir():
        return folder
    if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
        raise FileNotFoundError("there is no such folder")
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=list(patterns)))


def _settings(file: Path) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file.exists() else {}


def _weights(name: str, architecture: dict[str, Any]) -> Path:
    """Our own conversion comes first: it is the smallest in memory and the quickest to load."""
    for file in ((_SAFETENSORS,) if conversion.knows(architecture) else ()) + _READY_GRAPHS:
        if (weights := _fetch(name, *_SETTINGS, file, f"{file}_data") / file).exists():
            return weights
    raise FileNotFoundError("it has neither a BERT or RoBERTa model.safetensors nor a model.onnx")


def _build(name: str, target: Path) -> None:
    source = _fetch(name, *_SETTINGS)
    architecture = _settings(source / "config.json")
    tokenizer.prepare(source / "tokenizer.json", target)
    weights = _weights(name, architecture)
    if weights.name == _SAFETENSORS:
        conversion.convert(weights, architecture, target / GRAPH)
    else:
        conversion.adopt(weights, target / GRAPH)
    with weights.open("rb") as file:
        identity = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    (target / CARD).write_bytes(msgspec.json.encode(_card(name, source, identity)))


def _add_baseline(target: Path) -> None:
    embedder = Embedder(target)
    baseline = tuple(embedder.passages(_UNRELATED).mean(axis=0).tolist())
    (target / CARD).write_bytes(msgspec.json.encode(msgspec.structs.replace(embedder.card, baseline=baseline)))


def _card(name: str, source: Path, identity: str) -> Card:
    pooling = _settings(source / "1_Pooling/config.json")
    first, last = pooling.get("pooling_mode_cls_token"), pooling.get("pooling_mode_lasttoken")
    prompts = _settings(source / "config_sentence_transformers.json").get("prompts") or {}
    if re.search(r"\be5\b", Path(name).name):  # that family needs these, and says so only in prose
        prompts = {"query": "query: ", "passage": "passage: "} | {key: text for key, text in prompts.items() if text}
    return Card(
        identity=identity,
        pooling="first" if first else "last" if last else "mean",
        max_tokens=min(_settings(source / "sentence_bert_config.json").get("max_seq_length", 512), _MAX_TOKENS),
        query_prefix=prompts.get("query", ""),
        passage_prefix=prompts.get("passage") or prompts.get("document", ""),
    )
