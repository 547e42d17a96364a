"""Each shell completes a line on a terminal, and then prints the words that it holds."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

BIN = Path(os.environ.get("TENON_BIN", Path(__file__).parents[2] / "bin"))

SHELLS = {
    "bash": ("--norc", "source <(tenon completion bash)"),
    "zsh": ("--no-rcs", "autoload -U compinit; compinit -D -u; source <(tenon completion zsh)"),
    "fish": ("--no-config", "tenon completion fish | source"),
}

LINES = {
    "docs gen\t--stati\t": "docs generate --static",
    "run --log-format=js\t": "run --log-format=json",
    "run -s stg_b\t+stg_l\t": "run -s stg_books +stg_loans",
    "run -s tag:daily,stg_b\t": "run -s tag:daily,stg_books",
    "run -s resource_\tseed": "run -s resource_type:seed",
    "run --state snap\tx": "run --state snapshots/x",
    "source freshness -o dbt_p\t": "source freshness -o dbt_project.yml",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(shell, tmp_path):
    option, load = SHELLS[shell]
    project = shutil.copytree(Path(__file__).parent / "site_project", tmp_path / "library")
    echo = tmp_path / "tenon"
    echo.write_text(f'#!/bin/sh\ncase $1 in *complet*) exec {BIN}/tenon "$@";; esac\necho "<<$*>>"\n')
    echo.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}
    terminal, inside = pty.openpty()
    process = subprocess.Popen(
        [shell, option, "-i"], cwd=project, env=environment, preexec_fn=lambda: os.login_tty(inside)
    )

    def enter(keys):
        os.write(terminal, keys.encode() + b"\n")
        shown = b""
        while not (words := re.search(rb"<<(.*)>>", shown)):
            assert select.select([terminal], [], [], 60)[0], shown
            shown += os.read(terminal, 4096)
        return words[1].decode()

    try:
        enter(f"{load}; tenon ready")
        assert {keys: enter(f"tenon {keys}") for keys in LINES} == LINES
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(inside)
