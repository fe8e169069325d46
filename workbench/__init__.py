"""Annotate and classify the reasoning chains of language models.

`Study`, `label_file`, `load_classifier` and `WorkbenchError` are the whole public API. Every
submodule is internal.
"""

from workbench.api.classifiers import label_file, load_classifier
from workbench.errors import WorkbenchError
from workbench.pipeline import Study

__all__ = ["Study", "WorkbenchError", "label_file", "load_classifier"]
