// Markdown's text: emphasis, code, links, images and entities. Of HTML only line breaks,
// comments and a few tags without attributes have an effect; the rest is shown as written.

const INLINE_TOKEN = new RegExp([
  /\\[!-/:-@[-`{-~\n]/, /`+/, /\*+|_+|~~/, /!?\[|\]/, /&#?\w{1,32};/, /<!--/, / {2}\n/,
  /<br ?\/?>/, /<\/?(?:b|i|u|em|strong|code|kbd|sub|sup)>/, /<(?:https?:|mailto:)[^\s<>]+>/, /\bhttps?:\/\/[^\s<>[\]]+/,
].map((pattern) => pattern.source).join("|"), "gi");

const LINK_TARGET = /\(\s{0,9}(?:<([^<>\n]*)>|((?:[^\s()]|\([^\s()]*\))*))(?:\s{1,9}(?:"([^"]{0,999})"|'([^']{0,999})'))?\s{0,9}\)/y;
const LINK_LABEL = /\[([^[\]]{0,200})\]/y;
const PUNCTUATION = /[\p{P}\p{S}]/u;

const entities = new Map();

/** The browser knows the names. It is given one entity and nothing else, and a parsed document runs nothing. */
function entityText(entity) {
  if (!entities.has(entity)) entities.set(entity, new DOMParser().parseFromString(`<pre>${entity}`, "text/html").body.textContent);
  return entities.get(entity);
}

class InlineReader {
  constructor(source, context) {
    Object.assign(this, { source, context, at: 0 });
    /** The text and elements so far. */
    this.output = [];
    /** The marks that wait for their closers, each with its place in the output. */
    this.open = [];
    /** The closers that the rest of the text is known to lack. */
    this.lacking = new Set();
  }

  read() {
    for (;;) {
      INLINE_TOKEN.lastIndex = this.at;
      const match = INLINE_TOKEN.exec(this.source);
      this.output.push(this.source.slice(this.at, match?.index));
      if (!match) return this.output;
      this.at = match.index + match[0].length;
      const made = this.token(match[0]);
      this.output.push(made);
    }
  }

  token(token) {
    if (token.endsWith("\n") || /^<br/i.test(token)) return h("br");
    if (token === "<!--") return this.upTo(/-->/g) === null ? token : null;
    switch (token[0]) {
      case "\\": return token[1];
      case "`": return this.code(token);
      case "*": case "_": case "~": return this.emphasis(token);
      case "!": case "[": return this.wait(token);
      case "]": return this.link();
      case "&": return entityText(token);
      case "<": return token.includes(":") ? outwardLink(token.slice(1, -1), token.slice(1, -1)) : this.tag(token.toLowerCase());
      default: return this.bareAddress(token);
    }
  }

  /** Moves past a closer and returns the text before it, or null if there is none. */
  upTo(closer) {
    closer.lastIndex = this.at;
    const match = !this.lacking.has(closer.source) && closer.exec(this.source);
    if (!match) {
      this.lacking.add(closer.source);
      return null;
    }
    const text = this.source.slice(this.at, match.index);
    this.at = closer.lastIndex;
    return text;
  }

  code(ticks) {
    const text = this.upTo(new RegExp(`(?<!\`)\`{${ticks.length}}(?!\`)`, "g"));
    return text === null ? ticks : h("code", null, text.replaceAll("\n", " ").replace(/^ (.+) $/, "$1"));
  }

  /** Returns a mark as text, which it stays unless a closer comes. */
  wait(mark) {
    if (this.open.length === MAX_MARKDOWN_DEPTH) this.open.shift();
    this.open.push({ mark, place: this.output.length, start: this.at });
    return mark;
  }

  /** Takes what follows an open mark out of the output, and the mark itself. */
  close(opener) {
    this.open.length = this.open.indexOf(opener);
    return this.output.splice(opener.place).slice(1);
  }

  emphasis(run) {
    if (run.length > 3) return run;
    const [before, after] = [this.source[this.at - run.length - 1] ?? " ", this.source[this.at] ?? " "];
    const isWord = (character) => /\S/.test(character) && !PUNCTUATION.test(character);
    // An underscore inside a word, as in order_id, is never emphasis.
    const faces = (inner, outer) => /\S/.test(inner) && (!isWord(outer) || isWord(inner) && run[0] !== "_");
    const [opens, closes] = [faces(after, before), faces(before, after)];
    while (closes && run) {
      const opener = this.open.findLast(({ mark }) => mark[0] === run[0]);
      if (!opener || opens && opener.mark.length + run.length === 3) break;
      const used = Math.min(opener.mark.length, run.length, 2);
      const element = h(run[0] === "~" ? "del" : used === 2 ? "strong" : "em", null, this.close(opener));
      if (opener.mark.length > used) this.output.push(this.wait(opener.mark.slice(used)));
      this.output.push(element);
      run = run.slice(used);
    }
    return run && opens ? this.wait(run) : run;
  }

  tag(token) {
    if (token[1] !== "/") return this.wait(token);
    const opener = this.open.findLast(({ mark }) => mark === token.replace("/", ""));
    return opener ? h(token.slice(2, -1), null, this.close(opener)) : token;
  }

  link() {
    const opener = this.open.findLast(({ mark }) => mark.endsWith("["));
    if (!opener) return "]";
    const destination = this.destination(this.source.slice(opener.start, this.at - 1));
    if (!destination) {
      this.open.splice(this.open.indexOf(opener), 1);
      return "]";
    }
    const content = this.close(opener);
    const { target, title } = destination;
    return opener.mark === "[" ? outwardLink(target, content, title) : this.image(target, h("span", null, content).textContent, title);
  }

  /** Reads what follows a link's text: an address, the label of a definition, or nothing. */
  destination(text) {
    LINK_TARGET.lastIndex = LINK_LABEL.lastIndex = this.at;
    const direct = LINK_TARGET.exec(this.source);
    if (direct) {
      this.at = LINK_TARGET.lastIndex;
      return { target: (direct[1] ?? direct[2]).replace(/\\([^\w\s])/g, "$1"), title: direct[3] ?? direct[4] };
    }
    const label = LINK_LABEL.exec(this.source);
    const defined = this.context.definitions.get((label?.[1] || text).toLowerCase());
    if (defined && label) this.at = LINK_LABEL.lastIndex;
    return defined;
  }

  image(target, alt, title) {
    const src = this.context.assets.get(target.replace(/^\.?\//, "").replaceAll("%20", " "))
      ?? (target.startsWith("data:image/") ? target : safeAddress(target, ["http:", "https:"]));
    return src ? h("img", { src, alt, title, loading: "lazy" }) : alt;
  }

  bareAddress(token) {
    const trailing = token.includes("(") ? ".,:;!?*_~'\"" : ".,:;!?*_~'\")";
    let end = token.length;
    while (trailing.includes(token[end - 1])) end--;
    this.at -= token.length - end;
    return outwardLink(token.slice(0, end), token.slice(0, end));
  }
}
