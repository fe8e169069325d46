"""A model's files are data: nothing in them is ever run."""

import json
import os
import shutil

import pytest
import torch
from helpers import generated, planted
from safetensors.torch import load_file

from workbench import WorkbenchError


class Payload:
    def __init__(self, marker):
        self.marker = str(marker)

    def __reduce__(self):
        return os.mkdir, (self.marker,)


def pickled(folder, **extra):
    torch.save(load_file(folder / "model.safetensors") | extra, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return folder


def test_objects_in_a_checkpoint_are_refused_and_plain_tensors_read(study, tiny, tmp_path):
    payload = Payload(marker := tmp_path / "ran")
    with pytest.raises(WorkbenchError, match="pickled objects"):
        generated(study, pickled(shutil.copytree(tiny("llama"), tmp_path / "a"), x=payload), 1)
    planted(study, pickled(shutil.copytree(tiny("bert"), tmp_path / "b"), x=payload))
    with pytest.raises(WorkbenchError, match="pickled objects"):
        study.train()
    assert not marker.exists()
    assert (
        generated(study, pickled(shutil.copytree(tiny("llama"), tmp_path / "c")), 1)["runs"][0][
            "added"
        ]
        == 1
    )


def test_a_saved_classifier_is_read_from_safetensors_alone(rated):
    rated.train(shared=True, folds=0)
    pickled(rated.path / "classifiers" / "v1" / "pretrained-encoder")
    with pytest.raises(WorkbenchError, match="is damaged"):
        rated.label()


def test_a_models_own_code_is_never_run(study, tiny, tmp_path):
    folder, marker = shutil.copytree(tiny("llama"), tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(f"import os\nos.mkdir({str(marker)!r})\n")
    own = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.C", "AutoModelForCausalLM": "own.M"},
    }
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | own)
    )
    with pytest.raises(WorkbenchError, match="Could not load"):
        generated(study, folder, 1)
    assert not marker.exists()
