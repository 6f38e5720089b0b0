// The lists beside the row: history, search, review and classes.

import { call } from "./api.js";
import { $, classTag, count, el, hint } from "./dom.js";
import { alphabetical, matches } from "./match.js";
import { briefRow, examples, tellsAnswer } from "./rows.js";

const PAGE = 20;
const PROMPTS = { search: 'Words, a "phrase" or a row number', classes: "Find a class" };

const link = (text, onclick) => el("button", { class: "link", onclick }, text);

export class Panels {
  #name = "history";
  #state = null;
  #length = PAGE;
  #drawing = new AbortController();
  #opened = new Set(); // The classes whose examples show.
  #entering = false; // Whether the keyboard moves to the first entry, once there is one.
  #timer;

  /** `open(row, suggestions)` shows a row to answer; `add`, `describe`, `rename` and `remove` change the classes. */
  constructor(actions) {
    this.actions = actions;
    for (const tab of $("tabs").children) tab.addEventListener("click", () => this.show(tab.id.slice("tab-".length)));
    $("tabs").addEventListener("keydown", (event) => this.#moveTab(event));
    $("panel").addEventListener("keydown", (event) => this.#moveInList(event));
    $("query").addEventListener("input", () => {
      this.#length = PAGE;
      this.#drawSoon();
    });
    this.#markTab();
  }

  /** Follow the job. The list waits a moment, so that the next row comes first. */
  update(state) {
    const changed = String(state.version) !== String(this.#state?.version);
    this.#state = state;
    if (changed) this.#drawSoon();
  }

  /** Switch to a list. With `enter`, the keyboard moves into it. */
  show(name, { enter = name in PROMPTS } = {}) {
    if (name !== this.#name) {
      this.#name = name;
      this.#length = PAGE;
      $("query").value = "";
      $("listing").replaceChildren(hint("Loading…"));
      this.#markTab();
    }
    if (enter && name in PROMPTS) $("query").select();
    else if (enter) $("panel").focus();
    this.#entering = enter && !(name in PROMPTS);
    this.#draw();
  }

  #markTab() {
    for (const tab of $("tabs").children) {
      const current = tab.id === `tab-${this.#name}`;
      tab.ariaSelected = current;
      tab.tabIndex = current ? 0 : -1;
    }
    $("panel").setAttribute("aria-labelledby", `tab-${this.#name}`);
    $("query").hidden = !(this.#name in PROMPTS);
    $("query").placeholder = $("query").ariaLabel = PROMPTS[this.#name] ?? "";
  }

  #moveTab(event) {
    const tabs = [...$("tabs").children];
    const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = tabs[(tabs.indexOf(event.target) + step) % tabs.length];
    next.focus();
    this.show(next.id.slice("tab-".length), { enter: false });
  }

  #stops() {
    return [...$("panel").querySelectorAll("input, button, summary")].filter((node) => node.checkVisibility());
  }

  #moveInList(event) {
    if (event.key === "Enter" && event.target === $("query")) {
      this.#entering = true;
      this.#draw();
    }
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = this.#stops();
    stops[stops.indexOf(event.target) + step]?.focus();
  }

  #drawSoon() {
    clearTimeout(this.#timer);
    // A review takes the model's time, so it waits for a pause in the answers.
    this.#timer = setTimeout(() => this.#draw(), this.#name === "review" ? 1500 : 100);
  }

  async #draw() {
    clearTimeout(this.#timer);
    // Browsers allow few connections, so slow lists must not pile up in the way of an answer.
    this.#drawing.abort();
    const { signal } = (this.#drawing = new AbortController());
    const build = { history: this.#history, search: this.#search, review: this.#review, classes: this.#classes }[
      this.#name
    ];
    const nodes = await build.call(this, $("query").value.trim()).catch((error) => [hint(error.message)]);
    if (signal.aborted) return;
    // The keyboard stays on its row, wherever others' answers have moved it.
    const focused = $("listing").contains(document.activeElement) && document.activeElement.textContent;
    $("listing").replaceChildren(...nodes.filter(Boolean));
    if (focused) (this.#stops().find((node) => node.textContent === focused) ?? $("panel")).focus();
    else if (this.#entering && $("panel").contains(document.activeElement))
      $("listing").querySelector("button, summary")?.focus();
    this.#entering = false;
  }

  #call(path, body) {
    return call(path, body, { signal: this.#drawing.signal });
  }

  #entry(row, ...remarks) {
    const answer = Boolean(row.answered) && classTag(row.label, this.#state.classes);
    const about = el(
      "span",
      { class: "about" },
      answer,
      ...remarks,
      el("span", {}, `row ${row.row}${row.by ? ` · ${row.by}` : ""}`),
    );
    const candidates = row.answers?.map(([, label]) => label) ?? (row.guess ? [row.label, row.guess] : []);
    const open = () => this.actions.open(row.row, [...new Set(candidates)]);
    const entry = el("button", { class: "entry", onclick: open }, briefRow(row), about);
    return row.answered ? tellsAnswer(entry, row) : entry;
  }

  #showMore(text) {
    return link(text, () => {
      this.#length += 5 * PAGE;
      this.#draw();
    });
  }

  async #history() {
    const { rows, more } = await this.#call("history", { count: this.#length });
    return [
      !rows.length && hint("Your answers appear here. Pick one to correct it."),
      ...rows.map((row) => this.#entry(row)),
      more && this.#showMore("Show older answers"),
    ];
  }

  async #search(query) {
    if (!query) return [hint("Find a row and label it yourself: the quickest way to teach a rare class.")];
    const { rows, more } = await this.#call("search", { query, count: this.#length });
    const found = `${more ? "The first " : ""}${count(rows.length, "row")}`;
    return [hint(found), ...rows.map((row) => this.#entry(row)), more && this.#showMore("Show more rows")];
  }

  async #review() {
    const { disagreements, doubtful, strange, edited } = await this.#call("review");
    const said = ([by, label]) => el("span", {}, classTag(label, this.#state.classes), ` from ${by ?? "someone"} ·`);
    const section = (title, about, rows) =>
      rows.length ? [el("h3", {}, title), hint(about), ...rows.map((row) => this.#entry(row, ...row.answers.map(said)))] : [];
    const [settled, tied] = [true, false].map((wanted) => disagreements.filter((row) => row.has_majority === wanted));
    const toSettle = [
      ...section("Rows with two answers", "The first stands. Pick a row to settle it.", tied),
      ...section("Answers that were outvoted", "The commonest answer stands. Pick a row to confirm or change it.", settled),
    ];
    if (edited.length)
      toSettle.push(
        el("h3", {}, "Rows edited since their answer"),
        hint("Pick a row and answer it again."),
        ...edited.map((row) => this.#entry(row)),
      );
    if (this.#state.checks_labels)
      return [...toSettle, hint("The labels that this job checks never show here, as they would sway your answers.")];
    if (this.#state.stage === "auditing")
      return [...toSettle, hint("The model's doubts show again after the audit, as they would tell what it thinks.")];
    if (this.#state.preparing) return [...toSettle, hint("The model's doubts show here once it is ready.")];
    const doubt = (row) =>
      this.#entry(row, "or", classTag(row.guess, this.#state.classes), `(${Math.round(row.chance * 100)}%)`);
    return [
      ...toSettle,
      el("h3", {}, "Answers that the model doubts"),
      ...(doubtful.length ? doubtful.map(doubt) : [hint("None so far.")]),
      el("h3", {}, "Rows that resemble no class"),
      ...(strange.length ? strange.map((row) => this.#entry(row)) : [hint("None so far.")]),
    ];
  }

  async #classes(query) {
    const { classes } = this.#state;
    const descriptions = new Map(this.#state.descriptions);
    const counts = new Map(await this.#call("classes"));
    const entry = (name) => {
      const body = el(
        "div",
        {},
        descriptions.has(name) && hint(descriptions.get(name)),
        link("Rename or merge", () => this.actions.rename(name)),
        link("Describe", () => this.actions.describe(name)),
        !counts.has(name) && link("Delete", () => this.actions.remove(name)),
      );
      const summary = el(
        "summary",
        {},
        classTag(name, classes),
        el("span", { class: "hint" }, count(counts.get(name) ?? 0, "answer")),
      );
      const details = el("details", { class: "class", open: this.#opened.has(name) }, summary, body);
      const load = () =>
        call("examples", { classes: [name], count: 6 }).then(
          ([rows]) => body.prepend(examples(rows)),
          (error) => body.prepend(hint(error.message)),
        );
      details.addEventListener("toggle", load, { once: true });
      details.addEventListener("toggle", () => this.#opened[details.open ? "add" : "delete"](name));
      return details;
    };
    const names = query ? matches(classes, query) : classes.toSorted(alphabetical);
    const add = link("Add a class", () => this.actions.add(query));
    return query ? [...names.map(entry), add] : [add, ...names.map(entry)];
  }
}
