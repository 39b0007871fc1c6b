"""Tiny models with random weights, saved as transformers saves real ones."""

import json

import tokenizers
import torch
import transformers as tf

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
CORPUS = ["a photo of a red dress, isn't it?", "two dogs don't run 1234 times", "Café naïve straße 日本語"]


def save_clip_tokenizer(folder):
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=600, end_of_word_suffix="</w>", initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet()
    )
    learner = tf.CLIPTokenizer().backend_tokenizer
    learner.train_from_iterator(CORPUS * 3, trainer)
    model = json.loads(learner.to_str())["model"]
    pieces = [*model["vocab"], "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {piece: i for i, piece in enumerate(dict.fromkeys(pieces))}
    tokenizer = tf.CLIPTokenizer(vocab=vocabulary, merges=[tuple(merge) for merge in model["merges"]])
    tokenizer.save_pretrained(folder)
    return tokenizer


def save(kind, folder, seed=0):
    torch.manual_seed(seed)
    cropped = {"size": {"shortest_edge": 72}, "crop_size": {"height": 64, "width": 64}}
    if kind == "dinov2":
        model = tf.Dinov2Model(tf.Dinov2Config(**SMALL, image_size=96, patch_size=8, initializer_range=0.2))
        processor = tf.BitImageProcessorPil(**cropped)
    elif kind == "resnet":
        model = tf.ResNetModel(tf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1]))
        processor = tf.ConvNextImageProcessorPil(size={"shortest_edge": 64})
    elif kind == "vit":
        model = tf.ViTModel(tf.ViTConfig(**SMALL, image_size=64, patch_size=16, initializer_range=0.2))
        processor = tf.ViTImageProcessorPil(size={"height": 64, "width": 64})
    else:
        tokenizer = save_clip_tokenizer(folder)
        ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
        text = {**SMALL, **ends, "vocab_size": len(tokenizer), "max_position_embeddings": 40}
        vision = {**SMALL, "image_size": 64, "patch_size": 16}
        model = tf.CLIPModel(tf.CLIPConfig(text_config=text, vision_config=vision, projection_dim=24))
        processor = tf.CLIPImageProcessorPil(**cropped)
    model.eval().save_pretrained(folder)
    processor.save_pretrained(folder)
    return model


def save_echo(folder, tokenizer_file, length):
    """A text model whose embedding is its token ids, each plus one, and then zeros."""

    class Echo(torch.nn.Module):
        def forward(self, ids):
            return torch.cat([ids + 1, torch.zeros_like(ids[:, :1]).repeat(1, length)], 1)[:, :length].float()

    folder.mkdir()
    names = {"input_names": ["input_ids"], "output_names": ["sentence_embedding"]}
    axes = {"input_ids": {0: "texts", 1: "tokens"}}
    ids = torch.ones(2, 3, dtype=torch.long)
    torch.onnx.export(Echo(), (ids,), folder / "model.onnx", dynamo=False, dynamic_axes=axes, **names)
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": length}))
    (folder / "tokenizer.json").write_bytes(tokenizer_file.read_bytes())


def save_text_model(kind, folder):
    """It is saved with a task's head, which puts a prefix before each tensor's name."""
    torch.manual_seed(0)
    tokenizer = save_clip_tokenizer(folder)
    tokenizer.model_max_length = 200
    tokenizer.save_pretrained(folder)
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 202, "initializer_range": 0.2}
    model = getattr(tf, f"{kind}ForMaskedLM")(getattr(tf, f"{kind}Config")(**SMALL, **sizes)).eval()
    if kind == "MPNet":
        torch.nn.init.normal_(model.base_model.encoder.relative_attention_bias.weight, std=2)
    model.save_pretrained(folder)
    return tokenizer, model.base_model
