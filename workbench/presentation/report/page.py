"""Writes the report."""

import base64
import hashlib
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from workbench.errors import WorkbenchError
from workbench.io.outputs import require_harmless
from workbench.presentation.blocks import Finding, Method, of_kind
from workbench.presentation.context import Context
from workbench.presentation.gallery import Gallery
from workbench.presentation.html import render
from workbench.presentation.report import about
from workbench.presentation.report.browser import browsable
from workbench.presentation.report.contents import gather
from workbench.presentation.report.examples import examples
from workbench.presentation.report.sections import Section, result_sections
from workbench.results.study import Reported
from workbench.study.storage.atomic import write_text


def write_report(context: Context, output: Path | None) -> Reported:
    study = context.study
    path = output or study.path / "report.html"
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise WorkbenchError(f"Cannot write the report to {path}: expected a file named *.html.")
    require_harmless(path, study, mark=": study report</title>")
    is_usual = path.resolve() == (study.path / "report.html").resolve()
    gallery = Gallery(path.with_name("figures" if is_usual else f"{path.stem}-figures"), path)
    found = gather(context)
    results = result_sections(found, context)
    quoted = Section("Examples", list(examples(found.card, context)))
    methods = of_kind(Method, (block for section in results for block in section.blocks))
    script = files(__package__).joinpath("templates/browser.js").read_text("utf-8")
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        render=partial(render, picture=gallery.picture),
        cautions=lambda texts: render([context.cautions(texts)]),
        name=study.path.resolve().name,
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC by workbench {version('workbench')}",
        # The default codebook's is about the benchmarks, and says nothing of any other study.
        content_warning=study.codebook.content_warning * found.uses_codebook,
        warnings=found.warnings,
        opening=about.opening(found, context),
        findings=[(each, s.anchor) for s in results for each in of_kind(Finding, s.blocks)],
        sections=results + [quoted] * bool(quoted.blocks),
        chains=found.chains,
        browsable=browsable(found.card, context),
        closing=[
            Section("Runs", list(about.runs(found, context))),
            Section("Methods", list(about.methods(found, context, methods))),
            Section("Provenance", list(about.provenance(found, context))),
        ],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)
    gallery.discard_the_rest()
    warnings = (
        found.warnings + (found.shares["warnings"] if found.shares else []) + gallery.warnings
    )
    return {"path": str(path), "figures": gallery.files, "warnings": list(dict.fromkeys(warnings))}
