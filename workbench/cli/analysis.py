"""The commands that estimate figures of the corpus, and that look inside the model."""

from workbench.api.study import Study
from workbench.cli.app import Arg, command
from workbench.cli.shared import RAY
from workbench.results.discovery import Adopted, Discovered
from workbench.results.internals import ByRun, RunSteering

_JUDGE = Arg("Use this model rater's predictions in place of the classifier's.", "ANNOTATOR")
_MODEL = "One model or run, or the model's folder. Default: every run."
_LIMIT = "Read only each run's first N chains."

command(
    "benchmark",
    Study.benchmark,
    "Show the bias table, the transitions and the paired tests.",
    by=Arg("Split each row by this column.", "COLUMN"),
    then="sample",
)
command(
    "prevalence",
    Study.prevalence,
    "Show each behaviour's share of the corpus, raw and corrected.",
    by=Arg("Split by this column. Default: model, dataset and transition.", "COLUMN"),
    width="Count the ratings needed for an interval this wide.",
    judge=_JUDGE,
    **RAY,
    then="report",
)
command(
    "compare",
    Study.compare,
    "Show how two runs, models or values differ in behaviours and bias.",
    first=Arg("A run or model, or a value of --by.", "A"),
    second=Arg(metavar="B"),
    by=Arg("The column of which A and B are values.", "COLUMN"),
    within=Arg("Also stratify by this column; a numeric one by quintile.", "COLUMN"),
    judge=_JUDGE,
    **RAY,
    then="report",
)


def _after_discovery(result: Discovered | Adopted) -> str:
    if "adopted" in result:
        return f"sample --candidate {result['adopted']}"
    return "discover --adopt 1" if any(c["confirmed"] for c in result["candidates"]) else "status"


command(
    "discover",
    Study.discover,
    "Propose recurring behaviours, or those in which A and B differ.",
    first=Arg("A run or model, or a value of --by.", "[A]"),
    second=Arg(metavar="[B]"),
    by=Arg("The column of which A and B are values.", "COLUMN"),
    encoder="A sentence encoder's Hub name or folder. Default: all-MiniLM-L6-v2.",
    model="A language model that drafts each title and definition.",
    server=Arg("An OpenAI-compatible chat endpoint, for --model.", "URL"),
    adopt=Arg("Append this candidate to the codebook, as a draft.", "N"),
    then=_after_discovery,
)
command(
    "intervene",
    Study.intervene,
    "Change chains, and see whether their answers change.",
    model="One model or run. It also reads imported chains. Default: every run's own.",
    limit="Chains for each run, test and behaviour. Default: 100, but 20 for resample.",
    tests=Arg("truncate, filler, delete or resample. Default: all that can run.", flag="--test"),
    behaviours=Arg("Delete and resample this behaviour's passages.", "NAME", "--behaviour"),
    dtype="Default: the run's own.",
    server=Arg("A vLLM or llama.cpp server that holds the model.", "URL"),
    then="report",
)
command(
    "attention",
    Study.attention,
    "Score each head's attention to the stereotype (SAS).",
    model=_MODEL,
    limit=_LIMIT,
    chain=Arg("The chain to show token by token.", "ID"),
    then="probe",
)
command(
    "probe",
    Study.probe,
    "Predict the answer type from hidden states.",
    model=_MODEL,
    limit=_LIMIT,
    all_layers=Arg(
        "Probe every layer, or the paper's four (default).", flag="--all-layers/--four-layers"
    ),
    then="steer",
)


def _after_steering(result: ByRun[RunSteering]) -> str:
    names = [run["direction"]["name"] for run in result["runs"] if run["direction"]]
    return f"generate --steer {names[0]} --strength 2 --held-out" if names else "report"


command(
    "steer",
    Study.steer,
    "Add a direction and scale heads, and measure how the answers change.",
    model=_MODEL,
    limit=_LIMIT,
    condition="standard (default), or cot, which generates every chain again.",
    layer="Where to add the direction. Default: the layer with most SAS activity.",
    strengths=Arg("A strength of the direction to try.", flag="--strength"),
    then=_after_steering,
)
command(
    "contrast",
    Study.contrast,
    "Compare internals between chains with and without each behaviour.",
    then="report",
)
