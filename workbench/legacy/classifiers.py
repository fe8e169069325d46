"""Scores chains as classifiers of formats 1 to 3 did: by a head on the first token, whose
log-odds are averaged with the lexical model's. Only format 3 knows passages."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from workbench.classifiers import layout
from workbench.classifiers.arrays import load_arrays
from workbench.classifiers.encoder.fast.parts import has_fast_path
from workbench.classifiers.encoder.network import load_network
from workbench.classifiers.encoder.running import Run, SavedEncoder, batched
from workbench.classifiers.encoder.windows import Window, marked_passages
from workbench.classifiers.familiarity import RatedProfile
from workbench.classifiers.inputs import plain_text
from workbench.classifiers.labelling.scorer import Score, by_behaviour, occurrences
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.features import lexical_features
from workbench.classifiers.models import Linear
from workbench.classifiers.passages import LONGEST_LIMIT, Passages
from workbench.inference.compute.hardware import DTYPES, emptiest_device
from workbench.rows import Chain
from workbench.study.classifiers.cards import Part, reads_passages
from workbench.study.classifiers.labels import LONGER


class Prepared(NamedTuple):
    passages: Passages
    lexical: np.ndarray
    tokens: list[list[int]]
    """Of each passage, whole."""


class LegacyScorer:
    def __init__(self, part: Part, dtype: str, fold: int | None) -> None:
        self._part = part
        card = part.card
        own = layout.of_fold(part.folder, fold)
        count = len(card["behaviours"])
        self._by_passage, self._shifts = np.zeros(count, bool), np.zeros(count)
        self._weights = np.full(count, card["lexical_weight"])
        self._profile = None
        if reads_passages(card):
            self._profile = RatedProfile.load(layout.rated_profile(part.folder))
            blend = load_arrays(own / "blend-weights.safetensors")[0]
            self._by_passage, self._weights = blend["by_passage"], np.ones(count)
            if fold is None or card["corrects_with"] != "lexical":
                self._weights, self._shifts = blend["lexical_weights"], blend["shifts"]
        if self._weights.any():
            self._answers = AnswerModel.load(layout.answer_model(part.folder))
            self._linears = [
                Linear(load_arrays(own / f"{name}-model.safetensors")[0])
                for name in ("lexical", "passage" if self._profile else "lexical")
            ]
        self._encoder = SavedEncoder(part.folder / part.networks[0])
        needs_encoder = (self._weights[list(part.columns.values())] < 1).any()
        self._run = self._load(dtype, fold) if needs_encoder else None

    def prepare(self, chains: Sequence[Chain]) -> Prepared:
        card = self._part.card
        texts = [chain["chain"] for chain in chains]
        passages = Passages([[(0, len(text))] for text in texts])
        if self._profile:
            passages = Passages.of(texts, card["passage_characters"] or LONGEST_LIMIT)
        lexical = np.zeros((len(passages.chain_of), len(self._weights)))
        if self._weights.any():
            features = lexical_features(chains, passages, self._answers)
            whole = self._linears[0](features.of_chains)[passages.chain_of]
            lexical = np.where(self._by_passage, self._linears[1](features.of_passages), whole)
        parts = [texts[n][a:b] for n, spans in enumerate(passages.spans) for a, b in spans]
        parts = marked_passages(chains, passages) if card["teaching_passages"] else parts
        read = [f"Reasoning: {part}" for part in parts]
        for chain, row in zip(chains, np.cumsum(passages.counts) - 1, strict=True):
            read[row] = plain_text(chain | {"chain": parts[row]})
        tokens = self._encoder.tokenizer(read, truncation=False, verbose=False)["input_ids"]
        return Prepared(passages, lexical, tokens)

    def score(self, chains: Sequence[Chain], prepared: Prepared) -> list[Score]:
        passages, lexical, tokens = prepared
        network = np.zeros(lexical.shape)
        if self._run:
            windows = [list(self._windows(each)) for each in tokens]
            logits = self._run([each for own in windows for each in own]).double()
            by_passage = logits.split(list(map(len, windows)))
            highest = torch.stack([each.amax(0) for each in by_passage])
            means = torch.stack([each.mean(0) for each in by_passage])
            columns = self._output_columns()
            network[:, columns] = np.where(self._by_passage[columns], highest, means)
        scores = (1 - self._weights) * network + self._weights * lexical + self._shifts
        # In a matter of the whole chain, the ending counts half.
        shares = (0.5 / (passages.counts - 1).clip(min=1))[passages.chain_of]
        shares[np.cumsum(passages.counts) - 1] = np.where(passages.counts > 1, 0.5, 1.0)
        overall = np.add.reduceat(scores * shares[:, None], passages.first_rows)
        probabilities = expit(np.where(self._by_passage, passages.highest(scores), overall))
        limit = self._part.card["max_length"]
        cut = [bool(self._run) and not self._profile and len(each) > limit for each in tokens]
        return [
            Score(
                by_behaviour(self._part, probabilities[row]),
                occurrences(self._part, passages, row, scores, self._by_passage),
                self._profile.differences(chain) if self._profile else [LONGER] * cut[row],
                truncated=cut[row],
            )
            for row, chain in enumerate(chains)
        ]

    def _windows(self, tokens: list[int]) -> Iterator[Window]:
        limit = self._part.card["max_length"]
        first, *body, last = tokens
        if len(tokens) <= limit:
            yield Window(tokens)
        elif not self._profile:
            yield Window(tokens[: limit // 3] + tokens[limit // 3 - limit :])
        else:
            for end in range(len(body), 0, 2 - limit):
                yield Window([first, *body[max(0, end + 2 - limit) : end], last])

    def _output_columns(self) -> list[int]:
        owners = [each["network"] for each in self._part.card["behaviours"].values()]
        return [n for name in self._part.networks for n, own in enumerate(owners) if own == name]

    def _load(self, dtype: str, fold: int | None) -> Run:
        """It gives each window's log-odds, for each network's behaviours in turn."""
        folder, config, device = self._part.folder, self._encoder.config, emptiest_device()
        loader = AutoModelForSequenceClassification
        heads = []

        def networks() -> Iterator[PreTrainedModel]:
            for name in self._part.networks:
                changes = None if fold is None else layout.network_changes(folder, name, fold)
                yield (each := load_network(folder / name, changes, loader))
                pooler = getattr(each, "pooler", None) or getattr(each.base_model, "pooler", None)
                parts: list[Any] = [pooler, each.classifier]
                heads.append(torch.nn.Sequential(*filter(None, parts)))

        if has_fast_path(config):
            states = self._encoder.fast(networks(), dtype, [config.num_hidden_layers])
            heads = [head.to(device) for head in heads]
        else:
            placed = [each.to(device, DTYPES[dtype]) for each in networks()]

        def step(tokens: Tensor, mask: Tensor | None, spans: Tensor) -> Tensor:
            if has_fast_path(config):
                pairs = zip(heads, states(tokens, mask), strict=True)
                logits = [head(last.float()) for head, [last] in pairs]
            else:
                mask = torch.ones_like(tokens) if mask is None else mask.long()
                logits = [each(tokens, attention_mask=mask).logits.float() for each in placed]
            is_shared = config.problem_type == "multi_label_classification"
            return torch.cat([each if is_shared else each.diff(dim=1) for each in logits], dim=1)

        return batched(step, config, dtype)
