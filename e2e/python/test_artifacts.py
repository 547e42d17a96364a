"""An outside reader, generated from dbt's published schemas, must accept each artifact."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from dbt_artifacts_parser import parser

REPOSITORY = Path(__file__).parents[2]
TENON = Path(os.environ.get("TENON_BIN", REPOSITORY / "bin")) / "tenon"

MORE_RESOURCES = """
sources:
  - name: shop
    schema: main
    tables:
      - name: till_lines
        config: {loaded_at_field: sold_at, freshness: {warn_after: {count: 1, period: day}}}
      - name: missing
        config: {loaded_at_field: sold_at, freshness: {warn_after: {count: 1, period: day}}}
exposures:
  - {name: board, type: dashboard, owner: {name: Finance}, depends_on: [ref('product_sales')]}
groups:
  - {name: finance, owner: {name: Finance}}
"""


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    project = tmp_path_factory.mktemp("artifacts") / "bakery"
    leftovers = shutil.ignore_patterns("target", "logs", "*.duckdb*")
    shutil.copytree(REPOSITORY / "examples/bakery", project, ignore=leftovers)
    (project / "models/more.yml").write_text(MORE_RESOURCES)
    (project / "models/broken.sql").write_text("select missing_column")
    (project / "models/after_broken.sql").write_text("select * from {{ ref('broken') }}")
    for command, code in [("build", 1), ("source freshness", 1), ("docs generate", 0), ("build", 1)]:
        done = subprocess.run([TENON, *command.split()], cwd=project, capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stdout + done.stderr
    return project / "target"


def read(path):
    return json.loads(path.read_text())


def test_manifest(target):
    manifest = parser.parse_manifest_v12(read(target / "manifest.json"))
    assert manifest.nodes["model.bakery.sales"].compiled
    assert set(manifest.exposures) == {"exposure.bakery.board"}


def test_run_results(target):
    results = parser.parse_run_results_v6(read(target / "run_results.json")).results
    assert {result.status.value for result in results} == {"success", "pass", "error", "skipped", "no-op"}


def test_sources(target):
    results = parser.parse_sources_v3(read(target / "sources.json")).results
    assert {result.status.value for result in results} == {"warn", "runtime error"}


def test_catalog(target):
    catalog = parser.parse_catalog_v1(read(target / "catalog.json"))
    assert list(catalog.nodes["seed.bakery.products"].columns) == ["product_code", "name", "category", "price_cents"]
