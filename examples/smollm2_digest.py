"""Prints a digest of SmolLM2's logits, which is the same on every machine.

    pip install torch transformers
    python examples/smollm2_digest.py

The README has the digest. The first run downloads the model, which has 269 MB.
"""

import hashlib

import roundonce.torch
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M"
PROMPT = "The same formula gives different bits on different machines, unless"

if __name__ == "__main__":
    tokens = AutoTokenizer.from_pretrained(MODEL)(PROMPT, return_tensors="pt").input_ids
    # Loading computes a table of frequencies, so it belongs inside too.
    with roundonce.torch.reproducible(), torch.no_grad():
        logits = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)(tokens).logits
    print(hashlib.sha256(logits.numpy().astype("<f4").tobytes()).hexdigest()[:16])
