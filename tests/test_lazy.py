"""No thread of a web process imports anything while another might."""

import ast
import subprocess
import sys
from pathlib import Path

SERVICE = Path(__file__).parents[1] / "service"
# These run before their process has a second thread, or only in a worker's main thread.
SINGLE_THREADED = ("cli.py", "server/supervisor.py", "server/workers.py", "actions/runners.py")

DRAW = """
import sys
from service import plots
from service.plots import boundary, curves, fit, surface
from tests.fitting import fit as train, synthetic

subject = plots.Subject(train(synthetic(600, 2, classes=2)))
before = set(sys.modules)
for format in ("svg", "png"):
    for kind in ("fit", "boundary", "roc"):
        plots.draw(subject, kind, format, plots.Choices())
print(*sorted(set(sys.modules) - before))
"""


def unguarded(node, inside=False):
    if isinstance(node, ast.With) and "lazy.importing" in ast.unparse(node.items[0]):
        return
    is_call = isinstance(node, ast.Call) and ast.unparse(node.func) == "import_module"
    if inside and (is_call or isinstance(node, ast.Import | ast.ImportFrom)):
        yield node.lineno
    for child in ast.iter_child_nodes(node):
        yield from unguarded(child, inside or isinstance(node, ast.FunctionDef))


def test_every_import_inside_a_function_takes_the_lock():
    files = {str(path.relative_to(SERVICE)): path for path in SERVICE.rglob("*.py")}
    assert not [
        f"{name}:{line}"
        for name, path in files.items()
        if not name.startswith(SINGLE_THREADED)
        for line in unguarded(ast.parse(path.read_text()))
    ]


def test_drawing_imports_nothing_more():
    imported = subprocess.check_output([sys.executable, "-c", DRAW], cwd=SERVICE.parent, text=True)
    assert imported.split() == []
