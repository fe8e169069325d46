"""The commands that get chains rated."""

from workbench.api.study import Study
from workbench.cli.app import Arg, command, group
from workbench.cli.shared import STUDIO

_EMAILS = Arg(metavar="EMAIL...")
_KIND = "human (default), or model for accounts that models use."
_RATERS = Arg("Annotators for each chain from now on; 0 is everyone.", "K")

command(
    "sample",
    Study.sample,
    "Draw a new round of chains for rating.",
    per_stratum="Chains for each model, dataset and transition.",
    random="Chains drawn at random.",
    uncertain="Chains that the classifiers are least sure of.",
    model="Draw from this model or run alone.",
    unfamiliar="Draw only out-of-distribution chains.",
    by=Arg("Draw that many for each value. Default: 60 at random.", "COLUMN"),
    search=Arg("Draw 100, or --random N, of the chains that contain these.", "WORDS"),
    regex="--search is a regular expression.",
    candidate=Arg("Draw 50 at random, or --random K, and as many that match it.", "N"),
    repeat=Arg("Rate a round's chains again.", "ROUND"),
    declare=Arg("Record chains that you drew at random elsewhere.", "FILE"),
    then=lambda drawn: "prevalence" if drawn["declared"] else "push",
)

group("studio", "Start or stop the study's own Label Studio.")
command(
    "studio start",
    Study.start_studio,
    "Start the server, installing it on first use.",
    host="0.0.0.0 serves the network. Default: loopback.",
    port="Default: the last one used, or 8080.",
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
    then="pull",
)
command(
    "annotators remove",
    Study.remove_annotators,
    "Take people off the team, keep their ratings and reassign their work.",
    emails=_EMAILS,
    **STUDIO,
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
    everything=Arg("Send every disagreement, not only ties.", flag="--all"),
    contradicted="Send the labels that the classifier disputes.",
    by=Arg("The adjudicator. Default: you.", "EMAIL"),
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
    random="N chains at random.",
    everything=Arg("Every chain.", flag="--all"),
    requests=Arg("Write an OpenAI batch file instead.", "FILE"),
    replies=Arg("Read a batch's output.", "FILE"),
    retry="Ask again for refusals, unreadable replies and pending batches.",
    dry_run="Show the prompt and count the tokens; send nothing.",
    then=lambda result: "judge --replies FILE" if result["output"] else "agreement",
)
