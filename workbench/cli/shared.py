"""The options that several commands have."""

from typing import Any

from workbench.cli.app import Arg

Options = dict[str, Any]

RAY: Options = {
    "ray": Arg("Spread the work with Ray: local, auto or a cluster's address.", "ADDRESS"),
    "workers": Arg("The number of Ray workers. Default: one for each GPU."),
}
STUDIO: Options = {
    "url": Arg("Label Studio's address. Default: LABEL_STUDIO_URL, else the study's own or last."),
    "token": Arg("Label Studio's access token. LABEL_STUDIO_API_KEY is safer."),
}
READING: Options = {
    "mapping": Arg("Rename a column or a dotted path, or `ignore` it.", "THEIRS=OURS", "--map"),
    "encoding": Arg("The encoding, if not UTF-8, UTF-16 or Windows-1252."),
    "sheets": Arg("Read this sheet.", "NAME", "--sheet"),
    "split": Arg("The split of a `datasets` dataset.", "[CONFIG/]SPLIT"),
}
VALUES = Arg("A word that means yes, no or missing.", "THEIRS=MEANING", "--values")
ANSWERS = Arg("How answers name an option: index, from-1, letter or text.")
DRY_RUN = Arg("Show what would be read, and store nothing.")
IMPORTING: Options = {
    "files": Arg("Tables in any common format, or `datasets` folders or names.", "FILE..."),
    **READING,
    "dry_run": DRY_RUN,
    "replace": Arg("Replace the rows of the file imported earlier from this path."),
    "add": Arg("Keep the rows of the file imported earlier from this path."),
}
