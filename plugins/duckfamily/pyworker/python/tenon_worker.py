"""Runs one Python model or test after another, for the adapter that started it."""

from __future__ import annotations

import ast
import contextlib
import faulthandler
import importlib
import linecache
import os
import sys
import traceback
import types
from typing import Any

from tenon_host import Host, HostError, Job, Link, ModelError, Runtime

OWN_FOLDER = os.path.dirname(os.path.abspath(__file__))
# Pickle and dataclasses look a class's module up by name.
MODULE_NAME = "dbt_model"


def source_of(job: Job) -> str:
    """Gives the code with each line under the number that it has in the user's file."""
    return "\n" * (job.first_line - 1) + job.code


def function_name(job: Job) -> str:
    return "test" if job.test else "model"


def run(job: Job, host: Host) -> dict[str, Any]:
    sys.path.extend(path for path in job.module_paths if path not in sys.path)
    source = source_of(job)
    # A cached file with no time is never read from disk.
    linecache.cache[job.file] = (len(source), None, source.splitlines(True), job.file)
    code = compile(source, job.file, "exec", dont_inherit=True)
    runtime: Runtime = importlib.import_module(job.session).Runtime(host)
    with contextlib.closing(runtime):
        module = sys.modules[MODULE_NAME] = types.ModuleType(MODULE_NAME)
        module.__file__ = os.path.abspath(job.file)
        exec(code, vars(module))
        result = getattr(module, function_name(job))(module.dbtObj(runtime.load), runtime.session)
        if job.test and isinstance(result, bool):
            return {"query": f"select false as passed where {not result}", "verdict": True}
        return {"query": runtime.save(result)}


def return_line(job: Job) -> int:
    """Gives the line to blame for a lazy result, which fails only after the function has returned."""
    for statement in ast.parse(source_of(job)).body:
        if isinstance(statement, ast.FunctionDef) and statement.name == function_name(job):
            return statement.body[-1].lineno
    return job.first_line


def is_users(frame: traceback.FrameSummary, job: Job) -> bool:
    generated = frame.filename == job.file and (frame.lineno or 0) > job.last_line
    return not generated and not frame.filename.startswith((OWN_FOLDER, "<frozen importlib"))


def describe(error: BaseException, job: Job) -> dict[str, Any]:
    """Tells of an exception by the user's own lines."""
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link is not None:
        link.stack[:] = [frame for frame in link.stack if is_users(frame, job)]
        link = link.__cause__ or link.__context__
    lines = [frame.lineno for frame in report.stack if frame.filename == job.file]
    summary, hint = "".join(traceback.format_exception_only(type(error), error)).strip(), ""
    if isinstance(error, (ModelError, HostError)):
        summary, hint = str(error), getattr(error, "hint", "")
    elif isinstance(error, ModuleNotFoundError):
        hint = f"install it for {sys.executable}, or choose another Python with the profile key `python`"
    if isinstance(error, SyntaxError) and error.filename == job.file:
        return {"error": f"{type(error).__name__}: {error.msg}\n{(error.text or '').rstrip()}", "line": error.lineno}
    if lines and not isinstance(error, (ModelError, HostError)):
        summary += "\n" + "".join(report.format()).rstrip().removesuffix(summary).rstrip()
    if not lines and isinstance(error, ImportError):
        return {"error": f"Python models need a package that cannot be loaded: {summary}", "hint": hint}
    return {"error": summary, "hint": hint, "line": lines[-1] if lines else return_line(job)}


def serve() -> None:
    link = Link(os.path.dirname(OWN_FOLDER))
    faulthandler.enable()
    folder = os.getcwd()
    outcome: dict[str, Any] = {"ready": True}
    while True:
        job = Job(**link.exchange(outcome))
        host = Host(link, job)
        try:
            outcome = run(job, host)
        except BaseException as error:
            outcome = describe(error, job)
        host.ended = True
        # The next model must find neither this one's data in memory nor its changes to the process.
        sys.modules.pop(MODULE_NAME, None)
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        os.chdir(folder)
        link.end_output()


if __name__ == "__main__":
    serve()
