"""The manual's examples, the docstrings and the notebook."""

import doctest
import re
import subprocess
import sys

import nbclient
import nbformat
import pytest

import ebmc
from conftest import ENDLESS, ROOT, command


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_of_a_page_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("".join(blocks), {})


def test_the_python_starter_runs(folder):
    assert "run it with: python arrays.py\n" in command("new", "python").stdout
    printed = subprocess.run([sys.executable, "arrays.py"], capture_output=True, text=True, check=True).stdout
    assert "of value 107 and weight 45" in printed and (folder / "run/report.html").exists()


@pytest.mark.parametrize("module", [ebmc, ebmc.dimod, ebmc.sklearn])
def test_the_docstrings_run(module):
    failed, attempted = doctest.testmod(module)
    assert failed == 0 < attempted


def test_the_stub_matches_the_compiled_module():
    checked = subprocess.run([sys.executable, "-m", "mypy.stubtest", "ebmc._native"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_the_notebook_runs_and_shows_reports_progress_and_errors():
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    slow = ENDLESS.replace("gibbs(sweeps = 1e10)", "gibbs(temperature = 9, seconds = 1, sweeps = 1e10)")
    progress, mistake = (nbformat.v4.new_code_cell(f"%%ebm\n{text}") for text in (slow, "units x: spn"))
    mistake.metadata["tags"] = ["raises-exception"]
    notebook.cells += [progress, mistake]
    nbclient.execute(notebook, timeout=120)
    shown = [output["data"].get("text/html", "") for cell in notebook.cells[:-2] for output in displays(cell)]
    assert sum("<iframe" in html for html in shown) >= 2
    # The bar was shown, and then emptied.
    assert [output["data"]["text/html"][:7] for output in displays(progress)] == ["", "<iframe"]
    assert "spec:2:10" in str(mistake.outputs) and "did you mean `spin`" in str(mistake.outputs)


def displays(cell):
    return [output for output in cell.get("outputs", []) if "data" in output]
