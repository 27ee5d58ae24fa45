"""The commands of pytest, unittest and Django. A recorded name only chooses among the tests of the checkout."""

import ast
import os
import re
import subprocess
from pathlib import Path

from crumbs_core.errors import CrumbsError
from crumbs_mcp._admin.rerun.checkout_files import CheckoutFiles, content_of
from crumbs_mcp._admin.rerun.gaps import has_marker, pattern_for
from crumbs_mcp._admin.rerun.interpreters import project_python
from crumbs_mcp._admin.rerun.runner_command import RunnerCommand, as_argument
from crumbs_mcp._render.quoting import gutter, name, quote

_TEST_FOLDERS = ("tests", "test", "testing")
_COLLECT_SECONDS = 300
_LINES_SHOWN = 8
_DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def pytest_command(files: CheckoutFiles, python: str | None) -> RunnerCommand | None:
    """For a name such as `tests/test_tax.py::TestRates::test_zero[EU]`, whose path starts at pytest's root."""
    file, separator, inner = files.test.operation.name.partition("::")
    if not separator or not file.endswith(".py"):
        return None
    candidates = files.ending_in(file)
    top = inner.partition("[")[0].partition("::")[0]
    path = files.the_one([one for one in candidates if _defined(_parse(files.root / one), [top])] or candidates)
    return _pytest(files, path, files.root / path.removesuffix(file), inner, python)


def unittest_command(files: CheckoutFiles, python: str | None) -> RunnerCommand | None:
    """For a name such as `shop.tests.TaxTests.test_zero`. A JUnit report names pytest's tests so too."""
    dotted, bracket, parameters = files.test.operation.name.replace("::", ".").replace(" > ", ".").partition("[")
    parts = dotted.split(".")
    if len(parts) < 2 or not all(map(str.isidentifier, parts)):
        return None
    for length in range(len(parts) - 1, 0, -1):
        file, names = "/".join(parts[:length]) + ".py", parts[length:]
        candidates = [one for one in files.paths if one in files.ran] if file == "__main__.py" else []
        candidates += files.ending_in(file) + files.ending_in(file.replace(".py", "/__init__.py"))
        if holding := [one for one in candidates if _defined(_parse(files.root / one), names[:1])]:
            path = files.the_one(holding)
            depth = length + (Path(path).name == "__init__.py")
            top = (files.root / path).parents[depth - 1]
            if bracket or len(names) != 2 or (files.test.operation.imported and _uses_pytest(files)):
                return _pytest(files, path, top, "::".join(names) + bracket + parameters, python)
            return _unittest(files, path, top, names, python)
    return None


def _pytest(files: CheckoutFiles, path: str, top: Path, inner: str, python: str | None) -> RunnerCommand:
    tree, names = _parse(files.root / path), inner.partition("[")[0].split("::")
    is_defined = _defined(tree, names)
    if "test" not in path.lower() and not (is_defined and names[-1].startswith("test")):
        raise files.missing()  # collecting it would import a file that is no test
    folder = _project_folder(top, files.root)
    file = as_argument(os.path.relpath(files.root / path, folder))
    words = [project_python(folder, files.root, ["pytest", *_imports(tree)], python), "-m", "pytest"]
    chosen = [inner]
    if "[" in inner or not is_defined:  # only pytest knows the ids of parameters, and tests that are inherited
        within = "::".join([file, *names]) if is_defined else file
        chosen = _collected(words, folder, within, inner)
    return RunnerCommand(
        folder, [*words, *(f"{file}::{one}" for one in chosen)], lambda now: "::" in now and _is_named(now, inner)
    )


def _is_named(recorded_now: str, inner: str) -> bool:
    now = recorded_now.partition("::")[2]
    return now == inner or (has_marker(inner) and re.fullmatch(pattern_for(inner), now) is not None)


def _collected(pytest: list[str], folder: Path, within: str, inner: str) -> list[str]:
    """Return the tests that pytest finds and that have this name, in which a mask stands for any text."""
    command = [*pytest, "--collect-only", "--verbosity=-1", "--color=no", within]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_COLLECT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CrumbsError(f"pytest could not list its tests ({type(error).__name__}). Try --python PATH.") from error
    lines = (done.stdout + done.stderr).decode("utf-8", "replace").splitlines()
    if found := [line.partition("::")[2] for line in lines if _is_named(line, inner)]:
        return found
    printed = "\n".join(gutter("pytest", line) for line in [line for line in lines if line.strip()][-_LINES_SHOWN:])
    raise CrumbsError(
        f"pytest does not collect {quote(inner)} from {name(within, 200)}, so it is not known to pass. Restore the "
        f"test, or give the project's Python with --python. It printed:\n{printed}"
    )


def _unittest(files: CheckoutFiles, path: str, top: Path, names: list[str], python: str | None) -> RunnerCommand:
    """unittest calls whatever a name leads to, so the name must be that of a test in a class of this file."""
    file, (case, method) = files.root / path, names
    tree = _parse(file)
    is_class = any(isinstance(node, ast.ClassDef) and node.name == case and node.bases for node in tree.body)
    if not (is_class and method.startswith(("test", "runTest")) and _has_method(files, path, names)):
        raise files.missing()
    module = ".".join(file.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
    label = as_argument(f"{module}.{case}.{method}")
    places = [place for place in file.parents if place.is_relative_to(files.root)]
    if folder := next((place for place in places if _is_django_project(place)), None):
        modules, arguments = ["django"], ["manage.py", "test", "--noinput", label]
    elif (folder := _project_folder(top, files.root)) == top:
        modules, arguments = [], ["-m", "unittest", label]
    else:
        start, import_root = (as_argument(os.path.relpath(one, folder)) for one in (file.parent, top))
        where = ["-s", start, "-t", import_root, "-p", file.name]
        modules, arguments = [], ["-m", "unittest", "discover", *where, "-k", f"*.{case}.{method}"]
    words = [project_python(folder, files.root, [*modules, *_imports(tree)], python), *arguments]
    return RunnerCommand(folder, words, lambda now: now.endswith(f".{case}.{method}"))


def _has_method(files: CheckoutFiles, path: str, names: list[str]) -> bool:
    """A method may be inherited from another file of tests."""
    others = (one for one in files.paths if one.endswith(".py") and ("test" in one.lower() or one in files.ran))
    return _defined(_parse(files.root / path), names) or any(
        f"def {names[-1]}(".encode() in content_of(files.root / one) for one in others
    )


def _is_django_project(folder: Path) -> bool:
    return b"django" in content_of(folder / "manage.py").lower()


def _uses_pytest(files: CheckoutFiles) -> bool:
    settings = (content_of(files.root / one) for one in ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt"))
    return bool(files.ending_in("conftest.py") or files.ending_in("pytest.ini")) or any(
        b"pytest" in s for s in settings
    )


def _project_folder(top: Path, root: Path) -> Path:
    """Tests are run from above their own folder, even if their names start inside it."""
    inside = [place for place in (top, *top.parents) if place.is_relative_to(root) and place != root]
    of_tests = [place for place in inside if place.name in _TEST_FOLDERS]
    has_own_settings = any((top / one).is_file() for one in ("pyproject.toml", "setup.py", "manage.py"))
    return of_tests[0].parent if of_tests and not has_own_settings else top


def _parse(path: Path) -> ast.Module:
    """The project's Python may be newer than this one. Where a file does not parse, only the classes are kept."""
    source = content_of(path)
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        heads = re.findall(rb"^class ([A-Z_]\w*)\(", source, re.MULTILINE)
        return ast.parse(b"".join(b"class %s(Base): pass\n" % head for head in heads))


def _defined(node: ast.AST, names: list[str]) -> bool:
    """Whether a module or class defines the first name, which defines the second, and so on."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _DEFINITIONS):
            if child.name == names[0] and (len(names) == 1 or _defined(child, names[1:])):
                return True
        elif isinstance(child, ast.If | ast.Try) and _defined(child, names):
            return True
    return False


def _imports(tree: ast.Module) -> list[str]:
    modules = [alias.name for node in tree.body if isinstance(node, ast.Import) for alias in node.names]
    modules += [
        node.module for node in tree.body if isinstance(node, ast.ImportFrom) and node.module and not node.level
    ]
    return sorted({module.partition(".")[0] for module in modules})
