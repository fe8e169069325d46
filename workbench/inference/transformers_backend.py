"""Padded batches through a transformers model: its scores, chains and activations."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from copy import deepcopy
from typing import Any

import torch

from workbench.inference.activations import Activations, Answered, read_activations
from workbench.inference.backend import Completion, Decoding, Tokens
from workbench.inference.choosing import Draft, candidate_logprobs, choose, overflow
from workbench.inference.steering import Intervention, Push

BATCH_SIZES = {"cuda": 64, "mps": 16, "cpu": 16}


class TransformersBackend:
    """Decodes with its own loop, which no packaged `generation_config` can reach."""

    def __init__(self, model: Any, intervention: Intervention | None = None) -> None:
        self.model = model.eval()
        self._intervention = intervention
        # transformers renamed this argument between the releases that we support.
        takes_cache = "cache" in inspect.signature(model.forward).parameters
        self._cache_name = "cache" if takes_cache else "past_key_values"

    def steered(self, intervention: Intervention) -> "TransformersBackend":
        """The same weights under an intervention. This back end stays as it is."""
        return TransformersBackend(self.model, intervention)

    def activations(self, prompts: Sequence[Answered], summed: bool = True) -> Activations:
        found = read_activations(self.model, prompts, summed)
        if not (found.sas.isfinite().all() and found.states.isfinite().all()):
            raise overflow()
        return found

    @torch.inference_mode()
    def score(
        self, prompts: Sequence[Tokens], candidates: Tokens, tails: Sequence[int] | None = None
    ) -> list[list[float]]:
        logits, _ = self._forward(*self._left_pad(prompts), None, use_cache=False, tails=tails)
        return candidate_logprobs(logits, [candidates] * len(prompts))

    @torch.inference_mode()
    def score_under(
        self, interventions: Sequence[Intervention], prompts: Sequence[Tokens], candidates: Tokens
    ) -> list[list[list[float]]]:
        """`score` under each intervention. Pushes share the reading of all but the last token."""
        backends = [self.steered(each) for each in interventions]
        if not all(isinstance(each, Push) for each in interventions):
            return [backend.score(prompts, candidates) for backend in backends]
        tokens, mask = self._left_pad(prompts)
        _, cache = self._forward(tokens[:, :-1], mask[:, :-1], None, use_cache=True)
        logits = (
            each._forward(tokens[:, -1:], mask, deepcopy(cache), True)[0] for each in backends
        )
        return [candidate_logprobs(each, [candidates] * len(prompts)) for each in logits]

    @torch.inference_mode()
    def generate(
        self, prompts: Sequence[Tokens], decoding: Decoding, seeds: Sequence[int]
    ) -> Iterator[dict[int, Completion]]:
        """Yield after each step the rows that it finished, by index."""
        tokens, mask = self._left_pad(prompts)
        drafts = [Draft(decoding, seed) for seed in seeds]
        active = list(range(len(prompts)))
        cache = None
        while True:
            logits, cache = self._forward(tokens, mask, cache, use_cache=True)
            tokens = choose(logits, decoding.temperature, [drafts[row] for row in active])[:, None]
            finished = {
                row: completion
                for row, token in zip(active, tokens.flatten().tolist(), strict=True)
                if (completion := drafts[row].add(token))
            }
            if len(finished) == len(active):
                del cache  # The caller scores these rows next, and needs the memory.
                yield finished
                return
            if finished:
                slots = [slot for slot, row in enumerate(active) if row not in finished]
                active = [active[slot] for slot in slots]
                tokens = tokens[slots]
                mask = mask[slots]
                # On the CPU, because a model spread over GPUs keeps its cache on several.
                cache.reorder_cache(torch.tensor(slots))
            yield finished
            mask = torch.nn.functional.pad(mask, (0, 1), value=1)

    def _left_pad(self, prompts: Sequence[Tokens]) -> tuple[torch.Tensor, torch.Tensor]:
        width = max(map(len, prompts))
        tokens = [[0] * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        device = self.model.device
        return torch.tensor(tokens, device=device), torch.tensor(mask, device=device)

    def _forward(
        self,
        tokens: torch.Tensor,
        mask: torch.Tensor,
        cache: Any,
        use_cache: bool,
        tails: Sequence[int] | None = None,
    ) -> tuple[torch.Tensor, Any]:
        """The next token's logits in float32, and the cache."""
        positions = (mask.cumsum(-1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        from_end = torch.arange(tokens.shape[1], 0, -1)
        steering = self._intervention
        steered = from_end <= torch.tensor(tails or [1] * len(tokens))[:, None]
        with steering.applied(self.model, steered) if steering else nullcontext():
            output = self.model(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=positions,
                logits_to_keep=1,
                use_cache=use_cache,
                **{self._cache_name: cache},
            )
        return output.logits[:, -1].float().to(tokens.device), output.get(self._cache_name)
