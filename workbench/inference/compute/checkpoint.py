"""Pins a Hub name or a folder to exact weights, and loads them with helpful errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from huggingface_hub import hf_hub_download
from transformers.utils import logging as transformers_logging

from workbench.errors import WorkbenchError, first_line
from workbench.hashing import digest, file_digest

_MODEL_FILES = {".json", ".safetensors", ".bin", ".model", ".txt", ".jinja"}


@dataclass(frozen=True)
class Checkpoint:
    location: str
    name: str
    revision: str
    """The Hub's commit, or a hash of a folder's files."""
    is_local: bool

    def load(self, loader: Any, **options: Any) -> Any:
        """Call `loader.from_pretrained`, never running code that came with the model.

        Weights that have no safetensors file go through torch's weights-only reader.
        """
        # Or transformers asks the Hub to convert such weights, at every load.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        revision = {} if self.is_local else {"revision": self.revision}
        with loading(self.location):
            return loader.from_pretrained(
                self.location, trust_remote_code=False, **revision, **options
            )


def find_checkpoint(location: str, revision: str | None = None) -> Checkpoint:
    folder = Path(location).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise WorkbenchError(
                f"{folder} has no config.json. Name a folder that `save_pretrained` wrote."
            )
        files = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES)
        content = digest([(path.name, file_digest(path)) for path in files], length=40)
        return Checkpoint(str(folder), folder.resolve().name, content, is_local=True)
    with loading(location):
        config = Path(hf_hub_download(location, "config.json", revision=revision))
    # The Hub's cache keeps a file in a folder named for its commit.
    return Checkpoint(location, location, config.parent.name, is_local=False)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide load reports and per-tensor bars; callers check what the reports would say."""
    verbosity = transformers_logging.get_verbosity()
    hook = transformers_logging.set_tqdm_hook(
        lambda factory, args, options: factory(*args, **options | {"disable": True})
    )
    transformers_logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        transformers_logging.set_tqdm_hook(hook)


@contextmanager
def loading(location: str) -> Iterator[None]:
    try:
        with quiet_transformers():
            yield
    except UnpicklingError:
        raise WorkbenchError(
            f"The weights of {location} are damaged, or hold pickled objects that could run code. "
            "They were not loaded. Use a copy in safetensors."
        ) from None
    except Exception as error:  # The Hub, HTTP, safetensors and tokenizers share no base class.
        raise WorkbenchError(
            f"Could not load the model {location}: {first_line(error)}. {_remedy(error)}"
        ) from error


def _remedy(error: Exception) -> str:
    said = str(error).lower()
    if isinstance(error, MemoryError) or "out of memory" in said or "allocate memory" in said:
        return "It does not fit in memory. Free some, or use a 16-bit --dtype or a smaller model."
    if "not recognize this architecture" in said or "trust_remote_code" in said:
        return (
            "This transformers does not know its architecture, and a model's own code is never "
            "run. Try `pip install --upgrade transformers`, or another model."
        )
    return (
        "Check its name and your connection; for a gated model run `hf auth login`. Offline, "
        "download it elsewhere with `hf download NAME --local-dir DIR` and give DIR in place of "
        "the name."
    )
