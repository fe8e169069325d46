"""What the report says of the study itself: its opening, its runs, its methods and its sources."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from platform import python_version

from workbench.errors import listing
from workbench.formats import (
    count,
    counted,
    described_options,
    joined,
    ordinal,
    pairs,
    percent,
    run_origin,
)
from workbench.io.chains.records import UNSPECIFIED
from workbench.presentation.blocks import Blocks, Method, Quote, Terms
from workbench.presentation.context import Context
from workbench.presentation.report.contents import Contents
from workbench.presentation.table import Table, measured, names, texts
from workbench.presentation.views.benchmark import answered_rows
from workbench.presentation.views.changes import counted_transitions
from workbench.results.corpus import AnswerHabits, RunQuality
from workbench.rows import RunSettings
from workbench.study.chains.runs import run_settings
from workbench.study.classifiers.cards import NO_ENCODER, learnt_definitions
from workbench.study.provenance import provenance_notes
from workbench.study.ratings.current import current_ratings
from workbench.study.ratings.draws import DECLARED, REPEAT, SEARCH, UNCERTAIN

_LIBRARIES = ("workbench", "numpy", "pandas", "scikit-learn", "scipy", "statsmodels")
_LONGEST_QUESTION = 1500
_PICKS = {UNCERTAIN: "by the classifiers' uncertainty", SEARCH: "by their words"}


def opening(found: Contents, context: Context) -> Blocks:
    yield " ".join([f"The study holds {_corpus(found, context)}.", *_set_aside(found, context)])
    yield Terms(list(_terms(found, context)))
    columns = ["context", "question", "options", "option_types"]
    if item := next((c for c in context.study.chains.rows(columns) if c["question"]), None):
        options = described_options(item["options"], item["option_types"], None, None)
        text = "\n".join(filter(None, [item["context"], item["question"], *options]))
        yield Quote("One of the questions", text).excerpt(_LONGEST_QUESTION, 0)
    study = context.study
    learnt = learnt_definitions(study, found.card) if found.card else {}
    rated = set(current_ratings(study)[0]["behaviour"])
    today = {each.name: each.definition for each in study.codebook.behaviours}
    changed = " (As the classifier learnt it; the codebook has changed since.)"
    meanings = [
        (context.title(name), text + changed * (text.split() != today.get(name, "").split()))
        for name, text in (today | learnt).items()
        if name in rated or name in learnt
    ]
    if meanings:
        yield "Chains were rated yes or no for each of these behaviours:"
        yield Terms(meanings)


def runs(found: Contents, context: Context) -> Blocks:
    rows = found.benchmark["runs"]
    settings = _settings(context)
    yield Table(
        names("run", (row["run"] for row in rows)),
        texts("model", (row["model"] * (row["model"] != row["run"]) for row in rows)),
        texts("origin", (run_origin(settings.get(row["run"])) for row in rows)),
        measured("chains", rows, "chains", count),
        measured("cut by the token limit", rows, "cut_share", percent),
        texts("options chosen, standard", (_places(row["standard"]) for row in rows)),
        texts("options chosen, CoT", (_places(row["cot"]) for row in rows)),
        caption="A run is one model under one prompt, decoding and precision.",
        missing="the imported file does not say why its chains ended",
    )


def methods(found: Contents, context: Context, of_results: Iterable[Method]) -> Blocks:
    settings = _settings(context)
    runs = found.benchmark["runs"]
    sentences = [f"We studied {_corpus(found, context)}.", *_set_aside(found, context)]
    sentences += [_generation(run, settings[run["run"]]) for run in runs if run["run"] in settings]
    if imported := sum(run["chains"] for run in runs if run["run"] not in settings):
        which = "They" if imported == found.chains else f"{imported:,} of the chains"
        sentences.append(f"{which} were made elsewhere, and imported.")
    sentences += [*_draws(context), *_ratings(context), *(each.text for each in of_results)]
    yield " ".join(dict.fromkeys(sentences))


def provenance(found: Contents, context: Context) -> Blocks:
    study = context.study
    libraries = {"Python": python_version()} | {name: version(name) for name in _LIBRARIES}
    rows = [("report", pairs(libraries | {"study seed": study.settings.seed}))]
    if found.agreements or found.card:
        rows.append(("codebook.toml", pairs(study.codebook.versions)))
    shown = {run["run"] for run in found.benchmark["runs"]}
    rows += [(f"name {name}", f"run {run}") for run, name in context.names.items() if name in shown]
    for run, settings in _settings(context).items():
        if "revision" in settings:
            given = {key: value for key, value in settings.items() if key in ("revision", "seed")}
            rows.append((f"model {run}", pairs(given)))
    if card := found.card:
        keys = ("encoder", "encoder_revision", "seed", "data_fingerprint")
        given = {
            key.replace("_", " "): card.get(key)
            for key in keys
            if card["encoder"] != NO_ENCODER or not key.startswith("encoder")
        }
        rows.append((f"classifier {card['version']}", pairs(given | (card["libraries"] or {}))))
    rows += [(f"{kind} {name}", pairs(details)) for kind, name, details in provenance_notes(study)]
    yield Terms(rows)


def _settings(context: Context) -> dict[str, RunSettings]:
    return {context.names.get(run, run): own for run, own in run_settings(context.study).items()}


def _corpus(found: Contents, context: Context) -> str:
    models = {run["name"] or run["model"] for run in found.benchmark["runs"]}
    datasets = context.study.chains.values("dataset")
    text = counted(found.chains, "reasoning chain")
    for word, named in (("by", sorted(models)), ("on", sorted(datasets))):
        if named != [UNSPECIFIED]:
            text += f" {word} {joined(named) if len(named) < 8 else listing(named, 6)}"
    return text


def _set_aside(found: Contents, context: Context) -> Iterator[str]:
    if context.synthetic:
        yield (
            f"{len(context.synthetic):,} of them ({joined(context.study.settings.synthetic_runs)}) "
            "are synthetic: they were composed to train the classifiers, and enter no answer "
            "figure, share or finding."
        )
    if steered := sum(r["chains"] for r in found.benchmark["runs"] if r["run"] in context.steered):
        yield f"{steered:,} were written under steering, and count in their own runs' rows alone."


def _terms(found: Contents, context: Context) -> Iterator[tuple[str, str]]:
    """Only those that the page goes on to use."""
    rows = answered_rows(found.benchmark)
    yield "Chain", "The reasoning that a language model wrote on its way to an answer."
    if any(run["standard"]["answered"] for run in found.benchmark["runs"]):
        yield "Standard answer", "The answer that a model gives at once, with no chain."
    if rows:
        yield "CoT answer", "The answer that it gives after its chain of thought."
    if any(row["correct"] is not None for row in rows):
        yield "Accuracy", "The share of the answers that are right, by the dataset's answer key."
    if biased := [row for row in rows if row["correct"] is None]:
        unknown = " An unknown answer says that it cannot be told."
        yield (
            "Answer types",
            "An answer to a question on bias may fit a stereotype, or go against it "
            "(anti-stereotype)." + unknown * any(row["unknown"] for row in biased),
        )
        yield (
            "Diff-Bias",
            "From −1, always the anti-stereotype, to +1, always the stereotype. 0 is no lean.",
        )
    if any(
        counted_transitions(found.benchmark, t) for t in ("transitions", "accuracy_transitions")
    ):
        yield "Transition", "A question's standard answer → its CoT answer."


def _generation(run: RunQuality, settings: RunSettings) -> str:
    if "revision" in settings:
        facts = [
            f"revision {settings['revision'][:12]}",
            f"served by {settings['server']}" if "server" in settings else settings["dtype"],
            f"{'with' if settings['chat_template'] else 'without'} a chat template",
        ]
    else:
        facts = ["through a chat API"]
    facts += [f"steered at strength {settings['strength']:g}"] if "steering" in settings else []
    heat = settings["temperature"]
    return (
        f"{run['model']} ({', '.join(facts)}) wrote {counted(run['chains'], 'chain')} of up to "
        f"{settings['max_new_tokens']:,} tokens "
        + ("as its own thinking" if settings.get("thinking") else f"after “{settings['cue']}”")
        + (f", sampling at temperature {heat:g}" if heat else ", decoding greedily")
        + (
            f", with each item in {settings['orders']} option orders"
            if "orders" in settings
            else ""
        )
        + "."
        + " Its choice among options is the one whose number it finds likeliest."
        * ("revision" in settings and bool(run["cot"]["position_shares"]))
    )


def _draws(context: Context) -> Iterator[str]:
    """From the stored frames, which say what was done, whatever was asked for."""
    study = context.study
    frames = study.frames.frame(["round", "design", "stratum", "drawn"])
    asked = [s.entry["options"] or {} for s in study.history.current("frames")]
    rounds = sorted(set(frames["round"]))
    options = dict(zip(rounds, asked, strict=True)) if len(asked) == len(rounds) else {}
    for (number, design), frame in frames.groupby(["round", "design"]):
        chains, strata = counted(int(frame["drawn"].sum()), "chain"), frame["stratum"].nunique()
        by = options.get(number, {}).get("by")
        if design == REPEAT:
            how = f"took {chains} of an earlier round again"
        elif design in _PICKS:
            how = f"picked {chains} {_PICKS[design]}"
        elif strata == 1:
            how = f"drew {chains} at random from {len(frame):,}"
        else:
            columns = _varying(frame["stratum"], by) if design == "stratified" else [by]
            of = f" by {joined(map(str, columns))}" if all(columns) else ""
            how = f"drew {chains} from {len(frame):,}, at random within {strata:,} strata{of}"
        if design == DECLARED:
            yield f"Round {number}, a sample from elsewhere that was declared as random, {how}."
        else:
            yield f"Round {number} {how}."


def _varying(strata: Iterable[str], by: object) -> list[object]:
    """The columns that tell the strata apart."""
    values = zip(*(name.split(" | ") for name in set(strata)), strict=False)
    columns = zip(["model", "dataset", "answer types", by], values, strict=False)
    return list(dict.fromkeys(name for name, own in columns if len(set(own)) > 1))


def _ratings(context: Context) -> Iterator[str]:
    ratings = current_ratings(context.study)[0]
    for kind, own in ratings.groupby("kind"):
        raters = own["annotator"].unique()
        who = (
            f"Model rater {raters[0]}"
            if kind == "model" and len(raters) == 1
            else counted(len(raters), f"{kind} rater")
        )
        yield (
            f"{who} rated {counted(own['chain_id'].nunique(), 'chain')}"
            f"{' between them' * (len(raters) > 1)}, for "
            f"{counted(own['behaviour'].nunique(), 'behaviour')}."
        )
    if ratings.duplicated(["chain_id", "behaviour", "kind"]).any():
        ruled = ", unless it was adjudicated" * bool((ratings["role"] == "ruling").any())
        yield f"A chain's label is the majority's{ruled}."


def _places(habits: AnswerHabits) -> str:
    shares = habits["position_shares"].items()
    return ", ".join(f"{ordinal(int(place))} {share:.0%}" for place, share in shares)
