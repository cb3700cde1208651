"""The table of commands, lazy loading, and imports of the package root."""

import ast
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import sawtopic
from sawtopic.cli import commands
from sawtopic.cli.commands import COMMANDS


def list_loaded_modules(*arguments):
    script = "import sys, sawtopic.cli; sawtopic.cli.main(sys.argv[1:]); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    return set(output.splitlines()[-1].split())


def is_root_import(node):
    if isinstance(node, ast.Import):  # `import sawtopic.plots` also binds the root
        return any(alias.name.split(".")[0] == "sawtopic" for alias in node.names)
    return isinstance(node, ast.ImportFrom) and (node.module == "sawtopic" or node.level > 0)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_the_table_matches_each_docstring(command):
    function = getattr(import_module(command.module, commands.__name__), command.name)
    assert function.__doc__.splitlines()[0] == command.summary


def test_the_table_lists_every_module():
    expected = [f".{module.name}" for module in pkgutil.iter_modules(commands.__path__)]
    assert sorted(command.module for command in COMMANDS) == sorted(expected)


def test_the_main_help_does_not_import_the_parser():
    assert not {"cyclopts", "rich", "numpy"} & list_loaded_modules("--help")


def test_the_help_of_a_command_imports_only_that_command():
    loaded = list_loaded_modules("fit", "--help")
    assert [name for name in loaded if ".cli.commands." in name] == ["sawtopic.cli.commands.fit"]
    assert not {"numpy", "polars"} & loaded


def test_commands_do_not_import_scikit_learn(tmp_path):
    (tmp_path / "texts.txt").write_text("red fox runs\nblue hen sits\n" * 20)
    loaded = list_loaded_modules("fit", tmp_path / "texts.txt", "--topics=2", "-o", tmp_path / "o")
    assert (tmp_path / "o" / "report.html").exists()
    assert not {"sklearn", "pandas", "scipy.stats"} & loaded


def test_no_module_imports_the_package_root():
    # import-linter cannot check this: it records `from sawtopic import plots` as sawtopic.plots.
    root = Path(sawtopic.__file__)
    violations = [
        f"{path}:{node.lineno}"
        for path in set(root.parent.rglob("*.py")) - {root}
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if is_root_import(node)
    ]
    assert violations == []
