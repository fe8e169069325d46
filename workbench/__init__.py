"""Annotate and classify the reasoning chains of language models.

`Study`, `label_file`, `load_classifier` and `WorkbenchError` are the whole public API. Every
submodule is internal.
"""

from workbench.errors import WorkbenchError
from workbench.pipeline import Study, label_file, load_classifier

__all__ = ["Study", "WorkbenchError", "label_file", "load_classifier"]
