"""The methods of `Study`, by subject. Each opens the study and calls one stage.

A stage is imported when it is called, so that light commands never pay for torch.
"""
