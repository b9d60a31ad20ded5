"""Every package says what it is for, and others import only what it exports."""

import ast
from pathlib import Path

from tests.support.paths import ROOT

TOP = ("hub_upload", "lm_eval_tasks", "mathflow_models", "training")
SOURCE = {
    path.relative_to(ROOT): ast.parse(path.read_text("utf-8"))
    for name in TOP
    for path in (ROOT / name).rglob("*.py")
}
PACKAGES = {path.parent: tree for path, tree in SOURCE.items() if path.name == "__init__.py"}


def exports(package):
    for node in PACKAGES[package].body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    return []


def imported_modules(tree):
    """The files of ours that a module imports from, other than through a package's own names."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            place = Path(*node.module.split("."))
            candidates = [place, *(place / alias.name for alias in node.names)]
            yield from (path for path in candidates if path.with_suffix(".py") in SOURCE)


def test_each_package_says_what_it_is_for():
    assert len(PACKAGES) > 40
    assert [package for package, tree in PACKAGES.items() if not ast.get_docstring(tree)] == []


def test_no_module_reaches_past_another_packages_interface():
    crossings = [
        (path, module)
        for path, tree in SOURCE.items()
        for module in imported_modules(tree)
        if module.parent in PACKAGES and not path.is_relative_to(module.parent)
    ]
    assert len(crossings) > 100
    hidden = [
        f"{path} imports {module}"
        for path, module in crossings
        if module.name not in exports(module.parent)
    ]
    assert hidden == [], "Import it from its package, or add it to that package's __all__."


def test_each_public_class_says_what_it_is():
    bare = [
        f"{path}: {node.name}"
        for path, tree in SOURCE.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
        if not ast.get_docstring(node)
    ]
    assert bare == []
