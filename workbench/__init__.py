"""Annotate and classify the reasoning chains of language models.

`Study`, `label_file`, `load_classifier` and `WorkbenchError` are the whole public API. Every
submodule is internal.
"""

from workbench.api.classifiers import label_file, load_classifier
from workbench.api.study import Study
from workbench.errors import WorkbenchError

__all__ = ["Study", "WorkbenchError", "label_file", "load_classifier"]
