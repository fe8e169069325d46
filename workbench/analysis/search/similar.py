"""Ranks chains by the words that they share with one."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from scipy.sparse import vstack
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from workbench.rows import Chain


def similarities(like: Chain, batches: Iterable[pa.RecordBatch]) -> dict[str, float]:
    """By each other chain that shares a word, the nearest first."""
    words = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32)
    ids: list[str] = []
    counts = [words.transform([like["chain"]])]
    for batch in filter(len, batches):
        ids += batch["chain_id"].to_pylist()
        counts.append(words.transform(batch["chain"].to_pylist()))
    vectors = vstack(counts)
    counts.clear()
    vectors = TfidfTransformer(sublinear_tf=True).fit(vectors).transform(vectors, copy=False)
    cosines = (vectors @ vectors[0].toarray().ravel())[1:].clip(max=1)
    return {
        ids[row]: float(cosines[row])
        for row in np.argsort(-cosines, kind="stable")
        if cosines[row] > 0 and ids[row] != like["chain_id"]
    }
