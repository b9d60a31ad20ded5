// The list of problems, with its filters, keys and links.

const PAGE_SIZE = 50;
const MOST_MARKS = 8;
const byId = (id) => document.getElementById(id);

async function unpack(name) {
  const text = atob(byId(name).textContent);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

class Browser {
  constructor({ runs, tasks, entries }) {
    Object.assign(this, { runs, entries, matches: entries, chosen: null, page: 0 });
    this.wanted = new Map();
    this.words = [];
    for (const entry of entries) {
      const task = (entry.task = tasks[entry.task]);
      const verdict = STATUSES[entry.statuses[0]][1];
      entry.facets = { Run: [runs[task.run]], Task: [task.name], Verdict: [verdict], ...entry.facets };
      entry.link = ["#problem", task.run + 1, encodeURIComponent(task.key), encodeURIComponent(entry.id)].join("/");
    }
    byId("filters").append(this.search(), ...this.menus());
    byId("previous").onclick = () => this.choose(this.matches[(this.page - 1) * PAGE_SIZE]);
    byId("next").onclick = () => this.choose(this.matches[(this.page + 1) * PAGE_SIZE]);
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("hashchange", () => this.follow());
    if (!this.follow()) this.choose(entries[0], { link: false });
  }

  search() {
    const input = ({ target }) => {
      this.words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
      this.filter();
    };
    const box = element("input", { id: "search", type: "search", placeholder: "Id or question", input });
    return element("label", {}, "Search", box);
  }

  // A menu for each facet that can tell some problems from others.
  menus() {
    const counts = new Map();
    for (const { facets } of this.entries) {
      for (const [name, values] of Object.entries(facets)) {
        const tally = counts.get(name) ?? counts.set(name, new Map()).get(name);
        for (const value of values) tally.set(value, (tally.get(value) ?? 0) + 1);
      }
    }
    const useful = ([, tally]) => [...tally.values()].some((count) => count < this.entries.length);
    return [...counts].filter(useful).map(([name, tally]) => {
      const change = ({ target }) => {
        target.value ? this.wanted.set(name, target.value) : this.wanted.delete(name);
        this.filter();
      };
      const values = ["Run", "Task"].includes(name) ? [...tally.keys()] : [...tally.keys()].sort();
      const options = [new Option("All", ""), ...values.map((value) => new Option(value, value))];
      return element("label", {}, name, element("select", { name, change }, options));
    });
  }

  filter() {
    const wanted = [...this.wanted];
    this.matches = this.entries.filter((entry) => {
      entry.words ??= `${entry.id} ${entry.question}`.toLowerCase();
      return (
        wanted.every(([name, value]) => entry.facets[name]?.includes(value)) &&
        this.words.every((word) => entry.words.includes(word))
      );
    });
    // An id such as 12 is also a number in many questions, so its own problem comes first.
    const named = (entry) => Number(entry.id.toLowerCase() === this.words.join(" "));
    this.matches.sort((a, b) => named(b) - named(a));
    this.page = 0;
    this.choose(this.matches[0]);
  }

  follow() {
    const entry = this.entries.find(({ link }) => link === location.hash);
    if (entry) this.choose(entry).then(() => byId("problems").scrollIntoView());
    return entry;
  }

  press(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select")) return;
    const arrows = byId("entries").contains(target) ? { ArrowDown: 1, ArrowUp: -1 } : {};
    const step = { j: 1, k: -1, ...arrows }[key];
    if (key === "/") byId("search").focus();
    else if (step) {
      const next = this.matches[this.matches.indexOf(this.chosen) + step];
      if (next) this.choose(next, { focus: true });
    } else return;
    event.preventDefault();
  }

  choose(entry, { focus = false, link = true } = {}) {
    this.chosen = entry;
    const position = this.matches.indexOf(entry);
    if (position >= 0) this.page = Math.floor(position / PAGE_SIZE);
    if (entry && link) history.replaceState(null, "", entry.link);
    this.list(focus);
    return this.show(entry);
  }

  list(focus) {
    const start = this.page * PAGE_SIZE;
    const shown = this.matches.slice(start, start + PAGE_SIZE);
    const [from, to, all] = [start + 1, start + shown.length, this.matches.length].map((n) => n.toLocaleString("en"));
    byId("count").textContent = shown.length ? `${from}–${to} of ${all}` : "No problem matches";
    byId("previous").disabled = start === 0;
    byId("next").disabled = start + PAGE_SIZE >= this.matches.length;
    const list = byId("entries");
    // The list is one stop for the Tab key, and the arrows move within it.
    const stop = shown.includes(this.chosen) ? this.chosen : shown[0];
    list.replaceChildren(...shown.map((entry) => this.row(entry, entry === stop)));
    const button = list.children[shown.indexOf(stop)];
    if (!button) return;
    const [row, box] = [button, list].map((node) => node.getBoundingClientRect());
    list.scrollTop += Math.min(0, row.top - box.top) || Math.max(0, row.bottom - box.bottom);
    if (focus) button.focus();
  }

  row(entry, stop) {
    const marks = entry.statuses.slice(0, MOST_MARKS).map((status) => mark(status));
    const run = this.runs.length > 1 && ` · ${this.runs[entry.task.run]}`;
    const question = entry.question.slice(0, 200).replaceAll("\n", " ");
    return element(
      "button",
      {
        "aria-current": entry === this.chosen,
        tabindex: stop ? "0" : "-1",
        click: () => this.choose(entry, { focus: true }),
      },
      element(
        "span",
        { class: "top" },
        element("b", {}, entry.id),
        element("span", { class: "marks" }, marks, entry.statuses.length > MOST_MARKS && "…"),
      ),
      element("span", { class: "snippet" }, entry.task.name, run),
      element("span", { class: "snippet" }, line(pieces(question))),
    );
  }

  // The same problem in its other versions, regimes, languages and runs.
  siblings(entry) {
    const all = this.entries.filter(({ block }) => block === entry.block);
    const button = (other) => {
      const click = () => this.choose(other).then(() => document.querySelector(".siblings [aria-current]").focus());
      const name = other.task.name.replace(/^\S+ /, "");
      return element("button", { "aria-current": other === entry, click }, mark(other.statuses[0]), " ", name);
    };
    return this.runs.map((name, run) => {
      const buttons = all.filter(({ task }) => task.run === run).map(button);
      const label = this.runs.length > 1 && note(name);
      return all.length > 1 && buttons.length > 0 && element("div", { class: "siblings" }, label, buttons);
    });
  }

  async show(entry) {
    const pane = byId("detail");
    if (!entry) return pane.replaceChildren(note("Loosen the filters to see a problem."));
    const details = (await unpack(`problem-${entry.block}`))[entry.slot];
    if (entry !== this.chosen) return;
    const { task } = entry;
    const change = ({ target }) => {
      view.typeset = !target.checked;
      this.show(entry).then(() => byId("source").focus());
    };
    const source = element("input", { id: "source", type: "checkbox", checked: !view.typeset, change });
    const tags = ["Subject", "Language", "Type"].flatMap((name) => entry.facets[name] ?? []);
    const scores = Object.entries(details.scores).map(([name, score]) => `${name} ${+(100 * score).toFixed(1)}%`);
    const content = [
      element("label", { class: "note source" }, source, " Show LaTeX source"),
      element("h3", {}, `${entry.id} · ${task.name}`, task.caveats.map((text) => [" ", caveat(text)])),
      note([...tags, ...scores].join(" · ")),
      this.siblings(entry),
      problem(details, task.perception),
    ];
    pane.replaceChildren(element("div", { "data-link": entry.link }, content));
    pane.scrollTop = 0;
  }
}

unpack("index").then((index) => new Browser(index));
