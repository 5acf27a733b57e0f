"""Run the ``python`` blocks of each Markdown page, in order and in one namespace.

A block on the line after ``<!-- not run: reason -->`` is only compiled.
"""

import re
from contextlib import ExitStack
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
CODE_BLOCK = re.compile(
    r"(?P<not_run>^<!-- not run: .+ -->\n+)?^```python\n(?P<code>(?s:.*?))^```$", re.MULTILINE
)
SCHEDULER_ADDRESS = re.compile(r"tcp://[\w.-]+:\d+")
PAGES = [
    path
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    if "```python" in path.read_text(encoding="utf-8")
]


def start_dask_cluster(exit_stack):
    """Return the address of a cluster on loopback, which replaces the one in an example."""
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    )
    return exit_stack.enter_context(cluster).scheduler_address


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_markdown_examples_run(path, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text = path.read_text(encoding="utf-8")
    blocks = list(CODE_BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "A code fence is indented or not closed."
    namespace = {"__name__": "__main__"}
    with ExitStack() as exit_stack:
        exit_stack.callback(plt.close, "all")
        for block in blocks:
            # The leading newlines make a traceback show the page's own line numbers.
            code = "\n" * text.count("\n", 0, block.start("code")) + block["code"]
            if block["not_run"]:
                compile(code, path, "exec")
                continue
            if "fetch_" in code:
                request.getfixturevalue("data_home")
            if SCHEDULER_ADDRESS.search(code):
                code = SCHEDULER_ADDRESS.sub(start_dask_cluster(exit_stack), code)
            exec(compile(code, path, "exec"), namespace)
