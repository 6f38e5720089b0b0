// The last screen: what the job has shown, and what it could do next.

import { $, className, count, el, number, setText } from "./dom.js";
import { GOALS } from "./goals.js";

const NAMED_COLUMNS = 8;

let drawn = ""; // Drawing the same again at each poll would take away the keyboard's place, and the table's.

function heading(state) {
  if (state.certificate) return GOALS[state.goal].certified(state);
  if (state.guesses + state.unlabeled === 0) return "Every row is answered";
  return state.goal === "measure" && state.ending.estimates ? "Measured, not certified" : "Ended with no certificate";
}

function drawSources(state) {
  const parts = [
    ["by-person", state.answers, "answered"],
    ["by-certificate", state.certified, "certified"],
    ["by-guess", state.guesses, "guessed, not certified"],
    ["by-no-one", state.unlabeled, "with no label"],
  ].filter(([, rows]) => rows > 0);
  const bar = ([style, rows]) => {
    const part = el("span", { class: style });
    part.style.flexGrow = rows;
    return part;
  };
  $("shares").replaceChildren(...parts.map(bar));
  $("legend").replaceChildren(
    ...parts.map(([style, rows, what]) => el("li", { class: style }, el("b", {}, number(rows)), ` ${what}`)),
  );
}

function stepButton({ text, answers, changes_budget, budget }) {
  const notes = [
    answers === null && "Its cost shows once it has begun.",
    changes_budget && (budget === null ? "Lifts the budget." : `Sets the budget to ${number(budget)}.`),
  ];
  const note = el("span", { class: "hint" }, notes.filter(Boolean).join(" "));
  return el("li", {}, el("button", { value: text }, el("span", {}, text), " ", note));
}

/** "86% (83 to 89)" becomes a cell that can break between the value and its interval. */
function figureCell(words) {
  const [value, interval] = words.split(/ (.*)/);
  return el("td", {}, value, " ", interval ? el("span", { class: "hint" }, interval) : null);
}

function drawEstimates(estimates) {
  $("accuracy").hidden = $("estimates").hidden = !estimates;
  if (!estimates) return;
  setText($("accuracy"), estimates.sentence);
  const { length } = estimates.classes;
  setText($("estimates-name"), length === 1 ? "Estimates for the class" : `Estimates for the ${number(length)} classes`);
  setText($("sampled"), count(estimates.n_sampled, "random row"));
  const line = ([name, ...figures]) => el("tr", {}, el("th", { scope: "row" }, className(name)), figures.map(figureCell));
  $("by-class").replaceChildren(...estimates.classes.map(line));
}

function drawReliance(reliance) {
  $("reliance").hidden = !reliance.length;
  const item = ([name, share]) => el("li", { class: "tag" }, className(name), ` ${Math.round(100 * share)}%`);
  const rest = reliance.length - NAMED_COLUMNS;
  const items = reliance.slice(0, NAMED_COLUMNS).map(item);
  if (rest > 0) items.push(el("li", { class: "hint" }, `and ${number(rest)} more`));
  $("reliance").querySelector("ul").replaceChildren(...items);
}

export function drawEnding(state) {
  $("finished").querySelector(".seal").hidden = !state.certificate;
  setText($("finished").querySelector("h2"), heading(state));
  setText($("outcome"), state.message);
  drawSources(state);
  const { steps, estimates, reliance } = state.ending;
  const ending = JSON.stringify(state.ending);
  if (ending === drawn) return;
  drawn = ending;
  $("next").hidden = !steps.length;
  $("steps").replaceChildren(...steps.map(stepButton));
  drawEstimates(estimates);
  drawReliance(reliance);
}
