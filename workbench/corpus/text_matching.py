"""Which texts hold a phrase or one of Python's patterns, at the speed of Arrow's engine, RE2."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

# RE2 accepts this syntax, and reads it otherwise.
_PYTHON_ONLY_PATTERN = re.compile(r"\\B|\{,|\[:")
# Its \w, \s and \b know ASCII alone, and its $ does not match before a last line break.
# Typographic quotes, dashes and arrows are common, and the same to both.
_PYTHON_ONLY_TEXT = r"[^\t\n\r -~\x{2010}-\x{2027}\x{2190}-\x{21ff}]|\n$"


def holds(texts: pa.Array, wanted: str | re.Pattern[str]) -> pa.Array:
    """In any case."""
    size = len(texts) // pa.cpu_count() + 1
    parts = (texts.slice(start, size) for start in range(0, len(texts) or 1, size))
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return pa.concat_arrays(list(threads.map(partial(_holds, wanted), parts)))


def _holds(wanted: str | re.Pattern[str], texts: pa.Array) -> pa.Array:
    if isinstance(wanted, str):
        return pc.match_substring(texts, wanted, ignore_case=True)
    found = pa.repeat(False, len(texts))
    for_python = pa.repeat(True, len(texts))
    if not _PYTHON_ONLY_PATTERN.search(wanted.pattern):
        with suppress(pa.ArrowInvalid):
            found = pc.match_substring_regex(texts, wanted.pattern, ignore_case=True)
            for_python = pc.match_substring_regex(texts, _PYTHON_ONLY_TEXT)
    rest = [bool(wanted.search(text)) for text in texts.filter(for_python).to_pylist()]
    return pc.replace_with_mask(found, for_python, pa.array(rest, pa.bool_()))
