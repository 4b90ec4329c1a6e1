"""Small models of many architectures, and digests of what they compute.

    python torch_models.py ours|stock

prints the digests, so that a test can compare processes that were set up differently.
"""

import contextlib
import hashlib
import json
import sys

import torch
import transformers as hf
from roundonce.torch import reproducible

hf.logging.set_verbosity_error()
WORDS = 211
SIZES = {
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
IMAGES = {"image_size": 24, "patch_size": 8, **SIZES}


def tokens(rows, length=13):
    return (torch.arange(rows * length).view(rows, length) ** 2 * 31 + 7) % (WORDS - 3) + 3


def values(rows, *shape):
    """Multiples of 1/64, which every type holds."""
    count = rows * torch.Size(shape).numel()
    return ((torch.arange(count) ** 2 * 17 % 251 - 125) / 64).view(rows, *shape)


def text(rows):
    return {"input_ids": tokens(rows)}


def images(rows):
    return {"pixel_values": values(rows, 3, 24, 24)}


def llama():
    return hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=WORDS, num_key_value_heads=2, **SIZES))


def gpt2():
    return hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=WORDS, n_positions=64, **SIZES))


def t5():
    sizes = {"d_model": 48, "d_kv": 12, "d_ff": 80, "num_layers": 2, "num_heads": 4}
    return hf.T5ForConditionalGeneration(hf.T5Config(vocab_size=WORDS, **sizes))


def whisper():
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 80}
    both = {f"{side}_{key}": it for side in ("encoder", "decoder") for key, it in sizes.items()}
    special = {f"{it}_token_id": 1 for it in ("pad", "bos", "eos", "decoder_start")}
    lengths = {"num_mel_bins": 8, "max_source_positions": 15, "d_model": 48, "vocab_size": WORDS}
    return hf.WhisperForConditionalGeneration(hf.WhisperConfig(**both, **special, **lengths))


def wav2vec2():
    layers = {"conv_dim": [16, 16], "conv_stride": [5, 2], "conv_kernel": [10, 3]}
    places = {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    return hf.Wav2Vec2ForCTC(
        hf.Wav2Vec2Config(**layers, **places, **SIZES, mask_time_prob=0, layerdrop=0)
    )


def resnet():
    config = hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 2], num_labels=9)
    return hf.ResNetForImageClassification(config)


def convnext():
    config = hf.ConvNextConfig(hidden_sizes=[8, 16], depths=[1, 1], num_stages=2, num_labels=9)
    return hf.ConvNextForImageClassification(config)


#: How to make each model, and its inputs for a count of rows.
ARCHITECTURES = {
    "llama": (llama, text),
    "mixtral": (
        lambda: hf.MixtralForCausalLM(
            hf.MixtralConfig(vocab_size=WORDS, num_key_value_heads=2, **SIZES)
        ),
        text,
    ),
    "gpt2": (gpt2, text),
    "bert": (lambda: hf.BertForMaskedLM(hf.BertConfig(vocab_size=WORDS, **SIZES)), text),
    "t5": (t5, lambda rows: text(rows) | {"decoder_input_ids": tokens(rows, 6)}),
    "vit": (lambda: hf.ViTForImageClassification(hf.ViTConfig(num_labels=9, **IMAGES)), images),
    "dinov2": (lambda: hf.Dinov2Model(hf.Dinov2Config(**IMAGES | {"image_size": 32})), images),
    "resnet": (resnet, images),
    "convnext": (convnext, images),
    "whisper": (
        whisper,
        lambda rows: {"input_features": values(rows, 8, 30), "decoder_input_ids": tokens(rows, 6)},
    ),
    "wav2vec2": (wav2vec2, lambda rows: {"input_values": values(rows, 200)}),
}


def digest(*tensors):
    parts = (it.detach().contiguous().view(-1).view(torch.uint8).numpy() for it in tensors)
    return hashlib.sha256(b"".join(it.tobytes() for it in parts)).hexdigest()


def made(name, dtype=torch.float32):
    torch.manual_seed(0)
    return ARCHITECTURES[name][0]().to(dtype).eval()


def inputs(name, rows, dtype=torch.float32):
    given = ARCHITECTURES[name][1](rows)
    return {key: it.to(dtype) if it.is_floating_point() else it for key, it in given.items()}


def logits(name, rows, dtype=torch.float32):
    """Those of the first row."""
    with torch.no_grad():
        return made(name, dtype)(**inputs(name, rows, dtype))[0][0]


def trained(name, rows, dtype=torch.float32, optimizer=torch.optim.AdamW, steps=20, **options):
    """The weights after steps on the first row. The loss ignores the others."""
    model, given = made(name, dtype).train(), tokens(rows)
    labels = given.where(torch.arange(rows)[:, None] == 0, -100)
    optimizer = optimizer(model.parameters(), lr=1e-2, **options)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 30)
    for _ in range(steps):
        model(given, labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return list(model.parameters())


def digests(rows=1):
    found = {name: digest(logits(name, rows)) for name in ARCHITECTURES}
    return found | {f"{name}, trained": digest(*trained(name, rows)) for name in ("llama", "gpt2")}


if __name__ == "__main__":
    with reproducible() if sys.argv[1] == "ours" else contextlib.nullcontext():
        print(json.dumps(digests()))
