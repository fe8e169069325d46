"""The commands that get chains rated."""

from workbench.api.study import Study
from workbench.cli.app import Arg, command, group
from workbench.cli.shared import IMPORTING, STUDIO, VALUES

_EMAILS = Arg(metavar="EMAIL...")
_KIND = "`model` if models work these accounts."
_RATERS = Arg("From now on, K rate each chain; 0 is everyone.", "K")

command(
    "sample",
    Study.sample,
    "Draw a new round of chains for rating.",
    per_stratum="Chains for each model, dataset and transition.",
    random="Chains drawn at random.",
    uncertain="Chains that the classifiers are least sure of.",
    model="Draw from this model or run alone.",
    unfamiliar="Draw from the chains that are unlike the rated ones.",
    by=Arg("So many from each value; 60 at random by default.", "COLUMN"),
    search=Arg("The chains that hold them: 100, or --random N.", "WORDS"),
    regex="--search is a regular expression.",
    repeat=Arg("Rate a round's chains again.", "ROUND"),
    declare=Arg("Draw nothing: these chains were drawn at random elsewhere.", "FILE"),
    then=lambda drawn: "prevalence" if drawn["declared"] else "push",
)

group("studio", "Start or stop the study's own Label Studio.")
command(
    "studio start",
    Study.start_studio,
    "Start the server, installing it on first use.",
    host="0.0.0.0 serves the network. Default: loopback.",
    port="Default: the last one, at first 8080.",
    then="push",
)
command("studio stop", Study.stop_studio, "Stop the server. Its data stays.")

group("annotators", "Add people to the team, or take them off.")
command(
    "annotators add",
    Study.add_annotators,
    "Give each person a login and a link to their own work.",
    emails=_EMAILS,
    raters=_RATERS,
    kind=_KIND,
    **STUDIO,
    view="push",
    then="pull",
)
command(
    "annotators remove",
    Study.remove_annotators,
    "Keep their ratings, and pass the rest of their work on.",
    emails=_EMAILS,
    **STUDIO,
    view="push",
)
command(
    "push",
    Study.push,
    "Send the drawn chains to Label Studio.",
    annotators=Arg("Add an existing account to the team.", "EMAIL", "--annotator"),
    raters=_RATERS,
    kind=_KIND,
    **STUDIO,
    then="pull",
)
command(
    "pull", Study.pull, "Fetch answers and rulings from Label Studio.", **STUDIO, then="agreement"
)
command(
    "import ratings",
    Study.import_ratings,
    "Bring in a table of ratings, or a Label Studio export.",
    kind="human or model. Default: the file's, else human.",
    annotator=Arg("For rows that name none.", "NAME"),
    only=Arg("Import just these.", "BEHAVIOUR"),
    users=Arg("The id and email of a server's accounts.", "FILE"),
    server=Arg("Whose account numbers these are.", "NAME"),
    withdraw_blanks="An empty cell withdraws an earlier answer.",
    values=VALUES,
    **IMPORTING,
    then="agreement",
)
command(
    "import columns",
    Study.import_columns,
    "Add columns to the study's chains: chain_id and any others.",
    **IMPORTING,
    then="prevalence",
)
command(
    "import evidence",
    Study.import_evidence,
    "Bring in marked spans: chain_id, annotator, behaviour, start and end.",
    **IMPORTING,
    then="train",
)
command(
    "agreement",
    Study.agreement,
    "Show how well the annotators agree, and where they do not.",
    kind="human or model. Default: human, if any overlap.",
    min_kappa="Flag behaviours under this κ. Default: 0.6.",
    then=lambda found: (
        "adjudicate" if found["open_ties"] else "train" if found["chains"] else "status"
    ),
)
command(
    "adjudicate",
    Study.adjudicate,
    "Send ties to an adjudicator, with the votes and notes.",
    everything=Arg("Every disagreement, not only ties.", flag="--all"),
    contradicted="The labels that the classifier disputes.",
    by=Arg("Who rules. Default: you.", "EMAIL"),
    kind=_KIND,
    **STUDIO,
    then=lambda result: "pull" if result["chains"] else "train",
)
command(
    "judge",
    Study.judge,
    "Have a model rate chains from the codebook.",
    model="Its name at the server, or a Hub name or folder.",
    server=Arg("An OpenAI-compatible chat endpoint.", "URL"),
    rated="The chains that people rated. The default.",
    drawn="The chains of every round.",
    random="The first N in a seeded order.",
    everything=Arg("Every chain.", flag="--all"),
    requests=Arg("Write an OpenAI batch file instead.", "FILE"),
    replies=Arg("Read a batch's output.", "FILE"),
    retry="Ask again for refusals, unreadable replies and pending batches.",
    dry_run="Show the prompt and the tokens, and ask nothing.",
    then=lambda result: "judge --replies FILE" if result["output"] else "agreement",
)
