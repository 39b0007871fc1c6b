"""Cuts a photo model at each layer's nodes, for circuits: a ResNet block's channels, or a transformer's MLP units.

Stage 0 takes `pixel_values`. Each stage gives `nodes`, and a transformer's also `stream`; the next takes those as
`last_nodes` and `last_stream`. The last stage gives `embedding`, and `logits` if the model has a classifier.
CLIP gets `patches.onnx` instead: each patch in the space of the texts.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from models.exporting import write_onnx

Stage = Callable[..., tuple[Any, ...]]


def resnet_stages(model: Any, classifier: Any) -> list[Stage]:
    first, *blocks = (block for stage in model.encoder.stages for block in stage.layers)

    def end(nodes: Any) -> tuple[Any, ...]:
        return (nodes.mean((2, 3)), *([classifier(model.pooler(nodes))] if classifier else []))

    return [
        lambda pixels: (first(model.embedder(pixels)),),
        *(partial(lambda block, nodes: (block(nodes),), block) for block in blocks),
        end,
    ]


def transformer_stages(model: Any, classifier: Any) -> list[Stage]:
    is_vit = model.config.model_type == "vit"
    if getattr(model.config, "use_swiglu_ffn", False):
        raise ValueError("circuits do not take a SwiGLU model")
    blocks = model.layers if is_vit else model.encoder.layer

    def up_to_units(block: Any, stream: Any) -> tuple[Any, ...]:
        before, after = (block.layernorm_before, block.layernorm_after) if is_vit else (block.norm1, block.norm2)
        attended = block.attention(before(stream))[0]
        stream = stream + (attended if is_vit else block.layer_scale1(attended))
        return block.mlp.activation_fn(block.mlp.fc1(after(stream))), stream

    def from_units(block: Any, nodes: Any, stream: Any) -> Any:
        return stream + (block.mlp.fc2(nodes) if is_vit else block.layer_scale2(block.mlp.fc2(nodes)))

    def between(i: int, nodes: Any, stream: Any) -> tuple[Any, ...]:
        return up_to_units(blocks[i + 1], from_units(blocks[i], nodes, stream))

    def end(nodes: Any, stream: Any) -> tuple[Any, ...]:
        token = model.layernorm(from_units(blocks[-1], nodes, stream))[:, 0]
        return (token, *([classifier(token)] if classifier and is_vit else []))

    return [
        lambda pixels: up_to_units(blocks[0], model.embeddings(pixels)),
        *(partial(between, i) for i in range(len(blocks) - 1)),
        end,
    ]


def clip_patches(model: Any, pixels: Any) -> Any:
    """As in MaskCLIP, the last block passes each token's own value on, and attends to nothing."""
    vision = model.vision_model
    *blocks, last = vision.encoder.layers
    stream = vision.pre_layrnorm(vision.embeddings(pixels))
    for block in blocks:
        stream = block(stream, None)
    values = last.self_attn.out_proj(last.self_attn.v_proj(last.layer_norm1(stream)))
    return model.visual_projection(vision.post_layernorm(values))


def load(source: Path) -> tuple[Any, list[Stage]]:
    """The model, with its classifier if it has one, and its stages."""
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(source)
    if config.model_type not in ("resnet", "vit", "dinov2", "dinov2_with_registers"):
        raise ValueError("circuits take a ResNet, a ViT or DINOv2")
    classifies = any(name.endswith("ForImageClassification") for name in config.architectures or [])
    kind = transformers.AutoModelForImageClassification if classifies else transformers.AutoModel
    whole = kind.from_pretrained(source, attn_implementation="eager", dtype=torch.float32).eval()
    cut = resnet_stages if config.model_type == "resnet" else transformer_stages
    return whole, cut(whole.base_model, whole.classifier if classifies else None)


def write(source: Path, pixels: Any, folder: Path) -> None:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    folder.mkdir()
    inputs = {"pixel_values": pixels}
    if transformers.AutoConfig.from_pretrained(source).model_type == "clip":
        model = transformers.AutoModel.from_pretrained(source, attn_implementation="eager", dtype=torch.float32).eval()
        write_onnx(model, partial(clip_patches, model), inputs, ["last_hidden_state"], folder / "patches.onnx")
        return
    model, stages = load(source)
    for i, stage in enumerate(stages):
        with torch.no_grad():
            values = stage(*inputs.values())
        names = (("embedding", "logits") if stage is stages[-1] else ("nodes", "stream"))[: len(values)]
        write_onnx(model, stage, inputs, list(names), folder / f"{i}.onnx")
        inputs = {f"last_{name}": value for name, value in zip(names, values, strict=True)}
