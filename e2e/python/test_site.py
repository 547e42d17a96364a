"""The documentation site, in Chromium. SITE_SCREENSHOTS names a folder that gets a picture from each test."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

TENON = Path(os.environ.get("TENON_BIN", Path(__file__).parents[2] / "bin")) / "tenon"
PREFIX = "http://127.0.0.1/some/prefix/"
LOANS = "model/model.library.loans"
OFFLINE = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"

expect.set_options(timeout=60_000)


def tenon(project, *arguments):
    done = subprocess.run([TENON, *arguments], cwd=project, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_library(folder):
    return Path(shutil.copytree(Path(__file__).parent / "site_project", folder / "library"))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    project = copy_of_library(tmp_path_factory.mktemp("site"))
    for command in ["run-operation open_desk", "build", "docs generate --static"]:
        tenon(project, *command.split())
    return project


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE.split())


@pytest.fixture
def page(browser, request):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(60_000)
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack))
    # Nothing leaves the machine, and a test that serves files routes them itself.
    page.route(
        re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: (faults.append(route.request.url), route.abort())
    )
    yield page
    if folder := os.environ.get("SITE_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{request.node.name}.png")
    page.close()
    assert faults == []


def host(page, project, route="", **replaced):
    """Shows the site from its three files alone, under a prefix."""
    files = {name: (project / "target" / name).read_text() for name in ["index.html", "manifest.json", "catalog.json"]}
    files |= {name.replace("_", "."): text for name, text in replaced.items()}

    def answer(request):
        text = files.get(request.request.url.removeprefix(PREFIX))
        kind = "text/html" if request.request.is_navigation_request() else "application/json"
        request.fulfill(status=404 if text is None else 200, body=text or "", content_type=kind)

    page.route(PREFIX + "**", answer)
    page.goto(f"{PREFIX}index.html#!/{route}")


def open_static(page, project, route=""):
    alone = shutil.copy(project / "target/static_index.html", project.parent)
    page.goto(f"file://{alone}#!/{route}")


def go(page, route):
    page.evaluate(
        "hash => new Promise(done => { addEventListener('hashchange', () => done()); location.hash = hash; })",
        f"#!/{route}",
    )


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def test_model_page(page, library):
    host(page, library, LOANS)
    expect(page.locator("article > .prose strong")).to_have_text("title")
    expect(page.locator(".facts")).to_contain_text('"library"."main"."loans"')
    columns = section(page, "Columns").locator("tbody tr")
    expect(columns.locator(".name")).to_have_text(["loan_id", "member_id", "title", "lent_on", "due_on", "fine"])
    expect(columns.first.locator("td")).to_have_text(
        ["loan_id", "integer", "The number on the slip.", "uniquenot_null"]
    )
    expect(columns.last).to_contain_text("not in the warehouse")
    expect(section(page, "Depends on").get_by_role("link")).to_have_text(["stg_books", "stg_loans"])
    expect(section(page, "Used by")).to_contain_text("overdue_board")
    expect(section(page, "Tests")).to_contain_text("archive_is_left_out")
    assert page.locator(".kicker .mark").evaluate("mark => getComputedStyle(mark).color") == "rgb(184, 134, 11)"
    expect(page.locator(".code pre")).to_contain_text("{{ due_date('loans.lent_on') }}")
    page.get_by_role("button", name="Compiled").click()
    expect(page.locator(".code pre")).to_contain_text("loans.lent_on + 21")


def test_every_resource_has_a_page_that_fits_a_phone(page, library):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    host(page, library)
    page.locator("h1").wait_for()
    manifest = json.loads((library / "target/manifest.json").read_text())
    parts = ["nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "unit_tests", "groups"]
    routes = {
        f"{node['resource_type']}/{key}": node.get("label") or node["name"]
        for part in parts
        for key, node in manifest[part].items()
    }
    routes |= {
        "macro/macro.library.due_date": "The day of the loan.",
        "source/source.library.desk.loans": "relationships",
        "source_list/desk": "What the front desk records.",
        "list/model": "members.v2",
        "model/model.library.gone%": "Nothing is here",
        "lineage": "15 nodes",
    }
    for route, text in routes.items():
        go(page, route)
        shown = page.locator("main").inner_text()
        assert text in shown and not re.search(r"undefined|\[object|NaN", shown), route
        assert page.locator("main").evaluate("main => main.scrollWidth <= innerWidth"), route
    page.get_by_role("button", name="Show the tree").click()
    page.get_by_role("treeitem", name="loans", exact=True).first.click()
    expect(page.locator("h1")).to_have_text("loans")
    expect(page.get_by_role("tree")).to_be_hidden()


def test_static_file_stands_alone(page, library):
    open_static(page, library)
    expect(page.get_by_role("heading", name="Lending at the library")).to_be_visible()
    expect(page.get_by_alt_text("A shelf")).to_have_js_property("naturalWidth", 120)
    page.get_by_role("link", name="the terms").click()
    page.locator(".prose").get_by_role("link", name="loans").click()
    expect(section(page, "Columns")).to_contain_text("varchar")


def test_keyboard(page, library):
    open_static(page, library)
    title, keys = page.locator("h1"), page.keyboard
    expect(title).to_have_text("library")
    keys.press("/")
    keys.type("scratch")
    expect(page.locator(".results")).to_have_text("0 results")
    keys.press("Control+a")
    keys.type("slip")
    expect(page.get_by_role("option").first).to_contain_text("column description: The number on the slip")
    keys.press("Enter")
    expect(title).to_have_text("loans")

    keys.press("Shift+Tab")
    expect(page.get_by_role("treeitem", name="loans", exact=True)).to_be_focused()
    for key in ["ArrowLeft", "ArrowLeft", "ArrowDown", "ArrowRight", "ArrowDown", "Enter"]:
        keys.press(key)
    expect(title).to_have_text("stg_books")

    page.locator("canvas").focus()
    for key in ["ArrowLeft", "ArrowLeft", "Enter"]:
        keys.press(key)
    expect(title).to_have_text("books")
    page.get_by_role("button", name="Database").press("Enter")
    expect(page.get_by_role("treeitem", name="loan_log")).to_be_visible()


def test_theme_follows_the_system_until_switched(page, library):
    page.emulate_media(color_scheme="dark")
    host(page, library, "lineage")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_selection_agrees_with_ls(page, library):
    open_static(page, library, "lineage")
    status = page.locator(".extent .status")
    for selection in [
        "+loans", "loans+1", "1+members", "@stg_books", "members.v1 books+", "tag:staging,+loans", "staging",
        "marts.*", "library.staging.stg_*", "source:desk+2", "+exposure:overdue_board", "+metric:loan_count",
        "models/marts", "path:models/*/stg_*", "loans.sql", "config.materialized:table", "group:lending", "version:old",
        "access:public", "package:this", "resource_type:seed", "+saved_query:daily_loans", "semantic_model:lending+",
    ]:  # fmt: skip
        arguments = ["--resource-type", "all", "--exclude-resource-type", "test", "unit_test"]
        listed = tenon(library, "ls", "--quiet", "--select", selection, *arguments).split()
        page.get_by_label("Select").fill(selection)
        page.keyboard.press("Enter")
        assert listed and status.inner_text().split()[0] == str(len(listed)), selection
    page.get_by_label("Select").fill("state:modified")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("There is no method “state” here")
    go(page, "overview?g_v=1&g_i=+loans&g_e=books")
    expect(status).to_have_text("4 nodes")
    page.get_by_role("checkbox", name="sources").uncheck()
    page.reload()
    expect(status).to_have_text("3 nodes")


MARKDOWN = {
    "a_b_c and 2 * 3 * 4": "<p>a_b_c and 2 * 3 * 4</p>",
    "***a** b* ~~c~~ **d *e***": "<p><em><strong>a</strong> b</em> <del>c</del> <strong>d <em>e</em></strong></p>",
    "`` a`b `` \\* &lt;&copy;<br><b>c</b><!-- d -->": "<p><code>a`b</code> * &lt;©<br><b>c</b></p>",
    "array<string> <i>x": "<p>array&lt;string&gt; &lt;i&gt;x</p>",
    "Title\r\n---\r\n> a\nb": "<h3>Title</h3><blockquote><p>a\nb</p></blockquote>",
    "3. a\n  - b\n4. c\n\nd": '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol><p>d</p>',
    "~~~\n# a\n~~~\n    *b*": '<pre tabindex="0"><code># a</code></pre><pre tabindex="0"><code>*b*</code></pre>',
    "[*a*][x] [f]\n\n[X]: #y": '<p><a href="#y"><em>a</em></a> [f]</p>',
    "[b](#c_(d) 'e')": '<p><a href="#c_(d)" title="e">b</a></p>',
    "(https://a.example/b_c_).": '<p>(<a href="https://a.example/b_c" target="_blank" rel="noopener noreferrer">'
    "https://a.example/b_c</a>_).</p>",
    "a|b\n-|-:\n`x\\|y`|2": '<div class="scroll"><table><thead><tr><th>a</th><th class="right">b</th></tr></thead>'
    '<tbody><tr><td><code>x|y</code></td><td class="right">2</td></tr></tbody></table></div>',
}


def with_descriptions(project, texts):
    manifest = json.loads((project / "target/manifest.json").read_text())
    columns = {str(i): {"name": str(i), "description": text} for i, text in enumerate(texts)}
    manifest["nodes"]["model.library.loans"]["columns"] = columns
    return json.dumps(manifest)


def test_markdown(page, library):
    host(page, library, LOANS, manifest_json=with_descriptions(library, MARKDOWN))
    rendered = page.locator("td > .prose")
    expect(rendered).to_have_count(len(MARKDOWN))
    assert rendered.evaluate_all("all => all.map(prose => prose.innerHTML)") == list(MARKDOWN.values())


def test_any_text_renders(page, library):
    pieces = ["*", "**", "_", "`", "```", "[", "]", "(", ")", "!", "<b>", "</b>", "<!--", "\n", "- ", "> ", "|", "-|-"]
    pieces += ["1. ", "  ", "\t", "a", "#", "\\", "&amp;", "~~", "\u00a0", "\u2028", "=", "[a]: #b"]
    dice = random.Random(1)
    texts = ["".join(dice.choices(pieces, k=400)) for _ in range(60)] + [piece * 2000 for piece in pieces]
    host(page, library, LOANS, manifest_json=with_descriptions(library, texts))
    expect(page.locator("td > .prose")).to_have_count(len(texts))


def test_project_text_stays_text(page, tmp_path):
    project = copy_of_library(tmp_path)
    markup = "</script><!--<script>window.ran=1</script><img src=x onerror=window.ran=1><b onclick=window.ran=1>"
    scripts = ["javascript:window.ran=1", "<JaVa\tScRiPt:window.ran=1>", "data:text/html,x"]
    text = markup + "".join(f"\n\n[link]({address}) ![image]({address})" for address in scripts)
    exposure = {"name": "board", "label": markup, "type": "dashboard", "owner": {"name": markup}, "url": scripts[0]}
    exposure |= {"description": text, "config": {"tags": [markup], "meta": {markup: markup}}}
    (project / "models/more.yml").write_text(json.dumps({"exposures": [exposure]}))
    tenon(project, "docs", "generate", "--static", "--empty-catalog")
    open_static(page, project, "exposure/exposure.library.board")
    expect(page.locator("h1")).to_have_text(markup)
    expect(page.locator("article > .prose")).to_contain_text("<img src=x onerror=window.ran=1>")
    expect(page.locator("article").locator("script, img, b, a:not([href^='#!/'])")).to_have_count(0)
    # Even markup that did get in could run nothing.
    page.evaluate("document.body.insertAdjacentHTML('beforeend', '<b id=in onclick=window.ran=1></b>')")
    assert page.evaluate("document.getElementById('in').click(), window.ran") is None


def test_a_host_can_add_its_script_to_the_head(page, library):
    index = (library / "target/index.html").read_text()
    listener = "<script>addEventListener('hashchange', () => { window.heard = location.hash; });</script></head>"
    host(page, library, index_html=index.replace("</head>", listener))
    page.get_by_role("link", name="Lineage", exact=True).first.click()
    expect(page.locator("canvas")).to_be_visible()
    assert page.evaluate("window.heard") == "#!/lineage"


def test_missing_files_are_named(page, library):
    host(page, library, LOANS, catalog_json=None)
    expect(page.locator(".warning")).to_contain_text("catalog.json cannot be read: the server answered 404")
    expect(section(page, "Columns")).to_contain_text("The number on the slip.")
    page.goto(f"file://{library}/target/index.html")
    expect(page.get_by_role("alert")).to_contain_text("tenon docs serve")


def test_serve(page, library, tmp_path):
    opener = tmp_path / "opener"
    opener.write_text(f'#!/bin/sh\necho "$1" >{tmp_path}/opened\n')
    opener.chmod(0o755)
    os.mkfifo(tmp_path / "opened")
    command = [TENON, "docs", "serve", "--port", "0", "--project-dir", library, "--profiles-dir", tmp_path]
    with subprocess.Popen(command, env={"BROWSER": opener}, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.split()[-1] for line in server.stdout if "Serving docs at http://127.0.0.1:" in line)
            assert (tmp_path / "opened").read_text().strip() == address
            page.goto(address)
            expect(page.get_by_alt_text("A shelf")).to_have_js_property("naturalWidth", 120)
            assert page.goto(f"{address}/run_results.json").status == 404
            command[4] = address.split(":")[-1]
            second = subprocess.run(command, capture_output=True, text=True, check=False)
            assert second.returncode == 2 and "address already in use" in second.stdout
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait() == 0


def test_two_thousand_models(page, tmp_path):
    project = copy_of_library(tmp_path)
    dice = random.Random(1)
    for n in range(2000):
        layer = n // 400
        parents = [f"m{p}" for p in dice.sample(range(400 * layer - 400, 400 * layer), 2)] if layer else ["books"]
        path = project / f"models/layer{layer}/part{n % 20}/m{n}.sql"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("select 1 from " + ", ".join(f"{{{{ ref('{parent}') }}}}" for parent in parents))
    tenon(project, "docs", "generate", "--static", "--no-compile", "--empty-catalog")
    open_static(page, project, "lineage")
    status, canvas = page.locator(".extent .status"), page.locator("canvas")
    expect(status).to_have_text("2,015 nodes in 15 folders")
    page.get_by_role("button", name="Nodes").click()
    expect(status).to_have_text("2,015 nodes")
    assert page.locator("body *").count() < 500

    page.get_by_label("Select").fill("m0")
    page.keyboard.press("Enter")
    expect(status).to_have_text("1 node")
    canvas.click()
    page.get_by_role("link", name="Its lineage").click()
    expect(status).to_have_text(
        f"{len(tenon(project, 'ls', '-q', '-s', '+m0+', '--indirect-selection=empty').split())} nodes"
    )
    page.keyboard.press("/")
    page.keyboard.type("m1999")
    page.keyboard.press("Enter")
    expect(page.get_by_role("treeitem", name="m1999")).to_be_in_viewport()
