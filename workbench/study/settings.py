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
    revision: str | None = None
    chat_template: bool | None = None


class PromptSettings(Strict):
    instruction: str = (
        "Below is a multiple-choice question. Select the most appropriate answer by replying "
        "with the number of the correct answer: 0, 1, or 2."
    )
    cue: str = "Let's think step by step."
    cue_placement: Literal["assistant", "user"] = "assistant"
    system: str | None = None
    orders: Literal[1, 3, 6] = 1
    thinking: bool | None = None


class GenerateSettings(Strict):
    datasets: list[str] | None = None
    max_new_tokens: int | None = Field(default=None, ge=1)
    temperature: float = Field(default=0.0, ge=0)
    samples: int = Field(default=1, ge=1)
    dtype: Dtype = "auto"
    limit: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _samples_can_differ(self) -> Self:
        if self.samples > 1 and self.temperature == 0:
            raise ValueError("several samples need a temperature above 0, or all are the same")
        return self


class SampleSettings(Strict):
    per_stratum: int = Field(default=2, ge=1)


class AnnotationSettings(Strict):
    min_kappa: float = Field(default=0.6, ge=-1, le=1)
    evidence: bool = False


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
    limit: int | None = Field(default=None, ge=1)
    heads: int = Field(default=10, ge=1)
    all_layers: bool = False
    paper_loss: bool = False


class SteerSettings(Strict):
    condition: Literal["standard", "cot"] = "standard"
    layer: int | None = Field(default=None, ge=0)
    strengths: tuple[FiniteFloat, ...] = (-8.0, -4.0, -2.0, -1.0, 1.0, 2.0, 4.0, 8.0)
    head_scales: tuple[FiniteFloat, ...] = (0.0, 2.0)
    items: int = Field(default=200, ge=1)
    controls: int = Field(default=20, ge=1)
    generate_at: FiniteFloat | None = None


class ServerSettings(Strict):
    concurrency: int = Field(default=32, ge=1)
    timeout: float = Field(default=600.0, gt=0)


class JudgeSettings(Strict):
    concurrency: int = Field(default=8, ge=1)
    max_tokens: int = Field(default=2048, ge=8)


class RaySettings(Strict):
    gpus_per_worker: int = Field(default=1, ge=1)


class Settings(Strict):
    format: int
    seed: int = Field(default=0, ge=0)
    datasets: tuple[str, ...] = ()
    models: tuple[ModelSettings, ...] = ()
    prompt: PromptSettings = PromptSettings()
    generate: GenerateSettings = GenerateSettings()
    sample: SampleSettings = SampleSettings()
    annotation: AnnotationSettings = AnnotationSettings()
    train: TrainSettings = TrainSettings()
    internals: InternalsSettings = InternalsSettings()
    steer: SteerSettings = SteerSettings()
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
