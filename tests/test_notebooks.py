"""Runs each notebook in a real kernel, with no model configured."""

import os

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.servers import ROOT

NOTEBOOKS = ROOT / "examples" / "notebooks"
SENT = ["not a model", "user      [image/png", "careful python reviewer", "calm", "with the tools"]
SHOWN = {
    "tour": [
        "<table",
        "Vec&lt;u8&gt;",
        "Did you mean 'code'",
        "['live', 'cache']",
        ">disabled<",
        "Bearer [REDACTED]",
        "+     | Report no bug",
        "differ from the lockfile",
    ],
}


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs_and_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}

    NotebookClient(notebook).execute(cwd=NOTEBOOKS, env=env | {"IPYTHONDIR": str(tmp_path)})

    outputs = [output for cell in cells for output in cell.outputs]
    shown = "".join(o.get("text") or "".join(o.data.values()) for o in outputs)
    assert [o.text for o in outputs if o.get("name") == "stderr"] == []
    assert '<img src="data:image/png;base64,' in shown
    assert [text for text in SHOWN.get(path.stem, SENT) if text not in shown] == []
