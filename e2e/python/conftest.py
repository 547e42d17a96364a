import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

TENON = Path(os.environ.get("TENON_BIN", Path(__file__).parents[2] / "bin")) / "tenon"


class Project:
    """A project named shop, whose Python models run in the Python that runs the tests."""

    def __init__(self, folder: Path, target: dict[str, object]) -> None:
        self.folder = folder / "shop"
        # The worker's files go here, so that a test can see that none is left.
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.environment = {**os.environ, "TENON_PYTHON": sys.executable, "TMPDIR": str(self.temporary)}
        profile = {"shop": {"target": "dev", "outputs": {"dev": {"threads": 2, **target}}}}
        self.write({"dbt_project.yml": "name: shop\nprofile: shop\n", "profiles.yml": json.dumps(profile)})

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [TENON, *arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments: str, code: int = 0) -> str:
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert process.returncode == code, output
        assert not list(self.temporary.iterdir())
        return output

    def rows(self, query: str) -> list[tuple[object, ...]]:
        shown = self.run("show", "--quiet", "--output", "json", "--limit", "-1", "--inline", query)
        return [tuple(row.values()) for row in json.loads(shown)["show"]]

    def results(self) -> dict[str, dict[str, str]]:
        results = json.loads((self.folder / "target/run_results.json").read_text())["results"]
        return {result["unique_id"].split(".")[2]: result for result in results}


TARGETS: dict[str, dict[str, object]] = {
    "duckdb": {
        "type": "duckdb",
        "path": "shop.duckdb",
        "module_paths": ["lib"],
        "settings": {"TimeZone": "Asia/Tokyo"},
    },
    "lake": {"type": "polars", "catalog_type": "local", "root": "lake", "schema": "main"},
}


@pytest.fixture
def duck(tmp_path: Path) -> Project:
    return Project(tmp_path, TARGETS["duckdb"])


@pytest.fixture
def lake(tmp_path: Path) -> Project:
    return Project(tmp_path, TARGETS["lake"])


@pytest.fixture(params=list(TARGETS))
def project(request: pytest.FixtureRequest, tmp_path: Path) -> Project:
    return Project(tmp_path, TARGETS[request.param])
