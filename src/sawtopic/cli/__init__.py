"""The ``sawtopic`` command."""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sawtopic.cli.commands import format_help
from sawtopic.errors import InputError, MissingExtraError

if TYPE_CHECKING:
    from cyclopts import App

INTERRUPTED_STATUS = 130


def run() -> None:
    """Run the console script, and exit with its status."""
    status = main()
    gc.freeze()  # skips the slow collection of the libraries' objects at exit
    raise SystemExit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Input errors are printed without a traceback."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if arguments in ([], ["--help"], ["-h"]):
            print(format_help(), flush=True)
            return 0
        # SIGTERM then runs the same cleanup as Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        app = _load_app(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            app(arguments, result_action="return_none")
            sys.stdout.flush()
    except BrokenPipeError:  # as in `sawtopic topics MODEL | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, MissingExtraError, OSError, MemoryError) as error:
        _print_diagnostic("Error", str(error) or "out of memory. Reduce --topics or --max-words.")
        return 1
    except KeyboardInterrupt:
        _print_diagnostic("Stopped", "no file was left partially written.")
        return INTERRUPTED_STATUS
    return 0


def _load_app(arguments: Sequence[str]) -> App:
    """Import the parser and the models with garbage collection paused, which is much faster."""
    module_count, was_enabled = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        from sawtopic.cli.app import create_app

        if not (arguments[0] == "inspect" or {"--help", "-h", "--version"} & {*arguments}):
            import_module("sawtopic.models.registry")
        return create_app(arguments[0])
    finally:
        if len(sys.modules) > module_count:
            gc.freeze()  # imported objects live until exit, so later collections can skip them
        if was_enabled:
            gc.enable()


def _print_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _print_diagnostic("Warning", str(message))


def _print_diagnostic(kind: str, message: str) -> None:
    from sawtopic.cli.terminal import print_message

    print_message(f"{kind}: {message}")
