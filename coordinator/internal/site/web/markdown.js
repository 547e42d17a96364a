// Markdown's blocks: CommonMark's, with GitHub's tables and task lists. The result is
// elements, never HTML text, so a description has no way to bring markup of its own.

/** Quotes, lists and emphasis that lie deeper than this stay text. */
const MAX_MARKDOWN_DEPTH = 24;

const FENCE = /^( {0,3})(`{3,}(?!.*`)|~{3,})\s*(\S*)/;
const HEADING = /^ {0,3}(#{1,6})(?: (.*))?$/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,}$/;
const UNDERLINE = /^ {0,3}(=+|-+)$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3})([-+*]|\d{1,9}[.)])( {1,4}(?! )| |$)/;
const DEFINITION = /^ {0,3}\[([^\]]{1,200})\]: *<?([^\s<>]+)>?(?: +["'(](.*)["')])?$/;

function markdown(text, assets) {
  const lines = String(text).split(/\r\n?|\n/).map((line) => line.replace(/^[ \t]+/, (indent) => indent.replaceAll("\t", "    ")));
  const context = { assets, definitions: new Map(), pending: [] };
  const root = h("div", { class: "prose" }, new BlockReader(lines, context, 0).read());
  // A link may be defined after its use, so text is read once all blocks are known.
  for (const [element, source] of context.pending) fill(element, new InlineReader(source, context).read());
  root.normalize();
  return root;
}

const indentOf = (line) => line.length - line.trimStart().length;

function tableCells(line) {
  return line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

class BlockReader {
  constructor(lines, context, depth) {
    Object.assign(this, { lines, context, depth, at: 0 });
  }

  /** The current line without trailing spaces, or undefined at the end. */
  get line() {
    return this.lines[this.at]?.trimEnd();
  }

  read() {
    const blocks = [];
    while (this.line !== undefined) blocks.push(this.block());
    return blocks;
  }

  block() {
    const line = this.line;
    const nests = this.depth < MAX_MARKDOWN_DEPTH;
    if (indentOf(line) >= 4) return this.indentedCode();
    if (FENCE.test(line)) return this.fencedCode();
    if (nests && QUOTE.test(line)) return this.quote();
    if (nests && ITEM.test(line) && !RULE.test(line)) return this.list();
    if (this.atTable()) return this.table();
    this.at++;
    if (line === "") return null;
    if (RULE.test(line)) return h("hr");
    const heading = HEADING.exec(line);
    if (heading) return this.heading(heading[1].length, (heading[2] ?? "").replace(/(^| )#+$/, ""));
    const definition = DEFINITION.exec(line);
    if (!definition) return this.paragraph(this.lines[this.at - 1]);
    this.context.definitions.set(definition[1].toLowerCase(), { target: definition[2], title: definition[3] });
    return null;
  }

  text(tag, source, attributes) {
    const element = h(tag, attributes);
    this.context.pending.push([element, source.trim()]);
    return element;
  }

  /** The page's own title is the only first-level heading. */
  heading(level, source) {
    return this.text(`h${Math.min(level + 1, 6)}`, source);
  }

  nested(lines) {
    return new BlockReader(lines, this.context, this.depth + 1).read();
  }

  takeWhile(belongs) {
    const start = this.at;
    while (this.line !== undefined && belongs(this.line)) this.at++;
    return this.lines.slice(start, this.at);
  }

  continuesParagraph() {
    const line = this.line;
    if (!line || [FENCE, HEADING, RULE, QUOTE].some((pattern) => pattern.test(line)) || this.atTable()) return false;
    return !/^ {0,3}([-+*]|1[.)]) +\S/.test(line);
  }

  paragraph(first) {
    const source = [first, ...this.takeWhile((line) => !UNDERLINE.test(line) && this.continuesParagraph())]
      .map((line) => line.trimStart()).join("\n");
    if (!UNDERLINE.test(this.line ?? "")) return this.text("p", source);
    return this.heading(this.lines[this.at++].includes("=") ? 1 : 2, source);
  }

  indentedCode() {
    const lines = this.takeWhile((line) => line === "" || indentOf(line) >= 4);
    return codeBlock(lines.map((line) => line.slice(4)).join("\n").trimEnd());
  }

  fencedCode() {
    const [, indent, fence, language] = FENCE.exec(this.lines[this.at++]);
    const closes = (line) => line.trimStart().startsWith(fence) && /^ {0,3}(`+|~+)$/.test(line);
    const lines = this.takeWhile((line) => !closes(line));
    this.at++;
    return codeBlock(lines.map((line) => line.slice(Math.min(indent.length, indentOf(line)))).join("\n"), language.toLowerCase());
  }

  quote() {
    const lines = this.takeWhile((line) => QUOTE.test(line) || this.continuesParagraph());
    return h("blockquote", null, this.nested(lines.map((line) => line.replace(QUOTE, ""))));
  }

  list() {
    const marker = ITEM.exec(this.line)[2];
    const items = [];
    while (ITEM.exec(this.line ?? "")?.[2].at(-1) === marker.at(-1) && !RULE.test(this.line)) items.push(this.item());
    return marker.length === 1 ? h("ul", null, items) : h("ol", { start: parseInt(marker, 10) }, items);
  }

  item() {
    const [opening, indent] = ITEM.exec(this.line);
    const first = this.lines[this.at++].slice(opening.length);
    // People indent a sublist by two spaces under "1." too.
    const inside = (line) => indentOf(line) >= Math.min(opening.length, indent.length + 2);
    const lazy = (line) => this.lines[this.at - 1].trim() !== "" && !ITEM.test(line) && this.continuesParagraph();
    const rest = this.takeWhile((line) => line === "" || inside(line) || lazy(line))
      .map((line) => line.slice(Math.min(opening.length, indentOf(line))));
    const task = /^\[([ xX])\] /.exec(first);
    const box = task && h("input", { type: "checkbox", disabled: true, checked: task[1] !== " " });
    return h("li", { class: task && "task" }, box, this.nested([first.slice(task?.[0].length), ...rest]));
  }

  atTable() {
    const below = this.lines[this.at + 1];
    if (!this.line.includes("|") || !below?.includes("|")) return false;
    const rules = tableCells(below);
    return rules.every((rule) => /^:?-+:?$/.test(rule)) && rules.length === tableCells(this.line).length;
  }

  table() {
    const [head, rules] = [this.lines[this.at++], this.lines[this.at++]].map(tableCells);
    const alignments = rules.map((rule) => rule.endsWith(":") && (rule.startsWith(":") ? "center" : "right"));
    const row = (tag, cells) =>
      h("tr", null, cells.slice(0, head.length).map((cell, i) => this.text(tag, cell, { class: alignments[i] })));
    const body = this.takeWhile((line) => line.includes("|")).map((line) => row("td", tableCells(line)));
    return h("div", { class: "scroll" }, h("table", null, h("thead", null, row("th", head)), h("tbody", null, body)));
  }
}
