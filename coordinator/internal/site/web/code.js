// Code, coloured by a few patterns. Each runs to its closer or to the end, so none backtracks.

const SQL_KEYWORDS = `all and as asc between by case cast create cross current_date current_timestamp delete desc distinct else end
  except exists false filter from full group having ilike in inner insert intersect interval into is join lateral left like limit
  merge not null offset on or order outer over partition qualify recursive right select set table then true union update using
  values view when where window with`;

const PYTHON_KEYWORDS = `and as assert break class continue def elif else except False finally for from if import in is lambda None
  not or pass raise return True try while with yield`;

function grammar(keywords, flags, tokens) {
  const all = { ...tokens, number: /\b\d+(?:\.\d+)?\b/, keyword: new RegExp(`\\b(?:${keywords.split(/\s+/).join("|")})\\b`) };
  return new RegExp(Object.entries(all).map(([name, pattern]) => `(?<${name}>${pattern.source})`).join("|"), flags);
}

const GRAMMARS = new Map(Object.entries({
  sql: grammar(SQL_KEYWORDS, "gi", {
    comment: /--.*|\/\*[^]*?(?:\*\/|$)|\{#[^]*?(?:#\}|$)/,
    jinja: /\{\{[^]*?(?:\}\}|$)|\{%[^]*?(?:%\}|$)/,
    string: /'[^']*'?/,
    name: /"[^"\n]*"?/,
  }),
  python: grammar(PYTHON_KEYWORDS, "g", {
    comment: /#.*/,
    string: /"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?/,
  }),
}));

/** Longer code is shown without colours, which would take an element for every few characters. */
const MAX_COLORED_CHARACTERS = 200_000;

function codeBlock(text, language) {
  const pattern = text.length <= MAX_COLORED_CHARACTERS && GRAMMARS.get(language);
  const parts = [];
  let at = 0;
  for (const match of pattern ? text.matchAll(pattern) : []) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(at, match.index), h("span", { class: `token-${kind}` }, match[0]));
    at = match.index + match[0].length;
  }
  return h("pre", { tabindex: 0 }, h("code", null, parts, text.slice(at)));
}

/** Shows one of several forms of some code, such as its source and what that compiles to. */
function codeViewer(forms, language) {
  const names = Object.keys(forms).filter((name) => forms[name]?.trim());
  if (names.length === 0) return null;
  const body = h("div");
  const show = (name) => {
    fill(body, codeBlock(forms[name].replace(/^\s*\n/, "").trimEnd(), language));
    fill(copy, "Copy");
  };
  const copy = h("button", {
    type: "button",
    class: "plain",
    async onclick() {
      try {
        await navigator.clipboard.writeText(body.textContent);
        fill(copy, "Copied");
      } catch {
        // Browsers keep the clipboard from pages that are served over plain HTTP.
        getSelection().selectAllChildren(body);
        fill(copy, "Selected");
      }
    },
  });
  show(names[0]);
  return h("div", { class: "code" }, h("div", { class: "bar" }, switcher("Form of the code", names, names[0], show), copy), body);
}
