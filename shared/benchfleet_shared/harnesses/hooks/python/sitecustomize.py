"""Python imports this as it starts, if its folder is on PYTHONPATH. It loads the other hooks."""

import contextlib
import os
import sys


def _load_hooks() -> None:
    if os.environ.get("BENCH_IMPORTS"):
        import benchfleet_imports  # noqa: F401
    # Under `python -m asv`, the module's name is not yet in sys.argv.
    words = getattr(sys, "orig_argv", None) or getattr(sys, "argv", [])
    if os.environ.get("BENCH_ASV") and "asv" in map(os.path.basename, words) and "run" in words:
        import multiprocessing

        # With Python 3.14's default, importing asv starts a helper process that outlives it.
        multiprocessing.set_start_method("fork", force=True)
        import benchfleet_asv  # noqa: F401
    if os.environ.get("BENCH_LOCKSTEP") and "benchmark.py" in map(os.path.basename, words):
        with contextlib.suppress(ImportError):  # Before 0.6, asv has no asv_runner.
            import benchfleet_lockstep_asv  # noqa: F401
    if output := os.environ.get("BENCH_PROFILE_PROCESS"):
        from benchfleet_profile import profile_until_exit

        profile_until_exit(output)


def _load_shadowed_sitecustomize() -> None:
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec(__name__, [each for each in sys.path if each != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


_load_shadowed_sitecustomize()
_load_hooks()
