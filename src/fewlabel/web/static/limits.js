// The fields for a job's goal and limits, on the first screen and in the dialog.

import { el, field, hint, option, percent } from "./dom.js";
import { GOALS } from "./goals.js";
import { alphabetical } from "./match.js";

/** Return a field that shows a share in percent, and a function that reads the share. */
function percentField(share, attributes) {
  const shown = share === null ? "" : parseFloat(percent(share));
  const input = el("input", { type: "number", min: 0, max: 100, step: "any", value: shown, ...attributes });
  // The field rounds, so an untouched one must not count as a new level.
  return [input, () => (input.value === "" ? null : input.valueAsNumber === shown ? share : input.value / 100)];
}

export class LimitFields {
  /** The fields, to put in a form. Only those of the chosen goal show. */
  nodes;
  /** Return the limits that the person has changed. Someone else may have changed the others meanwhile. */
  changes;

  #find = el("select", { required: "" });

  constructor(state) {
    const goals = Object.entries(GOALS).map(([value, { name }]) => option(value, name));
    const goal = el("select", { "aria-describedby": "purpose", onchange: showGoal }, goals);
    const [error, maxError] = percentField(state.max_error);
    const [recall, minRecall] = percentField(state.min_recall ?? state.usual_recall, { required: "" });
    const budget = el("input", { type: "number", min: 1, value: state.budget ?? "", placeholder: "No budget" });
    const [purpose, levelName] = [el("p", { id: "purpose", class: "hint" }), el("span")];
    const group = (...parts) => el("fieldset", { class: "fields" }, parts);
    const forLevel = group(field(levelName, error));
    const forFind = group(
      field("Class to find", this.#find),
      hint("If it is not listed, add it under Classes first."),
      field("Least share of it to find, in percent", recall),
    );

    function showGoal() {
      const chosen = GOALS[goal.value];
      [purpose.textContent, levelName.textContent] = [`${chosen.for} ${chosen.cost}`, chosen.level];
      forLevel.hidden = forLevel.disabled = !chosen.level;
      forFind.hidden = forFind.disabled = goal.value !== "find";
      error.required = goal.value !== "most";
      error.placeholder = error.required ? "" : "No audit";
    }

    goal.value = state.goal;
    showGoal();
    this.offer(state.classes, state.find);
    this.nodes = [field("Goal", goal), purpose, forLevel, forFind, field("Most rows to ask about, in all", budget)];
    this.changes = () => {
      const limits = {
        goal: goal.value,
        budget: budget.value === "" ? null : budget.valueAsNumber,
        ...(!forLevel.hidden && { max_error: maxError() }),
        ...(!forFind.hidden && { find: this.#find.value, min_recall: minRecall() }),
      };
      return Object.fromEntries(Object.entries(limits).filter(([name, value]) => value !== state[name]));
    };
  }

  /** List the classes that can be sought. */
  offer(classes, chosen = this.#find.value) {
    const options = classes.toSorted(alphabetical).map((name) => option(name, name));
    this.#find.replaceChildren(option("", "Choose…"), ...options);
    this.#find.value = classes.includes(chosen) ? chosen : "";
  }
}
