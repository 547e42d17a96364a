// Loads the project, and shows the page that the address names.

/** Reads a file that stands beside the page, unless the page carries it. */
async function readArtifact(name) {
  const carried = document.getElementById(name);
  if (carried) return JSON.parse(carried.textContent);
  if (location.protocol === "file:") {
    throw new Error("a browser lets no page from the disk read other files. Run `tenon docs serve`, or open the static_index.html of `tenon docs generate --static`");
  }
  const response = await fetch(name, { cache: "no-cache" });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response.json();
}

/**
 * Forbids all further scripts, in case a description ever found a way to bring one. The policy
 * is set only now so that a host, such as Airflow, can still put its own script in the page's head.
 */
function forbidScripts() {
  document.head.append(h("meta", {
    "http-equiv": "Content-Security-Policy",
    content: "script-src 'none'; object-src 'none'; frame-src 'none'; base-uri 'none'; form-action 'none'",
  }));
}

function themeButton() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)");
  const repaint = () => document.querySelector(".graph")?.dispatchEvent(new Event("themechange"));
  const remembered = (action) => {
    try {
      return action(localStorage);
    } catch {
      return null; // A sandboxed frame has no storage.
    }
  };
  preferred.addEventListener("change", repaint);
  root.style.colorScheme = remembered((storage) => storage.getItem("tenon-theme")) ?? "";
  return iconButton("theme", "Switch between light and dark", () => {
    const dark = root.style.colorScheme ? root.style.colorScheme === "dark" : preferred.matches;
    root.style.colorScheme = dark ? "light" : "dark";
    remembered((storage) => storage.setItem("tenon-theme", root.style.colorScheme));
    repaint();
  });
}

function readRoute() {
  const [, view, name, query] = /^#!?\/([^/?#]*)\/?([^?#]*)\??([^#]*)/.exec(location.hash) ?? [];
  // URLSearchParams decodes leniently, where decodeURIComponent would throw.
  const decoded = new URLSearchParams(`name=${(name ?? "").replace(/[+&]/g, encodeURIComponent)}`).get("name");
  const parameters = new URLSearchParams(query);
  if (parameters.get("g_v") !== "1") return { view: view || "overview", name: decoded, parameters };
  // This is how dbt's site links to its graph, with a bare + for itself.
  const links = new URLSearchParams(query.replaceAll("+", "%2B"));
  return { view: "lineage", parameters: new URLSearchParams({ select: links.get("g_i") ?? "", exclude: links.get("g_e") ?? "" }) };
}

function pageAt(project, { view, name, parameters }) {
  switch (view) {
    case "overview": return overviewPage(project, name);
    case "lineage": return new LineagePage(project, parameters).element;
    case "list": return listPage(project, name, parameters.get("package"));
    case "source_list": return sourcePage(project, name);
    default: return project.byId.has(name) && resourcePage(project, project.byId.get(name));
  }
}

function showSite(site, project, warning) {
  const [tree, searchBox, main] = [new Tree(project), new SearchBox(project), h("main", { tabindex: -1 })];
  const setMenu = (open) => menu.setAttribute("aria-expanded", document.body.classList.toggle("menu-open", open));
  const menu = iconButton("menu", "Show the tree", () => {
    setMenu();
    tree.active?.row.focus();
  });
  fill(site,
    h("button", { type: "button", class: "skip button", onclick: () => main.focus() }, "Skip to the page"),
    h("header", { class: "top" },
      menu,
      h("a", { class: "brand", href: address("overview"), "aria-label": `${project.name}: overview` }, icon("logo"), h("span", null, project.name)),
      searchBox.element,
      h("a", { class: "button", href: lineageAddress(), "aria-label": "Lineage" }, icon("lineage"), h("span", null, "Lineage")),
      themeButton()),
    tree.element,
    main);

  const navigate = () => {
    const route = readRoute();
    const inTree = tree.list.contains(document.activeElement) && !document.body.classList.contains("menu-open");
    const content = pageAt(project, route) || missingPage(route.name || route.view);
    fill(main, warning && h("p", { class: "warning" }, warning), content).scrollTo(0, 0);
    document.title = [...new Set([content.querySelector("h1").textContent, project.name])].join(" · ");
    setMenu(false);
    tree.reveal(project.byId.get(route.name));
    return inTree ? tree.active.row : main;
  };
  addEventListener("hashchange", () => navigate().focus());
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=checkbox])");
    if (event.key === "/" && !typing || event.key === "k" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      searchBox.input.focus();
      searchBox.input.select();
    } else if (event.key === "Escape" && document.body.classList.contains("menu-open")) {
      setMenu(false);
      menu.focus();
    }
  });
  tree.list.addEventListener("click", ({ target }) => target.closest("[aria-current]") && setMenu(false));
  main.addEventListener("click", (event) => {
    // A link to a heading of the same description must not be taken for a route.
    const anchor = event.target.closest(".prose a")?.getAttribute("href").match(/^#([\w-]+)$/)?.[1];
    if (!anchor) return;
    event.preventDefault();
    const slug = (heading) => heading.textContent.toLowerCase().replace(/[^\w\s-]/g, "").replace(/\s/g, "-");
    [...main.querySelectorAll("h2, h3, h4, h5, h6")].find((heading) => slug(heading) === anchor)?.scrollIntoView();
  });
  navigate();
}

async function start() {
  forbidScripts();
  const site = document.getElementById("site");
  const [manifest, catalog] = await Promise.allSettled(["manifest.json", "catalog.json"].map(readArtifact));
  try {
    if (manifest.reason) throw manifest.reason;
    if (!manifest.value?.nodes) throw new Error("it lists no nodes");
    const assets = JSON.parse(document.getElementById("assets")?.textContent ?? "{}");
    const warning = catalog.reason && `The warehouse's columns are missing, because catalog.json cannot be read: ${catalog.reason.message}.`
      || catalog.value?.errors?.length > 0 && `The catalog is incomplete: ${catalog.value.errors[0]}`;
    showSite(site, new Project(manifest.value, catalog.value, assets), warning);
  } catch (error) {
    fill(site, h("p", { class: "notice", role: "alert" }, `Cannot show manifest.json: ${error.message}.`));
  }
}
