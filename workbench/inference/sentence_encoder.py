"""Turns sentences into vectors that hold both what is said and how."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from workbench.inference.compute.batching import token_batches
from workbench.inference.compute.checkpoint import Checkpoint
from workbench.inference.compute.hardware import DTYPES, pick_device, pick_dtype, this_hardware

_LONGEST = 64
_TOKENS_A_BATCH = 2048


class SentenceEncoder:
    def __init__(self, checkpoint: Checkpoint, blank: str) -> None:
        """`blank` stands for masked words in the sentences, and has no say in their vectors."""
        self._tokenizer = tokenizer = checkpoint.load(AutoTokenizer)
        dtype = DTYPES[pick_dtype("auto", this_hardware())]
        self._model = checkpoint.load(AutoModel, dtype=dtype).to(pick_device())
        self._blank, self._mask = blank, tokenizer.mask_token or tokenizer.unk_token or ""
        self._mask_id = tokenizer.convert_tokens_to_ids(self._mask) if self._mask else -1

    @torch.inference_mode()
    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        texts = [each.replace(self._blank, self._mask) for each in sentences]
        ids = self._tokenizer(texts, truncation=True, max_length=_LONGEST)["input_ids"]
        vectors = np.zeros((len(ids), self._model.config.hidden_size), np.float16)
        for rows in token_batches([len(each) or 1 for each in ids], _TOKENS_A_BATCH):
            padded = [ids[row] + [-1] * (len(ids[rows[0]]) - len(ids[row])) for row in rows]
            tokens = torch.tensor(padded, device=self._model.device)
            states = self._model(
                tokens.clamp(min=0), attention_mask=tokens >= 0, output_hidden_states=True
            ).hidden_states
            counted = ((tokens >= 0) & (tokens != self._mask_id)).float()[:, None]
            # The last layer knows the subject, and an earlier one the turn of phrase.
            early, last = (
                normalize((counted @ states[layer].float())[:, 0])
                for layer in (len(states) * 2 // 3, -1)
            )
            vectors[rows] = normalize(early + last).cpu().numpy()
        return vectors
