"""A model as a further rater."""

from pathlib import Path

from workbench.api.base import InFolder, PathLike
from workbench.errors import WorkbenchError
from workbench.results.judge import Judged


class JudgeMethods(InFolder):
    def judge(
        self,
        *,
        model: str | None = None,
        server: str | None = None,
        rated: bool = False,
        drawn: bool = False,
        random: int | None = None,
        everything: bool = False,
        requests: PathLike | None = None,
        replies: PathLike | None = None,
        retry: bool = False,
        dry_run: bool = False,
    ) -> Judged:
        """Have `model` rate chains from the codebook, at an OpenAI-compatible `server` or here.

        It takes those that people `rated`, unless you ask for the `drawn` ones, so many at
        `random`, or `everything`. `requests` writes a batch file instead, and `replies` reads
        its output. `retry` asks again for refusals, unreadable replies and requests that are
        `pending` in a batch file. `dry_run` only counts.
        Returns `annotator`, `chains`, `requests`, `added`, `refused`, `unreadable`, `failed`,
        `quoted`, `unquoted`, `already_present`, `pending`, `tokens`, `prompt` and `output`.

            study.judge(model="my-model", server="http://localhost:8000")["annotator"]
        """
        from workbench.annotation.judge.judge import Selection, judge, take_replies

        if replies is not None:
            if server or rated or drawn or random or everything or requests or retry or dry_run:
                raise WorkbenchError(
                    "--replies reads a batch as it was asked for. Drop the other options."
                )
            return take_replies(self._open(), Path(replies))
        selection = Selection(rated, drawn, random, everything)
        batch_file = None if requests is None else Path(requests)
        return judge(
            self._open(), model and str(model), server, selection, batch_file, retry, dry_run
        )
