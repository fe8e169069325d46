"""The one loader of language models."""

from contextlib import suppress
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from workbench.errors import WorkbenchError, listing
from workbench.inference.anatomy import is_hookable
from workbench.inference.backend import Backend
from workbench.inference.compute.checkpoint import find_checkpoint, loading
from workbench.inference.compute.hardware import DTYPES, free_gpu_memory, gpu_placement, pick_device
from workbench.inference.compute.packed_linear import pack_linears
from workbench.inference.padded_backend import PaddedBackend
from workbench.inference.prompts import Prompter
from workbench.inference.slots.backend import SlotBackend, fits_slots
from workbench.inference.steering import Intervention
from workbench.study.settings import ModelSettings, PromptSettings


class LanguageModel:
    """Everything but the weights, which a finished run never needs to load."""

    def __init__(self, settings: ModelSettings, prompt: PromptSettings, dtype: str) -> None:
        """`dtype` is what `pick_dtype` gave, on the machine that will hold the weights."""
        self.dtype = dtype
        self.checkpoint = find_checkpoint(settings.id, settings.revision)
        self.config = self.checkpoint.load(AutoConfig)
        self.prompter = Prompter(
            self.checkpoint.load(AutoTokenizer), prompt, settings.chat_template
        )

    @property
    def device(self) -> torch.device:
        return pick_device()

    @property
    def context_length(self) -> float:
        text = self.config.get_text_config()  # A model that also sees images nests its own.
        return getattr(text, "max_position_embeddings", None) or float("inf")

    def stop_tokens(self) -> frozenset[int]:
        configs: list[Any] = [self.config]
        with suppress(WorkbenchError):  # Many models ship without one.
            configs.append(self.checkpoint.load(GenerationConfig))
        tokens = self.prompter.end_of_turn_tokens()
        for config in configs:
            declared = getattr(config, "eos_token_id", None)
            if declared is not None:
                tokens.update(declared if isinstance(declared, list) else [declared])
        return frozenset(tokens)

    def backend(
        self, batch_size: int | None = None, intervention: Intervention | None = None
    ) -> Backend:
        return backend_for(self.load_weights(), batch_size, intervention)

    def load_weights(self) -> Any:
        # Fused attention leaves out Gemma 2's soft cap, and says nothing.
        is_capped = getattr(self.config.get_text_config(), "attn_logit_softcapping", None)
        model, report = self.checkpoint.load(
            AutoModelForCausalLM,
            dtype=DTYPES[self.dtype],
            device_map=self._placement(),
            output_loading_info=True,
            use_kernels=False,  # It would fetch them from the Hub, which an offline node cannot.
            **{"attn_implementation": "eager"} if is_capped else {},
        )
        if report["missing_keys"]:
            raise WorkbenchError(
                f"{self.checkpoint.location} is not a complete causal language model (missing "
                f"weights: {listing(sorted(report['missing_keys']), 3)}). "
                "Choose a text-generation model."
            )
        if is_hookable(model.config):  # Others may reach for a layer's weight directly.
            pack_linears(model)
        return model

    def _placement(self) -> str:
        if self.device.type != "cuda":
            return self.device.type
        with loading(self.checkpoint.location), torch.device("meta"):
            skeleton = AutoModelForCausalLM.from_config(self.config, trust_remote_code=False)
        weight_bytes = skeleton.num_parameters() * DTYPES[self.dtype].itemsize
        return gpu_placement(weight_bytes, free_gpu_memory())


def backend_for(model: Any, batch_size: int | None, intervention: Intervention | None) -> Backend:
    return (SlotBackend if fits_slots(model) else PaddedBackend)(model, batch_size, intervention)
