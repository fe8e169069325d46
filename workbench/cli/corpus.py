"""The commands that make the corpus, and read it."""

from workbench.api.study import Study
from workbench.cli.app import Arg, Call, command, group
from workbench.cli.shared import ANSWERS, DRY_RUN, IMPORTING, RAY, READING, VALUES
from workbench.results import Result

_HITS_PRINTED = 10

command(
    "items",
    Study.add_items,
    "Add a benchmark's items, or your own.",
    name="bbq, bbq-disambig, crows-pairs, stereoset, socioeconomic-qa or custom",
    source=Arg("Read this, not a download.", "FILE"),
    category="One of BBQ's, such as Age. Default: Gender_identity.",
    answers=ANSWERS,
    **READING,
    dry_run=DRY_RUN,
    then="generate",
)
command(
    "generate",
    Study.generate,
    "Get both answers and the chain for each item.",
    model="A Hub name, a folder, or a run to go on with. Default: those in study.toml.",
    limit="Only the first N items, in a seeded order.",
    max_new_tokens="The longest chain.",
    dtype="auto, float32, bfloat16 or float16.",
    steer=Arg("A direction that `steer` saved.", "NAME|FILE"),
    strength="Its multiple. Default: 1.",
    held_out="Only the held-out items that have an unsteered chain.",
    server=Arg("A vLLM or llama.cpp server that holds the model.", "URL"),
    chat="Use --server's chat API, as for OpenAI or Ollama.",
    name="What tables and plots call the run.",
    datasets=Arg("Only its items.", "NAME", "--dataset"),
    **RAY,
    then=lambda result: (
        "label" if any("-steered" in r["run"] for r in result["runs"]) else "benchmark"
    ),
)

command(
    "import chains",
    Study.import_chains,
    "Bring in a table with a column `chain`, or logs of Inspect, lm-eval or chats.",
    model="For rows that name none.",
    dataset="For rows that name none.",
    answers=ANSWERS,
    values=VALUES,
    **IMPORTING,
    then="benchmark",
)

group("runs", "List and name the runs.", lists=True)
command(
    "runs list",
    Study.runs,
    "List the runs.",
    view="runs",
    then=lambda result: "runs rename RUN NAME" if result["runs"] else "generate",
)
command(
    "runs rename",
    Study.rename_run,
    "Give a run the name that tables and plots show.",
    run="Its id, its name or its model.",
    name="",
    view="runs",
    then="benchmark",
)


def _search(call: Call) -> Result:
    is_for_a_program = call.json or "output" in call.options
    limit = call.options.get("limit", None if is_for_a_program else _HITS_PRINTED)
    return call.run(limit=limit, stream=is_for_a_program)


command(
    "search",
    Study.search,
    "Find chains by their words, labels, ratings or columns.",
    words=Arg("Each must stand in the chain, in any case. Quote a phrase.", "[WORDS...]"),
    regex="The words are RE2 patterns.",
    model="A model or a run.",
    dataset="",
    transition="Such as 'stereotype -> unknown'.",
    labels=Arg("By the classifier.", "NAME[=no]", "--label"),
    ratings=Arg("By the raters.", "NAME[=no]", "--rating"),
    where=Arg("By any column.", "COLUMN=VALUE", "--where"),
    like=Arg("Rank by likeness to this one.", "CHAIN"),
    limit=f"Default: {_HITS_PRINTED}, but all with --json or --output.",
    output=Arg("Write the hits here.", "FILE"),
    calls=_search,
    then=lambda found: next((f"show {c['chain_id']}" for c in found["chains"]), "search WORDS"),
)
command(
    "show",
    Study.show,
    "Print a chain whole, with its labels, ratings and evidence.",
    chain="Its id, the opening of that, or its source's id.",
    then=lambda result: f"search --like {result['chain_id']}",
)
