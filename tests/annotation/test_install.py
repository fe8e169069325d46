import pytest

from workbench import WorkbenchError
from workbench.annotation.label_studio.own_server import install


def test_a_python_too_new_for_label_studio_is_named_at_once(monkeypatch, tmp_path):
    monkeypatch.setattr(install, "_NEWEST_PYTHON", (3, 10))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WorkbenchError, match="needs Python"):
        install.installed_program()
    (older := tmp_path / "python3.10").write_text("#!/bin/sh\necho the older one >&2; exit 1\n")
    older.chmod(0o755)
    with pytest.raises(WorkbenchError, match="the older one"):
        install.installed_program()
