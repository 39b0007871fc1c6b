"""What transformers makes of a photo. The tests and the benchmarks hold whyvec's encoders against this."""

from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image


def processor_of(folder: Path) -> Any:
    kind = transformers.AutoConfig.from_pretrained(folder).model_type
    family = {"dinov2": "Bit", "resnet": "ConvNext", "vit": "ViT", "clip": "CLIP"}[kind]
    return getattr(transformers, f"{family}ImageProcessorPil").from_pretrained(folder)


def embed_photos(model: Any, processor: Any, photos: list[Image.Image]) -> torch.Tensor:
    pixels = processor([photo.convert("RGB") for photo in photos], return_tensors="pt")["pixel_values"]
    with torch.inference_mode():
        if model.config.model_type == "clip":
            return model.get_image_features(pixel_values=pixels).pooler_output
        output = model(pixel_values=pixels)
    return output.pooler_output.flatten(1) if model.config.model_type == "resnet" else output.last_hidden_state[:, 0]
