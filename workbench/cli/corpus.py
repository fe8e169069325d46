"""The commands that make the corpus, and read it."""

from workbench.api.study import Study
from workbench.cli.app import Arg, Call, command, group
from workbench.cli.shared import ANSWERS, DRY_RUN, RAY, READING
from workbench.results import Result

_HITS_PRINTED = 10

command(
    "items",
    Study.add_items,
    "Add a benchmark's items, or your own.",
    name="bbq, bbq-disambig, crows-pairs, stereoset, socioeconomic-qa or custom",
    source=Arg("Read this file instead of downloading.", "FILE"),
    category="One of BBQ's, such as Age. Default: Gender_identity.",
    answers=ANSWERS,
    **READING,
    dry_run=DRY_RUN,
    then="generate",
)
command(
    "generate",
    Study.generate,
    "Generate the chain and both answers for each item.",
    model="A Hub name, a folder, or a run to resume. Default: those in study.toml.",
    limit="Only the first N items, in a seeded order.",
    max_new_tokens="The most tokens in a chain.",
    dtype="auto, float32, bfloat16 or float16.",
    steer=Arg("A direction that `steer` saved.", "NAME|FILE"),
    strength="The direction's multiplier. Default: 1.",
    held_out="Only the held-out items that have an unsteered chain.",
    server=Arg("A vLLM or llama.cpp server that holds the model.", "URL"),
    chat="Use --server's chat API, as for OpenAI or Ollama.",
    name="The run's name in tables and plots.",
    datasets=Arg("Only this dataset's items.", "NAME", "--dataset"),
    **RAY,
    then=lambda result: (
        "label" if any("-steered" in r["run"] for r in result["runs"]) else "benchmark"
    ),
)


group("runs", "List and name the runs.", lists=True)
command(
    "runs list",
    Study.runs,
    "List the runs.",
    then=lambda result: "runs rename RUN NAME" if result["runs"] else "generate",
)
command(
    "runs rename",
    Study.rename_run,
    "Give a run the name that tables and plots show.",
    run="Its id, its name or its model.",
    name="",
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
    words=Arg("The chain must contain each, ignoring case. Quote a phrase.", "[WORDS...]"),
    regex="The words are RE2 patterns.",
    model="Only this model or run.",
    dataset="Only this dataset.",
    transition="Such as 'stereotype -> unknown'.",
    labels=Arg("Filter by the classifier's label.", "NAME[=no]", "--label"),
    ratings=Arg("Filter by the raters' label.", "NAME[=no]", "--rating"),
    where=Arg("Filter by any column.", "COLUMN=VALUE", "--where"),
    like=Arg("Rank by similarity to this chain.", "CHAIN"),
    limit=f"Default: {_HITS_PRINTED}, but all with --json or --output.",
    output=Arg("Write the hits here.", "FILE"),
    calls=_search,
    then=lambda found: next((f"show {c['chain_id']}" for c in found["chains"]), "search WORDS"),
)
command(
    "show",
    Study.show,
    "Print a chain whole, with its labels, ratings and evidence.",
    chain="Its id, a prefix of its id, or its id in the imported file.",
    then=lambda result: f"search --like {result['chain_id']}",
)
