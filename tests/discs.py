"""Photos with a disc of one colour in one quarter, a ResNet with a circuit planted in it, and a store of both."""

from pathlib import Path

import made_up_models
import numpy as np
import torch
import transformers as tf
import whyvec as wv
from PIL import Image, ImageDraw

from models import fetch
from models.exporting import write_onnx

COLOURS = {"red": (220, 30, 30), "green": (30, 170, 60), "blue": (40, 60, 220), "yellow": (220, 210, 40)}
STARRED = [7, 20, 45, 66, 91]  # These have a magenta square too.
PLANTED = [(0, 3), (1, 7), (2, 11)]  # Layers and units, which pass on how much of that there is.


def colour_of(i):
    return list(COLOURS)[i % 4]


def make_photos():
    random = np.random.default_rng(0)
    Path("photos").mkdir()
    for i in range(160):
        photo = Image.fromarray(random.integers(110, 140, (6, 6), np.uint8)).resize((72, 72)).convert("RGB")
        x, y = 6 + 34 * (i // 4 % 2), 6 + 34 * (i // 8 % 2)
        ImageDraw.Draw(photo).ellipse((x, y, x + 26, y + 26), COLOURS[colour_of(i)])
        if i in STARRED:
            ImageDraw.Draw(photo).rectangle((46 - x, 46 - y, 70 - x, 70 - y), (255, 0, 255))
        photo.save(f"photos/{i}.png")


@torch.no_grad()
def save_model(folder):
    torch.manual_seed(0)
    sizes = {"embedding_size": 16, "hidden_sizes": [24, 32], "depths": [1, 2], "layer_type": "basic"}
    model = tf.ResNetForImageClassification(tf.ResNetConfig(**sizes, id2label={0: "plain", 1: "star"})).eval()
    stem = model.resnet.embedder.embedder
    stem.convolution.weight[0] = 0
    stem.convolution.weight[0, :, 3, 3] = torch.tensor([1.0, -1.0, 1.0])
    stem.normalization.bias[0] = -2
    blocks = [block for stage in model.resnet.encoder.stages for block in stage.layers]
    for block, source, (_, target) in zip(blocks, [0, *(unit for _, unit in PLANTED)], PLANTED, strict=False):
        first, second = (part.convolution.weight for part in block.layer)
        first[:, source] = first[0] = second[:, 0] = second[target] = 0
        first[0, source, 1, 1] = second[target, 0, 1, 1] = 2
        for shortcut in (part.weight for part in block.shortcut.modules() if isinstance(part, torch.nn.Conv2d)):
            shortcut[:, source] = shortcut[target] = 0
    # The last block has no shortcut of its own to cut: these two channels pass through it unless they are held down.
    blocks[-1].layer[1].normalization.bias[PLANTED[1][1]] = -1000
    blocks[1].layer[1].normalization.bias[PLANTED[2][1]] = -1000
    head = model.classifier[1]
    head.weight[:] = 0
    head.weight[1, PLANTED[-1][1]] = head.bias[0] = 1
    model.save_pretrained(folder)
    tf.ConvNextImageProcessorPil(size={"shortest_edge": 64}).save_pretrained(folder)


def save_clip(folder):
    """It embeds a colour's name as that colour, a patch as its own, and a photo as what lies by its red circle."""
    model = made_up_models.save("clip", folder)
    (folder / "layers").mkdir()
    prompts = tf.AutoTokenizer.from_pretrained(folder)([f"a photo of {name}" for name in COLOURS])["input_ids"]
    size = model.config.text_config.vocab_size
    counts = torch.stack([torch.bincount(torch.tensor(ids), minlength=size) for ids in prompts]).float()

    def widened(colours):
        """As with CLIP, most of a vector is what all share."""
        return torch.cat([colours, colours[..., :1] * 0 + 5], -1)

    table = counts.pinverse() @ widened(torch.tensor(list(COLOURS.values())) / 60 - 2)
    pool = torch.nn.functional.avg_pool2d

    def by_circle(pixels):
        ring = ((pixels[:, :1] > 1.6) & (pixels[:, 1:2] < -1.5)).float()
        near = (1 - ring) * pool(ring, 9, 1, 4)
        return widened((pixels * near).sum((2, 3)) / (near.sum((2, 3)) + 1e-6))

    photo = {"pixel_values": torch.zeros(1, 3, 64, 64)}
    text = {"input_ids": torch.ones(2, 5, dtype=torch.long), "attention_mask": torch.ones(2, 5, dtype=torch.long)}
    for compute, inputs, output, file in (
        (by_circle, photo, "image_embeds", "vision_model.onnx"),
        (
            lambda pixels: widened(pool(pixels, 16).flatten(2).transpose(1, 2)),
            photo,
            "last_hidden_state",
            "layers/patches.onnx",
        ),
        (lambda ids, mask: (table[ids] * mask[:, :, None]).sum(1), text, "text_embeds", "text_model.onnx"),
    ):
        write_onnx(None, compute, inputs, [output], folder / file)


def make_store():
    make_photos()
    save_model("saved")
    fetch.fetch("saved", Path("model"))
    fetch.add_layers("saved", Path("model"))
    meta = [{"id": f"{i}.png", "colour": colour_of(i)} for i in range(160)]
    Path("m.csv").write_text("id,colour\n" + "\n".join(",".join(row.values()) for row in meta))
    wv.Store.build("s.wv", "photos", meta="m.csv", model="model")
    with wv.Store.open("s.wv", write=True) as store:
        encoder = wv.Encoder.of(store)
        corners = [(i // 4 % 2 / 2, i // 8 % 2 / 2) for i in range(80)]
        anchors = [
            wv.Anchor(f"{i}.png", colour_of(i), box=wv.Region(x, y, x + 0.5, y + 0.5))
            for i, (x, y) in enumerate(corners)
        ]
        wv.fit_words(store, encoder, anchors=anchors)
        wv.fit_prototypes(store, encoder, "colour", prototypes=32, per_label=3)
        wv.index_layers(store, encoder)
