// Picking a class: by its key, by a click, or by typing.

import { call } from "./api.js";
import { $, className, el, hued, notify, singleClick } from "./dom.js";
import { assignKeys } from "./keys.js";
import { alphabetical, clearChoice, matches } from "./match.js";
import { examples } from "./rows.js";

const MATCHES_SHOWN = 10;
const NONE = -1;

export class Chooser {
  #classes = null;
  #suggestions = null;
  #keys = new Map();
  #options = [];
  #selected = NONE;
  #declared = false;
  #withExamples = false;

  /** `choose(name)` answers with a class, and `create(name)` with a new one. */
  constructor({ choose, create }) {
    this.choose = choose;
    this.create = create;
    $("typed").addEventListener("input", () => this.#search());
    $("typed").addEventListener("keydown", (event) => this.#steer(event));
    $("examples").addEventListener("click", () => this.toggleExamples());
  }

  /** Offer these classes, the suggested ones first if there are too many for a key each. */
  offer(classes, suggestions, declared) {
    this.#declared = declared;
    const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
    const newClasses = !same(classes, this.#classes);
    if (!newClasses && same(suggestions, this.#suggestions)) return;
    const wasSuggesting = this.#keys.size > 0;
    const { fixed, choices } = assignKeys(classes, suggestions);
    this.#classes = classes;
    this.#suggestions = suggestions;
    this.#keys = new Map(choices);

    const longest = Math.max(0, ...classes.map((name) => name.length));
    $("choices").style.setProperty("--choice-width", `${longest < 4 ? 8.5 : longest < 13 ? 10.5 : 15}rem`);
    $("choices").ariaLabel = fixed ? "Classes" : "Suggested classes, likeliest first";
    $("all").hidden = fixed;
    if (newClasses || wasSuggesting !== choices.length > 0) $("all").open = choices.length === 0;
    if (newClasses) {
      $("typed").placeholder = classes.length ? "Type to find or add a class" : "Type the name of this row's class";
      $("all").firstElementChild.textContent = `All ${classes.length} classes`;
      const all = fixed ? [] : classes.toSorted(alphabetical);
      $("all-classes").replaceChildren(...all.map((name) => this.#button(name, {}, className(name))));
      this.#search(); // What was clear among the old classes may no longer be.
    }
    this.#drawChoices();
  }

  /** Answer with the class of this key, and say whether there is one. */
  press(key) {
    const name = this.#keys.get(key.toLowerCase());
    if (name !== undefined) this.choose(name);
    return name !== undefined;
  }

  /** Empty the field and leave it, so that single keys answer again. */
  reset() {
    $("typed").value = "";
    this.#search();
    $("work").focus({ preventScroll: true });
  }

  toggleExamples() {
    this.#withExamples = !this.#withExamples;
    $("examples").ariaPressed = this.#withExamples;
    this.#drawChoices();
    if (this.#withExamples && !this.#keys.size) notify("The Classes list has examples of every class (Alt+C).");
  }

  #button(name, attributes, ...content) {
    const button = el("button", { ...attributes, onclick: singleClick(() => this.choose(name)) }, ...content);
    return hued(button, name, this.#classes);
  }

  async #drawChoices() {
    const buttons = [...this.#keys].map(([key, name]) =>
      key === name.toLowerCase()
        ? this.#button(name, { class: "choice own-key", "aria-keyshortcuts": key }, el("kbd", {}, name))
        : this.#button(name, { class: "choice", "aria-keyshortcuts": key }, el("kbd", {}, key), className(name)),
    );
    $("choices").replaceChildren(...buttons);
    if (!this.#withExamples) return;
    try {
      const found = await call("examples", { classes: [...this.#keys.values()], count: 3 });
      found.forEach((rows, at) => buttons[at].append(examples(rows)));
    } catch (error) {
      notify(error.message);
    }
  }

  #search() {
    const typed = $("typed").value.trim();
    const clear = typed ? clearChoice(this.#classes, typed, this.#declared) : undefined;
    const others = typed ? matches(this.#classes, typed, this.#suggestions).filter((name) => name !== clear) : [];
    const found = (clear === undefined ? others : [clear, ...others]).slice(0, MATCHES_SHOWN);
    this.#options = found.map((name) => ({ content: className(name), pick: () => this.choose(name) }));
    if (typed && !found.some((name) => name.toLowerCase() === typed.toLowerCase())) {
      this.#options.push({ content: `Add the class “${typed}”`, pick: () => this.create(typed) });
    }
    const option = ({ content, pick }, at) =>
      el("li", { role: "option", id: `match-${at}`, onclick: singleClick(pick) }, content, el("kbd", {}, "Enter"));
    $("matches").replaceChildren(...this.#options.map(option));
    $("matches").hidden = !typed;
    $("offered").hidden = Boolean(typed);
    $("typed").ariaExpanded = Boolean(typed);
    // With no match, the only option is to add the class, and that asks first.
    this.#select(clear !== undefined || (typed && !found.length) ? 0 : NONE);
  }

  #select(at) {
    this.#selected = at;
    [...$("matches").children].forEach((option, index) => (option.ariaSelected = index === at));
    if (at !== NONE) $("typed").setAttribute("aria-activedescendant", `match-${at}`);
    else $("typed").removeAttribute("aria-activedescendant");
  }

  #steer(event) {
    const total = this.#options.length;
    if (event.isComposing || !total) return;
    if (event.key === "ArrowDown") this.#select((this.#selected + 1) % total);
    else if (event.key === "ArrowUp") this.#select((this.#selected > 0 ? this.#selected : total) - 1);
    else if (event.key === "Enter" && !event.repeat) this.#enter();
    else return;
    event.preventDefault();
  }

  #enter() {
    if (this.#selected !== NONE) this.#options[this.#selected].pick();
    else notify("No class is chosen yet. Pick one with ↓ or ↑ and press Enter, or type its whole name.");
  }
}
