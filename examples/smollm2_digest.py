"""Prints a digest of SmolLM2's logits, which is the same on every machine.

    pip install torch transformers
    python examples/smollm2_digest.py [BACKEND]

The README has the digest. The first run downloads the model, which has 269 MB.
"""

import hashlib
import sys

import roundonce.torch
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M"
PROMPT = "The same formula gives different bits on different machines, unless"


def digest(model: str = MODEL, backend: str = "auto") -> str:
    tokens = AutoTokenizer.from_pretrained(model)(PROMPT, return_tensors="pt").input_ids
    # Loading computes a table of frequencies, so it belongs inside too.
    with roundonce.torch.reproducible(backend), torch.no_grad():
        logits = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)(tokens).logits
    return hashlib.sha256(logits.numpy().astype("<f4").tobytes()).hexdigest()[:16]


if __name__ == "__main__":
    print(digest(MODEL, *sys.argv[1:]))
