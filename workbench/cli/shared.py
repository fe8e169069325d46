"""The options that several commands have."""

from typing import Any

from workbench.cli.app import Arg

Options = dict[str, Any]

RAY: Options = {
    "ray": Arg("Spread the work with Ray: local, auto or a cluster's address.", "ADDRESS"),
    "workers": Arg("How many of Ray's. Default: one for each GPU."),
}
STUDIO: Options = {
    "url": Arg("Label Studio's address. Default: LABEL_STUDIO_URL, else the study's own or last."),
    "token": Arg("Its access token. Safer in LABEL_STUDIO_API_KEY."),
}
READING: Options = {
    "mapping": Arg("Rename a column or a dotted path, or `ignore` it.", "THEIRS=OURS", "--map"),
    "encoding": Arg("Of text that is not UTF-8, UTF-16 or Windows-1252."),
    "sheets": Arg("Read this sheet.", "NAME", "--sheet"),
    "split": Arg("Of a `datasets` dataset.", "[CONFIG/]SPLIT"),
}
VALUES = Arg("A word that means yes, no or missing.", "THEIRS=MEANING", "--values")
ANSWERS = Arg("How answers name an option: index, from-1, letter or text.")
DRY_RUN = Arg("Show what would be read, and store nothing.")
IMPORTING: Options = {
    "files": Arg("Tables in any common format, or `datasets` folders or names.", "FILE..."),
    **READING,
    "dry_run": DRY_RUN,
    "replace": Arg("The file corrects the earlier one at its path, whose rows go."),
    "add": Arg("The file is a new batch, beside the earlier one at its path."),
}
