"""Takes a batch of items through both conditions."""

from collections.abc import Iterator, Sequence
from time import monotonic

from workbench.files.write import Record
from workbench.hashing import derive_seed
from workbench.inference.backend import Backend, Completion, Decoding
from workbench.inference.prompts import Prompter
from workbench.study import identity, table

BATCH_SIZES = {"cuda": 64, "mps": 16, "cpu": 16}
TOKEN_COLUMNS = {
    "standard": ["standard_token_ids"],
    "cot": ["prompt_token_ids", "chain_token_ids", "answer_cue_token_ids"],
}
"""In each condition, the prompt and then whatever else stands before the answer."""


def reason_and_answer(
    backend: Backend, prompter: Prompter, decoding: Decoding, seed: int, jobs: Sequence[Record]
) -> Iterator[dict[int, Record]]:
    """Yield finished chains by index every few seconds: a slow batch holds none back."""
    seeds = [derive_seed(seed, job["item_id"], job["sample"]) for job in jobs]
    waiting: dict[int, Record] = {}
    yielded_at = monotonic()
    for finished in backend.generate([job["prompt_token_ids"] for job in jobs], decoding, seeds):
        waiting |= {row: _chain(prompter, jobs[row], each) for row, each in finished.items()}
        if waiting and monotonic() - yielded_at >= table.COMMIT_SECONDS:
            yield _with_answers(backend, prompter, waiting)
            waiting, yielded_at = {}, monotonic()
    if waiting:
        yield _with_answers(backend, prompter, waiting)


def _chain(prompter: Prompter, job: Record, completion: Completion) -> Record:
    text = prompter.text(completion.tokens)
    return job | {
        "source_id": None,
        "chain": text,
        "stop_reason": completion.stop_reason,
        "standard_token_ids": prompter.standard(job),
        "chain_token_ids": completion.tokens,
        "answer_cue_token_ids": prompter.answer_cue(text),
    }


def _with_answers(
    backend: Backend, prompter: Prompter, chains: dict[int, Record]
) -> dict[int, Record]:
    for condition, columns in TOKEN_COLUMNS.items():
        prompts = [[token for column in columns for token in c[column]] for c in chains.values()]
        # Steering starts at the prompt's last token, as it did when the chain was written.
        tails = [1 + sum(len(c[column]) for column in columns[1:]) for c in chains.values()]
        scores = backend.score(prompts, prompter.digits, tails)
        for chain, logprobs in zip(chains.values(), scores, strict=True):
            chain[f"{condition}_logprobs"] = logprobs
            chain[f"{condition}_answer"] = logprobs.index(max(logprobs))
    return {row: chain | {"chain_id": identity.chain_id(chain)} for row, chain in chains.items()}
