"""The commands that bring in outside work."""

from workbench.api.study import Study
from workbench.cli.app import Arg, command, group
from workbench.cli.shared import ANSWERS, IMPORTING, VALUES

group("import", "Import chains, ratings, evidence or columns.")
command(
    "import chains",
    Study.import_chains,
    "Import a table with a column `chain`, or logs of Inspect, lm-eval or chats.",
    model="The model of rows that name none.",
    dataset="The dataset of rows that name none.",
    answers=ANSWERS,
    values=VALUES,
    **IMPORTING,
    then="benchmark",
)
command(
    "import ratings",
    Study.import_ratings,
    "Import a table of ratings, or a Label Studio export.",
    kind="human or model. Default: the file's, else human.",
    annotator=Arg("The annotator of rows that name none.", "NAME"),
    only=Arg("Import only this behaviour.", "BEHAVIOUR"),
    users=Arg("A table of Label Studio account ids and emails.", "FILE"),
    server=Arg("A name for the server that the account ids belong to.", "NAME"),
    withdraw_blanks="An empty cell withdraws an earlier answer.",
    values=VALUES,
    **IMPORTING,
    then="agreement",
)
command(
    "import evidence",
    Study.import_evidence,
    "Import marked spans: chain_id, annotator, behaviour, start and end.",
    **IMPORTING,
    then="train",
)
command(
    "import columns",
    Study.import_columns,
    "Add columns to the study's chains: chain_id and any others.",
    **IMPORTING,
    then="prevalence",
)
