"""Runs dialogues in padded batches, which any architecture of transformers can take."""

import inspect
import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from time import monotonic
from typing import Any

import torch

from workbench.inference.backend import Completion, Decoding, Dialogue, Outcome, Score, Tokens, Turn
from workbench.inference.choosing import Draft, candidate_logprobs, choose
from workbench.inference.compute.batching import Batcher
from workbench.inference.steering import Intervention
from workbench.study import table
from workbench.study.storage.parquet import chunked

_BATCH_SIZES = {"cuda": 64, "mps": 16, "cpu": 16}


class PaddedBackend:
    """Decodes with its own loop, which no packaged `generation_config` can reach."""

    def __init__(
        self, model: Any, batch_size: int | None = None, intervention: Intervention | None = None
    ) -> None:
        self._model = model.eval()
        self._intervention = intervention
        self._batcher = Batcher(batch_size or _BATCH_SIZES[model.device.type])
        # transformers renamed this argument between the releases that we support.
        takes_cache = "cache" in inspect.signature(model.forward).parameters
        self._cache_name = "cache" if takes_cache else "past_key_values"
        rope = getattr(model.config, "rope_parameters", None) or {}
        # Past this length, long-rope rescales every row of the batch.
        is_long = rope.get("rope_type") == "longrope"
        self._rope_switch = rope["original_max_position_embeddings"] if is_long else math.inf

    def run(
        self, dialogues: Iterable[Dialogue[Outcome]], decoding: Decoding
    ) -> Iterator[list[Outcome]]:
        """Finished chains are scored every few seconds, so that a slow batch holds none back."""
        for turns in chunked(map(Turn, dialogues), self._batcher.size):
            yield self._score(turns)
            while writing := [turn for turn in turns if turn.request]:
                written, scored_at = [], monotonic()
                for completions in self._batcher.run(partial(self._write, decoding), writing):
                    for row, completion in completions.items():
                        writing[row].reply(completion)
                        written.append(writing[row])
                    if written and monotonic() - scored_at >= table.COMMIT_SECONDS:
                        yield self._score(written)
                        written, scored_at = [], monotonic()
                yield self._score(written)

    def _score(self, turns: list[Turn]) -> list[Any]:
        """Answer the turns up to their next chain, and return the results of those that end."""

        def work(batch: list[Score]) -> Iterator[dict[int, list[float]]]:
            sides = [len(each.prompt) > self._rope_switch for each in batch]
            for side in set(sides):
                own = {row: each for row, each in enumerate(batch) if sides[row] == side}
                tokens, mask = self._left_pad([each.prompt for each in own.values()])
                tails = [each.tail for each in own.values()]
                logits, _ = self._forward(tokens, mask, tails, None, use_cache=False)
                scores = candidate_logprobs(logits, [each.candidates for each in own.values()])
                yield dict(zip(own, scores, strict=True))

        while scoring := [turn for turn in turns if isinstance(turn.request, Score)]:
            for scores in Batcher(self._batcher.size).run(work, [t.request for t in scoring]):
                for row, logprobs in scores.items():
                    scoring[row].reply(logprobs)
        return [turn.result for turn in turns if turn.request is None]

    @torch.inference_mode()
    def _write(self, decoding: Decoding, turns: list[Turn]) -> Iterator[dict[int, Completion]]:
        """Yield after each step the rows that it finished, by index."""
        prompts, tails = [t.request.prompt for t in turns], [t.request.tail for t in turns]
        drafts = [Draft(turn.request.under(decoding), turn.request.seed) for turn in turns]
        longest = max(map(len, prompts)) + max(each.decoding.max_new_tokens for each in drafts)
        if len(turns) > 1 and longest > self._rope_switch:
            for row, turn in enumerate(turns):
                for ended in self._write(decoding, [turn]):
                    yield {row: ended[0]} if ended else {}
            return
        tokens, mask = self._left_pad(prompts)
        active, cache = list(range(len(turns))), None
        while True:
            logits, cache = self._forward(tokens, mask, tails, cache, use_cache=True)
            tails = [1]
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
                kept = [place for place, row in enumerate(active) if row not in finished]
                active, tokens, mask = [active[place] for place in kept], tokens[kept], mask[kept]
                # On the CPU, because a model spread over GPUs keeps its cache on several.
                cache.reorder_cache(torch.tensor(kept))
            yield finished
            mask = torch.nn.functional.pad(mask, (0, 1), value=1)
            if mask.shape[1] == self._rope_switch + 1:  # The cached keys are of the other scale.
                tokens, mask = self._left_pad([prompts[0] + drafts[0].tokens])
                cache = None

    def _left_pad(self, prompts: list[Tokens]) -> tuple[torch.Tensor, torch.Tensor]:
        width = max(map(len, prompts))
        tokens = [[0] * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        device = self._model.device
        return torch.tensor(tokens, device=device), torch.tensor(mask, device=device)

    @torch.inference_mode()
    def _forward(
        self,
        tokens: torch.Tensor,
        mask: torch.Tensor,
        tails: list[int],
        cache: Any,
        use_cache: bool,
    ) -> tuple[torch.Tensor, Any]:
        """The next token's logits in float32, and the cache."""
        positions = (mask.cumsum(-1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        steered = torch.arange(tokens.shape[1], 0, -1) <= torch.tensor(tails)[:, None]
        steering = self._intervention
        with steering.applied(self._model, steered) if steering else nullcontext():
            output = self._model(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=positions,
                logits_to_keep=1,
                use_cache=use_cache,
                **{self._cache_name: cache},
            )
        return output.logits[:, -1].float().to(tokens.device), output.get(self._cache_name)
