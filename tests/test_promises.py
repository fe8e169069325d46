"""What the released manual shows, which frozen/surface.txt lists, is still there."""

import surface
from helpers import ROOT, add_ratings, configure, copy_of, exported, planted, write_csv

TABLES = "items chains sample ratings evidence consensus labels attention probes steering"


def results(study, tiny):
    truth = planted(study, tiny("bert"))
    configure(study, steer={"strengths": [2], "head_scales": [0], "controls": 2})
    second = [{"chain_id": f"c{n}", "annotator": "n"} | row for n, row in enumerate(truth)]
    second[1]["cites"] = not second[1]["cites"]
    yield "import_chains", study.import_chains(study.path.parent / "chains.jsonl")
    yield "import_ratings", add_ratings(study, second, kind="model")
    marked = next(f"c{n}" for n, row in enumerate(truth) if row["cites"])
    span = {"chain_id": marked, "annotator": "m", "behaviour": "cites", "start": 0, "end": 7}
    yield (
        "import_evidence",
        study.import_evidence(write_csv(study.path.parent / "spans.csv", [span])),
    )
    yield "sample", study.sample(random=45, model="m")
    run = study.run()
    yield (
        "run",
        run | {"stages": [each | {"result": None} for each in run["stages"]], "skipped": {}},
    )
    yield from ((each["stage"], each["result"]) for each in run["stages"])
    yield "compare_classifiers", study.compare_classifiers("v1", "v1")
    yield "use_classifier", study.use_classifier("v1")
    yield from (
        (name, getattr(study, name)())
        for name in ("classifiers", "classifier", "contradicted", "status")
    )
    yield "export", study.export("labels", study.path.parent / "labels.csv")
    yield from ((f"export {table}", exported(study, table)[0]) for table in TABLES.split())
    yield "search", study.search("studies", limit=1)
    yield "show", study.show(marked) | {"columns": {}}
    yield "runs", study.runs()
    yield "compare", study.compare("m", str(tiny("deep")))
    yield "compare", study.compare("stereotype", "anti_stereotype", by="answer_type")
    yield "judge", study.judge(model="j", random=2, requests=study.path.parent / "batch.jsonl")
    yield "add_items", study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    yield "undo", study.undo()
    yield "history", study.history()


def test_nothing_that_was_released_is_gone(inside, tiny, tmp_path):
    found = set(surface.declared())
    for name, result in results(copy_of(inside, tmp_path), tiny):
        found.update(surface.keys(result, name))
    pinned = {line for line in surface.pinned() if not surface.needs_studio(line)}
    assert sorted(pinned - found) == []
