"""Write what Jinja2, set up as dbt sets it up, makes of each case in this folder.

Run it with a Python that has dbt-core installed, then read the diff.

A case is one line of a .txt file, in which the signs ␊, ␍ and ␉ stand for a line
feed, a carriage return and a tab. The indented line after it is the result: JSON
text, or "error". Cases see the names in names.json. native.txt is rendered as YAML
values are, and holds each result's repr; lenient.txt as while a project is parsed.
"""

import json
import warnings
from pathlib import Path

from dbt_common.clients import jinja  # type: ignore[import-not-found]

FOLDER = Path(__file__).parent
SIGNS = str.maketrans("␊␍␉", "\n\r\t")
INDENT = "    "


def result_of(case: str, mode: str) -> str:
    """Render one case and return its result line."""
    names = json.loads((FOLDER / "names.json").read_text(encoding="utf-8"))
    native = mode == "native"
    environment = jinja.get_environment(capture_macros=mode == "lenient", native=native)
    try:
        value = environment.from_string(case.translate(SIGNS)).render(names)
    except Exception as error:  # noqa: BLE001 - any failure is the expected result
        return f"{INDENT}error {type(error).__name__}"
    return INDENT + json.dumps(repr(value) if native else value, ensure_ascii=False)


def rewrite(path: Path) -> None:
    """Replace the result lines of one file."""
    lines: list[str] = []
    for line in path.read_text(encoding="utf-8").removesuffix("\n").split("\n"):
        if line.startswith(INDENT):
            continue
        lines.append(line)
        if line and not line.startswith("# "):
            lines.append(result_of(line, path.stem))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    """Rewrite every file of cases."""
    warnings.simplefilter("ignore")
    # dbt hides a template's own macros behind a prefix; the cases call them by name.
    jinja.get_dbt_macro_name = str
    for path in sorted(FOLDER.glob("*.txt")):
        rewrite(path)


if __name__ == "__main__":
    main()
