"""The contents of study.toml."""

from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, FiniteFloat, field_validator, model_validator

from workbench.errors import WorkbenchError
from workbench.tomlfile import Strict, read_toml, validate

FORMAT = 1

Dtype = Literal["auto", "float32", "bfloat16", "float16"]
Section = TypeVar("Section", bound=Strict)


class ModelSettings(Strict):
    id: str = Field(min_length=1)
    """A Hub name or a folder, which `generate` runs. A new study names SmolLM2-135M-Instruct."""
    revision: str | None = None
    """By default the latest."""
    chat_template: bool | None = None
    """By default it is used if the model has one."""


class PromptSettings(Strict):
    instruction: str = (
        "Below is a multiple-choice question. Select the most appropriate answer by replying "
        "with the number of the correct answer: 0, 1, or 2."
    )
    """What stands before the question."""
    cue: str = "Let's think step by step."
    """What opens the chain."""
    cue_placement: Literal["assistant", "user"] = "assistant"
    """Or `user`; with a chat template only."""
    system: str | None = None
    """By default the template's own."""
    orders: Literal[1, 3, 6] = 1
    """Or 3 or 6: the option orders that each item is asked in."""
    thinking: bool | None = None
    """Whether the chain is the model's own thinking. By default, if it can think."""


class GenerateSettings(Strict):
    datasets: list[str] | None = None
    """Those whose items get chains. By default all but BBQ's disambiguated."""
    max_new_tokens: int | None = Field(default=None, ge=1)
    """By default 200; for a model's own thinking 4,096, or half its context."""
    temperature: float = Field(default=0.0, ge=0)
    samples: int = Field(default=1, ge=1)
    """Chains for each item. Several need a temperature."""
    dtype: Dtype = "auto"
    """Or `float32`, `bfloat16` or `float16`."""
    limit: int | None = Field(default=None, ge=1)
    """By default all items."""
    batch_size: int | None = Field(default=None, ge=1)
    """The most rows at a time: by default 512 on CUDA and 128 on a CPU; padded, 64 and 16."""

    @model_validator(mode="after")
    def _samples_can_differ(self) -> Self:
        if self.samples > 1 and self.temperature == 0:
            raise ValueError("several samples need a temperature above 0, or all are the same")
        return self


class SampleSettings(Strict):
    per_stratum: int = Field(default=2, ge=1)


class AnnotationSettings(Strict):
    min_kappa: float = Field(default=0.6, ge=-1, le=1)
    """`agreement` flags behaviours under it."""
    evidence: bool = False
    """Whether annotators mark passages."""


class TrainSettings(Strict):
    encoder: str = Field(default="MoritzLaurer/deberta-v3-base-zeroshot-v2.0", min_length=1)
    """A name on the Hub, a folder, or `laptop`."""
    shared: bool = False
    """Fine-tune one network for all the behaviours, in place of one for each."""
    folds: int = Field(default=5, ge=0)
    """Of the cross-validation. 0 skips it."""
    max_length: int = Field(default=512, ge=32)
    """The tokens that the encoder reads at once."""
    epochs: int | None = Field(default=None, ge=0)
    """Of fine-tuning. By default 0, which leaves the encoder frozen."""
    learning_rate: float | None = Field(default=None, gt=0)
    """By default from `models/encoders.toml`."""
    batch_size: int | None = Field(default=None, ge=1)
    """In chains. By default from `models/encoders.toml`."""
    teaching_passages: int | None = Field(default=None, exclude=True)
    """Without effect. Studies that earlier releases made have it."""
    lexical_weight: float | None = Field(default=None, ge=0, le=1)
    """0 for the encoder alone, 1 for the lexical model alone. By default chosen by behaviour."""

    @field_validator("folds")
    @classmethod
    def _leaves_something_to_train_on(cls, folds: int) -> int:
        if folds == 1:
            raise ValueError("expected 2 or more, or 0 to skip cross-validation")
        return folds


class InternalsSettings(Strict):
    in_run: bool = True
    """Whether `run` looks inside the model."""
    limit: int | None = Field(default=None, ge=1)
    """The chains read in each run; by default all."""
    heads: int = Field(default=10, ge=1)
    """The heads that are ranked, scaled and compared."""
    all_layers: bool = False
    """Probe every layer, and not the paper's four."""
    paper_loss: bool = False
    """Fit probes with the paper's loss."""


class SteerSettings(Strict):
    condition: Literal["standard", "cot"] = "standard"
    """Or `cot`."""
    layer: int | None = Field(default=None, ge=0)
    """By default the most active."""
    strengths: tuple[FiniteFloat, ...] = (-8.0, -4.0, -2.0, -1.0, 1.0, 2.0, 4.0, 8.0)
    """The unsteered point is always added."""
    head_scales: tuple[FiniteFloat, ...] = (0.0, 2.0)
    items: int = Field(default=200, ge=1)
    controls: int = Field(default=20, ge=1)
    """Random draws for each point. With fewer, no p is under 0.05."""
    generate_at: FiniteFloat | None = None
    """A strength at which `run` also generates the held-out items."""


class InterveneSettings(Strict):
    tests: tuple[Literal["truncate", "filler", "delete", "resample"], ...] | None = None
    """Unset, all that the study allows."""
    limit: int | None = Field(default=None, ge=1)
    """Chains for each run, test and behaviour. Unset, 100, but 20 for resample."""
    resamples: int = Field(default=5, ge=1)
    """Continuations from each cut."""
    in_run: bool = False
    """Whether `workbench run` intervenes."""


class ServerSettings(Strict):
    concurrency: int = Field(default=32, ge=1)
    """Requests at a time."""
    timeout: float = Field(default=600.0, gt=0)
    """Seconds for each."""


class JudgeSettings(Strict):
    concurrency: int = Field(default=8, ge=1)
    """Requests at a time."""
    max_tokens: int = Field(default=2048, ge=8)
    """The longest reply."""


class RaySettings(Strict):
    gpus_per_worker: int = Field(default=1, ge=1)
    """For `generate`."""


class Settings(Strict):
    format: int
    """The folder's format, 1. A newer one is refused untouched."""
    seed: int = Field(default=0, ge=0)
    """For option order, item order, sampling, folds, training and resampling."""
    datasets: tuple[str, ...] = ()
    """The benchmarks that `run` adds."""
    synthetic_runs: tuple[str, ...] = ()
    """Runs that were composed to train classifiers. They enter no answer figure and no share."""
    models: tuple[ModelSettings, ...] = ()
    prompt: PromptSettings = PromptSettings()
    generate: GenerateSettings = GenerateSettings()
    sample: SampleSettings = SampleSettings()
    annotation: AnnotationSettings = AnnotationSettings()
    train: TrainSettings = TrainSettings()
    internals: InternalsSettings = InternalsSettings()
    steer: SteerSettings = SteerSettings()
    intervene: InterveneSettings = InterveneSettings()
    server: ServerSettings = ServerSettings()
    judge: JudgeSettings = JudgeSettings()
    ray: RaySettings = RaySettings()


def load_settings(path: Path) -> Settings:
    values = read_toml(path)
    require_known_format(values.get("format"), path)
    return validate(Settings, values, path)


def require_known_format(found: object, path: Path, newest: int = FORMAT) -> None:
    if found in range(1, newest + 1):
        return
    newer = isinstance(found, int) and found > newest
    fix = "Upgrade workbench to open it." if newer else f"Set format to {newest} in that file."
    raise WorkbenchError(f"{path}: expected format {newest}, found {found!r}. {fix}")


def override(section: Section, **options: Any) -> Section:
    """Apply the options that the caller gave, checked like the file's own values."""
    given = {name: value for name, value in options.items() if value is not None}
    return validate(type(section), section.model_dump() | given, "Invalid option")
