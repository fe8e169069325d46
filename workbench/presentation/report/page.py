"""Writes the report."""

import base64
import hashlib
from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from platform import python_version

from jinja2 import Environment, PackageLoader, StrictUndefined

from workbench import formats
from workbench.errors import WorkbenchError
from workbench.io.outputs import require_harmless
from workbench.presentation.report import (
    classifier_plots,
    difference_plot,
    internals_plots,
    plots,
    share_plots,
)
from workbench.presentation.report.browser import SEARCH_RULES, browsable_chains
from workbench.presentation.report.drawing import Gallery
from workbench.presentation.report.examples import example_chains
from workbench.presentation.report.figures import Figures
from workbench.presentation.report.findings import findings, lacking
from workbench.presentation.report.prose import as_prose
from workbench.presentation.tables import agreement, benchmark, breakdowns, classifiers, internals
from workbench.presentation.tables.reasons import dash_notes
from workbench.results.card import Card
from workbench.results.internals import Contrast
from workbench.results.study import Reported
from workbench.stats.kappa import FEWEST_SHARED
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.draws import drawn_chains
from workbench.study.folder import StudyFolder
from workbench.study.provenance import provenance_notes
from workbench.study.run_names import run_names, with_names
from workbench.study.runs import run_settings
from workbench.study.storage.atomic import write_text

_FILTERS = (
    "decimal",
    "percent",
    "interval",
    "percent_interval",
    "words",
    "significant",
    "significant_interval",
    "outlook",
    "pairs",
    "basis",
    "estimate_name",
    "has_predictor",
)
_DESIGNS = {
    "stratified": "stratified by model, dataset and answer transition",
    "random": "at random",
    "uncertain": "by the classifiers' uncertainty",
    "search": "by a search for words",
}
_LIBRARIES = ("workbench", "numpy", "pandas", "scikit-learn", "scipy", "statsmodels")
_FIGURES = (
    "scores",
    "learning-curve",
    "shares",
    "figure-3-raw",
    "figure-3-corrected",
    "co-occurrence",
    "bias",
    "transitions",
    "kappa-*",
    "differences-*",
)


def write_report(
    study: StudyFolder, found: Figures, contrast: Contrast | None, output: Path | None
) -> Reported:
    path = output or study.path / "report.html"
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise WorkbenchError(f"Cannot write the report to {path}: expected a file named *.html.")
    require_harmless(path, study, mark=": study report</title>")
    card = found.card
    is_usual = path.resolve() == (study.path / "report.html").resolve()
    gallery = Gallery(path.with_name("figures" if is_usual else f"{path.stem}-figures"), path)
    names = run_names(study.path)
    script = (
        files("workbench.presentation.report").joinpath("templates/browser.js").read_text("utf-8")
    )
    rows = defaultdict(list)
    for row in found.benchmark["rows"]:
        rows["bias" if row["correct"] is None else "accuracy"].append(row)

    environment = Environment(
        loader=PackageLoader("workbench.presentation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(formats, name) for name in _FILTERS}
    environment.filters["number"] = formats.count
    environment.filters["prose"] = partial(as_prose, found.titles)
    environment.globals |= {"dash_notes": dash_notes, "gallery": gallery}
    page = environment.get_template("report.html").render(
        name=study.path.resolve().name,
        written=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        version=version("workbench"),
        seed=study.settings.seed,
        codebook=study.codebook,
        **vars(found),
        **_methods(study, card),
        findings=findings(found),
        lacking=lacking(found),
        names=names,
        example_item=_example_item(study),
        breakdowns=breakdowns,
        bias_rows=rows["bias"],
        accuracy_rows=rows["accuracy"],
        flags=found.flags,
        fewest_shared=FEWEST_SHARED,
        outdated=outdated_warnings(study, card) if card else [],
        examples=example_chains(study, card),
        browsable=browsable_chains(study, card),
        search_rules=SEARCH_RULES,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        divisions=formats.DIVISIONS,
        contrast=with_names(contrast, names),
        study=study,
        internals_plots=internals_plots,
        agreement_tables=agreement,
        benchmark_tables=benchmark,
        classifier_tables=classifiers,
        internals_tables=internals,
        plots=plots,
        difference_plot=difference_plot,
        classifier_plots=classifier_plots,
        share_plots=share_plots,
    )
    write_text(path, page)
    gallery.discard_unless_drawn(_FIGURES)
    return {
        "path": str(path),
        "figures": gallery.files,
        "warnings": found.label_warnings + found.stale_warnings + gallery.warnings,
    }


def _example_item(study: StudyFolder) -> str | None:
    columns = ["context", "question", "options", "option_types"]
    chain = next((each for each in study.chains.rows(columns) if each["option_types"]), None)
    if chain is None:
        return None
    options = formats.described_options(chain["options"], chain["option_types"], None, None)
    return "\n".join(filter(None, [chain["context"][:1000], chain["question"][:1000], *options]))


def _methods(study: StudyFolder, card: Card | None) -> dict[str, object]:
    names = run_names(study.path)
    draws = drawn_chains(study)["design"].value_counts()
    dtypes = study.labels.values("dtype", classifier=card["version"]) if card else set()
    return {
        "datasets": sorted(study.chains.values("dataset")),
        "run_settings": {names.get(run, run): own for run, own in run_settings(study).items()},
        "draws": {how: int(draws[design]) for design, how in _DESIGNS.items() if design in draws},
        "label_dtypes": sorted(dtypes),
        "libraries": {"Python": python_version()} | {name: version(name) for name in _LIBRARIES},
        "notes": provenance_notes(study),
    }
