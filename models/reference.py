"""What transformers makes of a photo or a phrase. The tests and the benchmarks hold whyvec's encoders against this."""

from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from tokenizers import normalizers


def processor_of(folder: Path | str) -> Any:
    kind = transformers.AutoConfig.from_pretrained(folder).model_type
    family = {"dinov2": "Bit", "resnet": "ConvNext", "vit": "ViT", "clip": "CLIP", "siglip": "Siglip"}[kind]
    return getattr(transformers, f"{family}ImageProcessorPil").from_pretrained(folder)


def embed_photos(model: Any, processor: Any, photos: list[Image.Image]) -> torch.Tensor:
    pixels = processor([photo.convert("RGB") for photo in photos], return_tensors="pt")["pixel_values"]
    with torch.inference_mode():
        if model.config.model_type in ("clip", "siglip"):
            return model.get_image_features(pixel_values=pixels).pooler_output
        output = model(pixel_values=pixels)
    return output.pooler_output.flatten(1) if model.config.model_type == "resnet" else output.last_hidden_state[:, 0]


def embed_phrases(model: Any, name: str, texts: list[str]) -> torch.Tensor:
    """With SigLIP, which wants lower-case text of 64 tokens and no attention mask."""
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(name)
    lowered = [normalizers.Lowercase().normalize_str(text) for text in texts]  # As Siglip2Tokenizer does.
    ids = tokenizer(lowered, padding="max_length", truncation=True, max_length=64).input_ids
    with torch.inference_mode():
        return model.get_text_features(input_ids=torch.tensor(ids)).pooler_output
