"""Annotate and classify the reasoning chains of language models.

`Study` and `WorkbenchError` are the whole public API. Every submodule is internal.
"""

from workbench.errors import WorkbenchError
from workbench.pipeline import Study

__all__ = ["Study", "WorkbenchError"]
