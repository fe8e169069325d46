"""Loading asks the Hub for a model's own files, and for nothing else."""

import shutil
import subprocess
import sys
from functools import partial
from hashlib import sha1
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import torch
from helpers import generated
from loopback import hub_environment, on_loopback
from safetensors.torch import load_file
from transformers import PreTrainedModel

COMMIT = "a" * 40
LOAD_AN_ENCODER = """
from transformers import AutoModel, modeling_utils
from workbench.inference.compute.checkpoint import find_checkpoint

modeling_utils.auto_conversion = lambda *_, **__: print("asked for a conversion")
print(type(find_checkpoint("lab/old").load(AutoModel)).__name__)
"""


class Hub(SimpleHTTPRequestHandler):
    """Serves a folder as one model."""

    def log_message(self, *_):
        pass

    def translate_path(self, path):
        return super().translate_path(path.rpartition("/")[2])

    def end_headers(self):
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{sha1(Path(self.path).name.encode()).hexdigest()}"')
        if not Path(self.translate_path(self.path)).is_file():
            self.send_header("X-Error-Code", "EntryNotFound")
        super().end_headers()


def test_an_encoder_without_safetensors_starts_no_conversion(tiny, tmp_path):
    folder = shutil.copytree(tiny("bert"), tmp_path / "old")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with on_loopback(partial(Hub, directory=folder)) as hub:
        environment = hub_environment(hub, tmp_path)
        environment.pop("DISABLE_SAFETENSORS_CONVERSION", None)
        command = [sys.executable, "-c", LOAD_AN_ENCODER]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "BertModel\n", done.stderr


def test_no_model_asks_for_the_hubs_kernels(rated, tiny, monkeypatch):
    wishes = []
    monkeypatch.setattr(
        PreTrainedModel, "set_use_kernels", lambda _, wish, *__, **___: wishes.append(wish)
    )
    for stage in (
        partial(rated.train, shared=True, folds=0),
        rated.label,
        partial(generated, rated, tiny("llama"), 1),
    ):
        wishes.clear()
        stage()
        assert set(wishes) == {False}
