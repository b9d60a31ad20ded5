// Untrusted text as DOM nodes. Nothing in this page parses a string as HTML.

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// Beyond these, text is shown whole but not typeset, so that no reply can stall the page.
const MOST_CHARACTERS = 30000;
const MOST_FORMULAS = 400;
const LONGEST_FORMULA = 2000;
// Laying out a few hundred nested roots crashes the tab.
const DEEPEST = 80;
const UP_TO = `{1,${LONGEST_FORMULA}}?`;
const FORMULA = new RegExp(
  [
    String.raw`\$\$([^]${UP_TO})\$\$`,
    String.raw`\\\[([^]${UP_TO})\\\]`,
    String.raw`(\\begin\{(?:align|equation|cases|array|gather)[^]${UP_TO}\\end\{[a-z*]+\})`,
    String.raw`\\\(([^]${UP_TO})\\\)`,
    // A digit after the second dollar sign means two prices.
    String.raw`(?<!\\)\$([^$\n]${UP_TO})\$(?!\d)`,
    String.raw`(\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})`,
  ].join("|"),
  "g",
);
// Macros and counts of columns can grow without bound, and phantoms hide what a reply says.
const REFUSED = /\\(?:[gex]?def|let|futurelet|(?:re)?newcommand|providecommand|[hv]?phantom)(?![a-z])|align(?:ed)?at/i;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const CHINESE = /[\u4e00-\u9fff]/;
const LATIN_RUN = /([-(\[|<]*[A-Za-z0-9](?:[ -~]*[A-Za-z0-9)\]|}>"])?)/;

const view = { typeset: true };

const depth = (node) => 1 + Math.max(0, ...Array.from(node.children, depth));

function formula(source, latex, displayMode) {
  const node = element("span", { dir: "ltr" });
  if (REFUSED.test(latex) || latex.length > LONGEST_FORMULA) return element("bdi", {}, source);
  try {
    katex.render(latex, node, { displayMode, trust: false, strict: false, maxSize: 10 });
    if (depth(node) > DEEPEST) node.textContent = source;
  } catch {
    node.textContent = source;
  }
  return node;
}

// Strings and typeset formulas, in order.
function pieces(text) {
  const found = [];
  let end = 0;
  for (const match of view.typeset ? text.slice(0, MOST_CHARACTERS).matchAll(FORMULA) : []) {
    const group = match.findIndex((part, index) => index > 0 && part !== undefined);
    found.push(text.slice(end, match.index), formula(match[0], match[group], group <= 3));
    end = match.index + match[0].length;
    if (found.length >= 2 * MOST_FORMULAS) break;
  }
  return [...found, text.slice(end)];
}

// The first letter is a poor guide, as a Persian sentence may open with a formula.
function direction(words) {
  const count = (pattern) => words.split(pattern).length - 1;
  return count(RIGHT_TO_LEFT) > count(/[A-Za-z]{3}/) ? "rtl" : "ltr";
}

function line(parts) {
  const words = parts.filter((part) => typeof part === "string").join(" ");
  const dir = direction(words.slice(0, MOST_CHARACTERS));
  // In a right-to-left line, a bare "-3" or "f(x)" would have its signs moved.
  const isolated = (part) =>
    dir === "rtl" && typeof part === "string" && part.length < MOST_CHARACTERS
      ? part.split(LATIN_RUN).map((run, n) => (n % 2 ? element("bdi", { dir: "ltr" }, run) : run))
      : part;
  const lang = dir === "rtl" ? "fa" : CHINESE.test(words) && "zh-Hans";
  return element("div", { dir, lang }, parts.map(isolated));
}

function prose(text) {
  const lines = [[]];
  let length = 0;
  for (const piece of pieces(text.trim())) {
    if (typeof piece !== "string") {
      lines.at(-1).push(piece);
      continue;
    }
    const room = Math.max(0, MOST_CHARACTERS - length);
    const [first, ...others] = piece.slice(0, room).split("\n");
    lines.at(-1).push(first);
    for (const other of others) lines.push([other]);
    lines.at(-1).push(piece.slice(room));
    length += piece.length;
  }
  return element("div", { class: "prose" }, lines.map(line));
}

function plain(text) {
  return element("div", { class: "prose plain" }, element("div", { dir: "ltr" }, text));
}

// Answers and options are often LaTeX with no dollar signs around it.
function value(text) {
  const bare = /\\[a-zA-Z]|[\^_][{\d]/.test(text) && !/\$|\\[(\[]|%/.test(text);
  if (!view.typeset || !bare || RIGHT_TO_LEFT.test(text)) return prose(text);
  return element("div", { class: "prose" }, line([formula(text, text, false)]));
}
