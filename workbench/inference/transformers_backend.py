"""Padded batches through a transformers model: its scores, chains and activations."""

import inspect
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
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
        rope = getattr(model.config, "rope_parameters", None) or {}
        # Past this length, long-rope rescales every row of the batch.
        is_long = rope.get("rope_type") == "longrope"
        self._rope_switch = rope["original_max_position_embeddings"] if is_long else math.inf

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
        if min(map(len, prompts)) <= self._rope_switch < max(map(len, prompts)):
            rows = zip(prompts, tails or [1] * len(prompts), strict=True)
            return [self.score([prompt], candidates, [tail])[0] for prompt, tail in rows]
        logits, _ = self._forward(*self._left_pad(prompts), None, use_cache=False, tails=tails)
        return candidate_logprobs(logits, [candidates] * len(prompts))

    @torch.inference_mode()
    def score_under(
        self, pushes: Sequence[Push], prompt: Tokens, candidates: Tokens
    ) -> list[list[float]]:
        """`score` under each push, in one pass: each has its own copy of the last token."""
        if len(prompt) > (getattr(self.model.config, "sliding_window", None) or math.inf):
            return [self.steered(each).score([prompt], candidates)[0] for each in pushes]
        shared = len(prompt) - 1
        places = torch.arange(shared + len(pushes))
        is_seen = (places <= places[:, None]) & ((places < shared) | (places == places[:, None]))
        vectors = defaultdict[int, torch.Tensor](
            lambda: torch.zeros(len(places), self.model.config.hidden_size)
        )
        for place, push in enumerate(pushes, shared):
            vectors[push.layer][place] = push.vector
        device = self.model.device
        with ExitStack() as hooks:
            for layer, own in vectors.items():
                hooks.enter_context(Push(layer, own).applied(self.model, places[None] >= shared))
            logits = self.model(
                input_ids=torch.tensor([prompt[:-1] + prompt[-1:] * len(pushes)], device=device),
                attention_mask=torch.where(is_seen, 0, -torch.inf)[None, None].to(
                    device, self.model.dtype
                ),
                position_ids=places.clamp(max=shared)[None].to(device),
                logits_to_keep=len(pushes),
                use_cache=False,
            ).logits
        return candidate_logprobs(logits[0].float(), [candidates] * len(pushes))

    @torch.inference_mode()
    def generate(
        self,
        prompts: Sequence[Tokens],
        decoding: Decoding,
        seeds: Sequence[int],
        tails: Sequence[int] | None = None,
    ) -> Iterator[dict[int, Completion]]:
        """Yield after each step the rows that it finished, by index."""
        if (
            len(prompts) > 1
            and max(map(len, prompts)) + decoding.max_new_tokens > self._rope_switch
        ):
            for row, (prompt, seed) in enumerate(zip(prompts, seeds, strict=True)):
                for ended in self.generate([prompt], decoding, [seed], tails and [tails[row]]):
                    yield {row: ended[0]} if ended else {}
            return
        tokens, mask = self._left_pad(prompts)
        drafts = [Draft(decoding, seed) for seed in seeds]
        active = list(range(len(prompts)))
        cache = None
        while True:
            logits, cache = self._forward(tokens, mask, cache, use_cache=True, tails=tails)
            tails = None
            tokens = choose(logits, [drafts[row] for row in active])[:, None]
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
            if mask.shape[1] == self._rope_switch + 1:  # The cached keys are of the other scale.
                tokens, mask = self._left_pad([prompts[0] + drafts[0].tokens])
                cache = None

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
