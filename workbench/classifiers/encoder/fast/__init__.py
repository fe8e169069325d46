"""Runs saved encoders faster than transformers does, with the same result in float32.

`benchmarks/export.py` sets this against the libraries' ways. It is kept for bfloat16, where it is
over 15% faster, and for int8, where it is no faster than torch.onnx's export but errs far less:
that export's error on DeBERTa is larger than the spread of its outputs. Float32, the reference for
both, runs through the same layers. Separate classifiers share their frozen layers only here.
"""
