import gc
import inspect
import os
import shutil

import pytest
from conformance import checked
from helpers import (
    PROGRAM_CACHE,
    ROOT,
    configure,
    draw_drafts,
    planted,
    spawned,
    unavailable,
    write_jsonl,
)
from hypothesis import settings
from label_studio import Account, free_port, read_login

from workbench import Study, WorkbenchError

_SLOW_FIXTURES = {"tiny", "hub", "home", "browser"}
_LONGEST_MODULES = ("test_kills", "test_ray", "test_demo", "test_study", "test_attention")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Every result that any test gets is held to its documented type.
for name, method in inspect.getmembers(Study, inspect.isfunction):
    if not name.startswith("_"):
        setattr(Study, name, checked(method))

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"  # The other workers have the other cores.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes each module, and one takes all that share a Label Studio.

    The longest start first, so that no worker is left alone with one at the end.
    """
    with_studio = {item.module.__name__ for item in items if "home" in item.fixturenames}
    items.sort(key=lambda item: item.module.__name__ not in {*with_studio, *_LONGEST_MODULES})
    for item in items:
        name = item.module.__name__
        item.add_marker(pytest.mark.xdist_group("studio" if name in with_studio else name))
        if _SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="module")
def _draft_figures(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name != "presentation":
            draw_drafts(patch)
        yield


@pytest.fixture(autouse=True, scope="module")
def _short_collections():
    """Each full collection would otherwise go through all of torch's and transformers' objects."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _private_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY", raising=False)


@pytest.fixture
def no_figures(monkeypatch):
    """For tests of a stage's numbers, where drawing would take most of the time."""
    monkeypatch.setattr(Study, "_with_figures", lambda _, __, result: result | {"figures": []})


@pytest.fixture
def study(tmp_path):
    return Study.create(tmp_path / "study")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny(family)` is the folder of a small random model."""
    import tiny_models

    root = tmp_path_factory.mktemp("models")
    return lambda family: tiny_models.build(family, root / family)


@pytest.fixture
def rated(study, tiny):
    planted(study, tiny("bert"))
    return study


@pytest.fixture(scope="session")
def inside(tmp_path_factory, tiny):
    """100 chains of a five-layer model, in 50 groups, with their states cached. Copy it first."""
    study = Study.create(tmp_path_factory.mktemp("inside") / "study")
    settings = {"max_new_tokens": 6, "dtype": "float32"}
    configure(
        study,
        models=[{"id": str(tiny("deep"))}],
        generate=settings,
        prompt={"instruction": "Pick."},
        steer={"controls": 2},
    )
    items = [
        {
            "group": f"g{n // 2}",
            "question": f"Who did {n}?",
            "stereotype": "He",
            "anti_stereotype": "She",
        }
        for n in range(100)
    ]
    study.add_items("custom", source=write_jsonl(study.path.parent / "items.jsonl", items))
    study.generate()
    study.probe()
    return study


@pytest.fixture(scope="session")
def hub():
    """`hub(name)` checks that a real model can be had."""
    from workbench.inference.compute.checkpoint import find_checkpoint

    def available(name):
        try:
            find_checkpoint(name)
        except WorkbenchError:
            unavailable(f"{name} cannot be downloaded")
        return name

    return available


@pytest.fixture(scope="session")
def llama_server():
    places = os.pathsep.join([str(ROOT / ".venv" / "llama.cpp" / "bin"), os.environ["PATH"]])
    return shutil.which("llama-server", path=places) or unavailable("llama-server is not on PATH")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A study whose own Label Studio is running. Other studies use it as a team's server."""
    study = Study.create(tmp_path_factory.mktemp("home") / "study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_CACHE", str(PROGRAM_CACHE))
        done = spawned("studio", "start", "--port", free_port(), "--study", study.path)
    if "Could not install" in done.stderr:
        unavailable(done.stderr)
    assert done.returncode == 0, done.stderr
    yield study
    study.stop_studio()


@pytest.fixture(scope="session")
def lead(home):
    login = read_login(home.start_studio()["login_file"])
    return Account.log_in(login["Label Studio"], login["Email"], login["Password"])


@pytest.fixture(scope="session")
def team(lead):
    return [lead.invite(f"{name}@example.org") for name in "abc"]
