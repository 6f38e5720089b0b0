// Picking a class: by its key, by a click, or by typing.

import { call } from "./api.js";
import { $, className, el, hued, notify, singleClick } from "./dom.js";
import { Keys } from "./keys.js";
import { alphabetical, clearChoice, matches } from "./match.js";
import { examples } from "./rows.js";

const MATCHES_SHOWN = 10;
const NONE = -1;
const TYPING_MS = 400; // A character that follows a key this soon is part of a name. No one reads a row that fast.

export class Chooser {
  #classes = [];
  #descriptions = new Map();
  #suggestions = [];
  #keys = new Keys();
  #drawn = null;
  #waiting = null; // A key that answers unless typing goes on: { key, name, timer }.
  #answered = null; // The key that answered last: { key, at }.
  #lostStart = ""; // That key, if the text in the field followed it at once.
  #options = [];
  #selected = NONE;
  #declared = false;
  #withExamples = false;

  /** `choose(name)` answers with a class, and `create(name, forLastRow)` with a new one. */
  constructor({ choose, create }) {
    this.choose = choose;
    this.create = create;
    $("typed").addEventListener("input", () => this.#search());
    $("typed").addEventListener("keydown", (event) => this.#steer(event));
    $("examples").addEventListener("click", () => this.toggleExamples());
  }

  /** Offer the job's classes, the suggested ones first if there are too many for a key each. */
  offer(state, suggestions) {
    const { classes } = state;
    const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
    const [hadChoices, wasSuggested] = [this.#keys.choices.length > 0, this.#keys.suggested];
    const change = this.#keys.update(state, suggestions);
    const { choices, suggested } = this.#keys;
    const sameClasses = same(classes, this.#classes) && same(state.descriptions, [...this.#descriptions]);
    const newClasses = !this.#drawn || !sameClasses || suggested !== wasSuggested;
    if (change) notify(change, { stay: true });
    if (!newClasses && same(choices, this.#drawn)) return;
    this.#classes = classes;
    this.#descriptions = new Map(state.descriptions);
    this.#declared = state.declared;
    this.#suggestions = suggestions;
    this.#drawn = choices;

    const longest = Math.max(0, ...[...classes, ...this.#descriptions.values()].map((text) => text.length));
    $("choices").style.setProperty("--choice-width", `${longest < 4 ? 8.5 : longest < 13 ? 10.5 : 15}rem`);
    $("choices").ariaLabel = suggested ? "Suggested classes, likeliest first" : "Classes";
    $("all").hidden = !suggested;
    if (newClasses || hadChoices !== choices.length > 0) $("all").open = choices.length === 0;
    if (newClasses) {
      $("typed").placeholder = classes.length ? "Type to find or add a class" : "Type the name of this row's class";
      $("all").firstElementChild.textContent = `All ${classes.length} classes`;
      const all = suggested ? classes.toSorted(alphabetical) : [];
      $("all-classes").replaceChildren(...all.map((name) => this.#button(name, { title: this.#descriptions.get(name) ?? false }, className(name))));
      this.#search(); // What was clear among the old classes may no longer be.
    }
    this.#drawChoices();
  }

  /**
   * Take a character that was typed outside the field, and say whether it is used up. If not, it lands in the field.
   * Only while `ready` does a class's key answer.
   */
  press(key, ready) {
    const [started, name] = [this.#waiting?.key, this.#keys.classOf(key)];
    if (started || name === undefined) {
      const followsKey = performance.now() - this.#answered?.at < TYPING_MS;
      if (key === " " && !started && !followsKey) return false;
      this.dropKey();
      if (started) $("typed").value += started;
      this.#lostStart = followsKey && !started ? this.#answered.key : "";
      $("typed").focus();
      return false;
    }
    if (!ready) return true;
    if (this.#keys.mayStartName(key)) {
      this.#waiting = { key, name, timer: setTimeout(() => this.confirmKey(), TYPING_MS) };
      $("choices").querySelector(`[aria-keyshortcuts="${key.toLowerCase()}"]`).classList.add("pressed");
    } else {
      this.choose(name);
      this.#answered = { key, at: performance.now() };
    }
    return true;
  }

  /** Whether a key is waiting to see if typing goes on. */
  get hasKey() {
    return this.#waiting !== null;
  }

  /** Answer with the key that is waiting. */
  confirmKey() {
    const { name } = this.#waiting;
    this.dropKey();
    this.choose(name);
  }

  /** Forget the key that is waiting, if one is. */
  dropKey() {
    clearTimeout(this.#waiting?.timer);
    this.#waiting = null;
    $("choices").querySelector(".pressed")?.classList.remove("pressed");
  }

  /** Empty the field and leave it, so that single keys answer again. */
  reset() {
    this.dropKey();
    this.#answered = null;
    $("typed").value = "";
    this.#search();
    $("work").focus({ preventScroll: true });
  }

  toggleExamples() {
    this.#withExamples = !this.#withExamples;
    $("examples").ariaPressed = this.#withExamples;
    this.#drawChoices();
    if (this.#withExamples && !this.#keys.choices.length) notify("The Classes list has examples of every class (Alt+C).");
  }

  #button(name, attributes, ...content) {
    const button = el("button", { ...attributes, onclick: singleClick(() => this.choose(name)) }, ...content);
    return hued(button, name, this.#classes);
  }

  #description(name) {
    return this.#descriptions.has(name) && el("small", { class: "description" }, this.#descriptions.get(name));
  }

  async #drawChoices() {
    const { choices } = this.#keys;
    const buttons = choices.map(([key, name]) => {
      const own = key === name.toLowerCase();
      const attributes = { class: own ? "choice own-key" : "choice", "aria-keyshortcuts": key ?? false };
      const content = own ? [el("kbd", {}, name)] : [key ? el("kbd", {}, key) : el("span"), className(name)];
      return this.#button(name, attributes, ...content, this.#description(name));
    });
    $("choices").replaceChildren(...buttons);
    if (!this.#withExamples) return;
    try {
      const found = await call("examples", { classes: choices.map(([, name]) => name), count: 3 });
      found.forEach((rows, at) => buttons[at].append(examples(rows)));
    } catch (error) {
      notify(error.message);
    }
  }

  #search() {
    const typed = $("typed").value.trim();
    if (!$("typed").value) this.#lostStart = "";
    const clear = typed ? clearChoice(this.#classes, typed, this.#declared) : undefined;
    const others = typed ? matches(this.#classes, typed, this.#suggestions).filter((name) => name !== clear) : [];
    const found = (clear === undefined ? others : [clear, ...others]).slice(0, MATCHES_SHOWN);
    this.#options = found.map((name) => ({ content: [className(name), this.#description(name)], pick: () => this.choose(name) }));
    if (typed && !found.some((name) => name.toLowerCase() === typed.toLowerCase())) {
      this.#options.push({ content: `Add the class “${typed}”`, pick: () => this.create(typed, false) });
    }
    const whole = typed && this.#lostStart && clear === undefined && this.#lostStart + $("typed").value.trimEnd();
    if (whole) {
      const content = `Add the class “${whole}”, and give it to the last row instead`;
      this.#options.unshift({ content, pick: () => this.create(whole, true) });
    }
    const option = ({ content, pick }, at) =>
      el("li", { role: "option", id: `match-${at}`, onclick: singleClick(pick) }, content, el("kbd", {}, "Enter"));
    $("matches").replaceChildren(...this.#options.map(option));
    $("matches").hidden = !typed;
    $("offered").hidden = Boolean(typed);
    $("typed").ariaExpanded = Boolean(typed);
    // With no match, the only option is to add the class, and that asks first.
    this.#select(clear !== undefined || (typed && this.#options.length === 1 && !found.length) ? 0 : NONE);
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
    else if (event.key === "Enter") this.#enter();
    else return;
    event.preventDefault();
  }

  #enter() {
    if (this.#selected !== NONE) this.#options[this.#selected].pick();
    else notify("No class is chosen yet. Pick one with ↓ or ↑ and press Enter, or type its whole name.");
  }
}
