"""Writes the report."""

from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from workbench import formats
from workbench.errors import WorkbenchError
from workbench.files.atomic import write_text
from workbench.files.write import Record
from workbench.report import classifier_plots, plots, share_plots
from workbench.report.drawing import Gallery, as_data_uri
from workbench.report.examples import example_chains
from workbench.report.internals_plots import plots_of
from workbench.study.cards import current_card, outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.results import saved_results
from workbench.study.runs import run_settings

_FILTERS = (
    "decimal",
    "signed",
    "percent",
    "interval",
    "percent_interval",
    "p_value",
    "words",
    "verdict",
    "significant",
    "significant_interval",
    "outlook",
)
_FIGURES = (
    "scores",
    "learning-curve",
    "shares",
    "figure-3-raw",
    "figure-3-corrected",
    "co-occurrence",
)


def write_report(
    study: StudyFolder,
    benchmark: Record,
    agreements: list[Record],
    prevalence: Record | None,
    contrast: Record | None,
    output: Path | None,
) -> Record:
    path = output or study.path / "report.html"
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise WorkbenchError(f"Cannot write the report to {path}: expected a file named *.html.")
    card = current_card(study)
    chains = sum(run["chains"] for run in benchmark["runs"])
    labelled = prevalence["labelled"] if prevalence else 0
    shares = prevalence if labelled else None
    warnings = shares["warnings"] if shares else outdated_warnings(study, card) if card else []
    if card and labelled < chains:
        warnings = [
            f"Classifier {card['version']} has labelled {labelled:,} of {chains:,} chains, and "
            "the behaviour shares cover those alone. Run `workbench label`.",
            *warnings,
        ]
    gallery = Gallery(study.path / "figures")
    titles = {name: name for name in (card["behaviours"] if card else ())}
    titles |= {behaviour.name: behaviour.title for behaviour in study.codebook.behaviours}
    rows = defaultdict(list)
    for row in benchmark["rows"]:
        rows["bias" if row["correct"] is None else "accuracy"].append(row)

    environment = Environment(
        loader=PackageLoader("workbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(formats, name) for name in _FILTERS}
    environment.filters["number"] = formats.count
    page = environment.get_template("report.html").render(
        name=study.path.resolve().name,
        written=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        version=version("workbench"),
        seed=study.settings.seed,
        codebook=study.codebook,
        titles=titles,
        chains=chains,
        labelled=labelled,
        benchmark=benchmark,
        bias_rows=rows["bias"],
        accuracy_rows=rows["accuracy"],
        run_settings=run_settings(study),
        agreements=agreements,
        card=card,
        shares=shares,
        label_warnings=warnings,
        examples=example_chains(study, card),
        divisions=formats.DIVISIONS,
        measures=formats.MEASURES,
        internals={stage: saved_results(study, stage) for stage in ("attention", "probe", "steer")},
        contrast=contrast,
        plots_of=partial(plots_of, study),
        plots=plots,
        classifier_plots=classifier_plots,
        share_plots=share_plots,
        as_data_uri=as_data_uri,
        gallery=gallery,
    )
    write_text(path, page)
    gallery.discard_unless_drawn(_FIGURES)
    return {"path": str(path), "figures": gallery.files, "warnings": warnings}
