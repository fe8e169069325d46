"""Importing chains, columns, ratings and evidence."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from workbench.api.base import InFolder, InMemory, PathLike, ReadOptions
from workbench.results import Imported
from workbench.results.annotation import EvidenceImported, RatingsImported
from workbench.results.corpus import ColumnsImported


class ImportMethods(InFolder):
    def import_chains(
        self,
        *files: PathLike | InMemory,
        answers: str | None = None,
        model: str | None = None,
        dataset: str | None = None,
        dry_run: bool = False,
        replace: bool = False,
        add: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> Imported:
        """Import tables of chains, or other tools' logs. If any of `files` fails, none is stored.

        A file may be a DataFrame or a `datasets.Dataset`, here and in the other imports. `answers`
        says how the files name an option: "index", "from-1", "letter" or "text". `model` and
        `dataset` fill in rows that name none. `dry_run` stores nothing, and adds a `preview`. If a
        file was imported from the same path before, `replace` withdraws the earlier rows and `add`
        keeps them.

        Returns `added` and `already_present`.

            study.import_chains("chains.csv", mapping={"reasoning": "chain"})["added"]
        """
        from workbench.generation.importing import import_chains
        from workbench.io.chains.records import ChainOptions
        from workbench.io.files.reading import ReadSettings
        from workbench.io.history.imports import Choice

        options = ChainOptions(
            ReadSettings(**reading), answers, model and model.strip(), dataset and dataset.strip()
        )
        paths = list(map(options.reading.path_of, files))
        return import_chains(self._open(), paths, options, dry_run, Choice(replace, add))

    def import_columns(
        self,
        *files: PathLike | InMemory,
        dry_run: bool = False,
        replace: bool = False,
        add: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> ColumnsImported:
        """Add columns to chains that are in the study. `files` have `chain_id` and any others.

        `dry_run`, `replace` and `add` are as in `import_chains`.
        Returns `columns`, `chains`, and the counts of values `added` and `replaced`.

            study.import_columns("difficulty.csv")["columns"]
        """
        from workbench.annotation.imports.columns import import_columns
        from workbench.io.files.reading import ReadSettings
        from workbench.io.history.imports import Choice

        settings = ReadSettings(**reading)
        paths = list(map(settings.path_of, files))
        return import_columns(self._open(), paths, settings, dry_run, Choice(replace, add))

    def import_ratings(
        self,
        *files: PathLike | InMemory,
        kind: str | None = None,
        only: Sequence[str] = (),
        server: str | None = None,
        users: PathLike | None = None,
        annotator: str | None = None,
        withdraw_blanks: bool = False,
        dry_run: bool = False,
        replace: bool = False,
        add: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> RatingsImported:
        """Import tables of ratings, or Label Studio exports. If any file fails, none is stored.

        `kind` applies where a file gives none, and is "human" by default. `only` names the
        behaviours to import. `users` is a table of Label Studio accounts, and `server` a name that
        keeps one server's account ids apart from another's. `annotator` fills in rows that name
        none. With `withdraw_blanks`, an empty cell withdraws an earlier answer. `dry_run`,
        `replace` and `add` are as in `import_chains`.

        Returns `added`, `replaced`, `unchanged`, `annotators`, `chains` and `labelled_by`.

            study.import_ratings("judge.csv", kind="model")["annotators"]
        """
        from workbench.annotation.imports.options import import_options
        from workbench.annotation.imports.ratings import import_ratings
        from workbench.io.files.reading import ReadSettings
        from workbench.io.history.imports import Choice

        study = self._open()
        accounts = None if users is None else Path(users)
        options = import_options(
            study.codebook,
            kind,
            ReadSettings(**reading),
            only,
            server,
            accounts,
            annotator,
            withdraw_blanks,
        )
        paths = list(map(options.reading.path_of, files))
        return import_ratings(study, paths, options, dry_run, Choice(replace, add))

    def import_evidence(
        self,
        *files: PathLike | InMemory,
        dry_run: bool = False,
        replace: bool = False,
        add: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> EvidenceImported:
        """Import `files` of spans: `chain_id`, `annotator`, `behaviour`, `start` and `end`.

        `dry_run`, `replace` and `add` are as in `import_chains`.
        Returns `added`, `already_present`, `replaced` and `chains`.

            study.import_evidence("spans.csv")["added"]
        """
        from workbench.annotation.imports.evidence import import_evidence
        from workbench.io.files.reading import ReadSettings
        from workbench.io.history.imports import Choice

        settings = ReadSettings(**reading)
        paths = list(map(settings.path_of, files))
        return import_evidence(self._open(), paths, settings, dry_run, Choice(replace, add))
