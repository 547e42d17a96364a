// The part of dbt's selection syntax that needs nothing but the manifest.

class SelectorError extends Error {}

/** Compiles a pattern whose stars stand for any number of the given character. */
function wildcard(pattern, character = ".") {
  const source = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&")
    .replace(/\*+|\?/g, (mark) => (mark === "?" ? "." : mark === "*" ? `${character}*` : ".*"));
  const expression = new RegExp(`^${source}$`);
  return (text) => text != null && expression.test(text);
}

/** Matches a path and all that lies under it. */
function underPath(pattern, separator, character) {
  const [whole, below] = [wildcard(pattern, character), wildcard(`${pattern}${separator}**`, character)];
  return (path) => whole(path) || below(path);
}

function matchFqn(value) {
  const under = underPath(value, ".");
  return (node) => node.resource_type !== "source" && (
    [node.name, labelOf(node), labelOf(node).replace(".v", "_v")].includes(value)
    || under(node.fqn.join(".")) || under(node.fqn.slice(1).join(".")));
}

function matchSource(value) {
  const parts = value.split(".");
  const tests = (parts.length > 2 ? parts : ["*", parts[0], parts[1] ?? "*"]).map((part) => wildcard(part));
  return (node) => node.resource_type === "source"
    && [node.package_name, node.source_name, node.name].every((name, i) => tests[i](name));
}

const matchNamed = (kind) => (value) => {
  const test = wildcard(value.includes(".") ? value : `*.${value}`);
  return (node) => node.resource_type === kind && test(`${node.package_name}.${node.name}`);
};

const matchAny = (valuesOf, compile = wildcard) => (value) => {
  const test = compile(value);
  return (node) => [valuesOf(node)].flat().some(test);
};

function versionState({ version, latest_version: latest, resource_type: kind }) {
  if (kind !== "model") return null;
  if (version == null) return "none";
  const order = collator.compare(String(version), String(latest));
  return order === 0 ? "latest" : order > 0 ? "prerelease" : "old";
}

const fileNameOf = (node) => (node.original_file_path ?? "").split(/[\\/]/).at(-1);

const SELECTOR_METHODS = new Map(Object.entries({
  fqn: matchFqn,
  tag: matchAny((node) => tagsOf(node)),
  path: matchAny((node) => [...folderOf(node), fileNameOf(node)].join("/"), (value) => underPath(value.replace(/^\.\/|\/$/g, ""), "/", "[^/]")),
  file: matchAny((node) => [fileNameOf(node), fileNameOf(node).replace(/\.\w+$/, "")]),
  package: (value, project) => matchAny((node) => node.package_name)(value === "this" ? project.name : value),
  resource_type: matchAny((node) => node.resource_type),
  group: matchAny((node) => groupOf(node)),
  access: matchAny((node) => node.access),
  version: matchAny(versionState),
  source: matchSource,
  ...Object.fromEntries(["exposure", "metric", "semantic_model", "saved_query", "function"].map((kind) => [kind, matchNamed(kind)])),
}));

function matcher(project, method, value) {
  method ??= value.includes("/") ? "path" : /\.(sql|py|csv)$/i.test(value) ? "file" : "fqn";
  if (method.startsWith("config.")) {
    return matchAny((node) => method.split(".").reduce((holder, key) => holder?.[key], node))(value);
  }
  if (SELECTOR_METHODS.has(method)) return SELECTOR_METHODS.get(method)(value, project);
  throw new SelectorError(`There is no method “${method}” here. Use ${[...SELECTOR_METHODS.keys()].join(", ")} or config.KEY.`);
}

/** Returns what lies within so many steps of the starts, and the starts themselves. */
function reach(starts, neighboursOf, steps = Infinity) {
  const found = new Set(starts);
  for (let edge = [...found]; edge.length > 0 && steps > 0; steps--) {
    edge = edge.flatMap(neighboursOf).filter((node) => !found.has(node) && found.add(node));
  }
  return found;
}

function selectTerm(project, term) {
  const parts = /^(@)?(?:(\d*)\+)?(?:([\w.]+):)?([^+]+)(?:\+(\d*))?$/.exec(term);
  if (!parts) throw new SelectorError(`“${term}” is not a selector. Write a name, with + before it for its parents or after it for its children.`);
  const [, withChildrensParents, up, method, value, down] = parts;
  const matched = project.graphNodes.filter(matcher(project, method, value));
  const parents = (node) => project.parentsOf(node).filter(inGraph);
  const children = (node) => project.childrenOf(node).filter(inGraph);
  if (withChildrensParents) return reach(reach(matched, children), parents);
  const steps = (digits) => (digits === undefined ? 0 : Number(digits || Infinity));
  return new Set([...reach(matched, parents, steps(up)), ...reach(matched, children, steps(down))]);
}

/** Returns the set of nodes that a selection means: spaces join, and commas intersect. */
function selectNodes(project, selection) {
  return new Set(selection.split(/\s+/).filter(Boolean).flatMap((word) => {
    const [first, ...others] = word.split(",").map((term) => selectTerm(project, term));
    return [...first].filter((node) => others.every((set) => set.has(node)));
  }));
}

/** Keeps a name that holds the syntax's own characters in one term. */
const selectable = (text) => text.replace(/[\s,+@:]/g, "?");

/** Returns a short selector for one node. */
function selectorOf(project, node) {
  const kind = node.resource_type;
  const short = SELECTOR_METHODS.has(kind) ? `${kind}:${selectable(labelOf(node))}` : selectable(labelOf(node));
  if (selectNodes(project, short).size === 1) return short;
  if (SELECTOR_METHODS.has(kind)) return `${kind}:${selectable(`${node.package_name}.${labelOf(node)}`)}`;
  return selectable(node.fqn.join("."));
}
