"""Says early how long fine-tuning will take, and what would be quicker."""

import sys
from collections.abc import Callable
from time import monotonic

from workbench.study.settings import TrainSettings

_STEPS_TO_SETTLE = 2
_STEPS_TIMED = 12
_WORTH_ADVICE_SECONDS = 600


class Forecast:
    """Wraps a progress bar's `advance`, and times the first steps of `total` examples."""

    def __init__(self, total: int, advance: Callable[[int], None], settings: TrainSettings) -> None:
        self._total = total
        self._advance = advance
        self._settings = settings
        self._steps = 0
        self._examples = 0
        self._started = monotonic()

    def __call__(self, examples: int) -> None:
        self._advance(examples)
        self._steps += 1
        self._examples += examples
        if self._steps == _STEPS_TO_SETTLE:
            self._examples = 0
            self._started = monotonic()
        elif self._steps == _STEPS_TO_SETTLE + _STEPS_TIMED:
            seconds = (monotonic() - self._started) * self._total / self._examples
            print(forecast(seconds, self._settings), file=sys.stderr)


def forecast(seconds: float, settings: TrainSettings) -> str:
    minutes = round(seconds / 60)
    if minutes >= 120:
        duration = f"about {minutes / 60:.1f} hours"
    else:
        duration = f"about {minutes} minutes" if minutes > 1 else "a minute or so"
    ways = {
        "--shared": not settings.shared,
        f"--folds 0, which makes 1 fit of {settings.folds + 1} and gives no scores": settings.folds,
        "train.epochs = 0 in study.toml, which leaves the encoder frozen": True,
    }
    advice = f" Quicker: {'; '.join(way for way, applies in ways.items() if applies)}."
    return f"Fine-tuning will take {duration}." + (
        advice if seconds > _WORTH_ADVICE_SECONDS else ""
    )
