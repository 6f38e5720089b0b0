// Where the job stands: the header, the side card and the last screen.

import { person } from "./api.js";
import { $, count, el, number, percent, setText } from "./dom.js";

const bold = (value) => el("b", {}, number(value));

function drawCounts({ answers, skipped, needed, stage }) {
  $("answers").replaceChildren(bold(answers), answers === 1 ? " answer" : " answers");
  if (skipped) $("answers").append(", ", bold(skipped), " skipped");
  if (stage === "done") $("needed").replaceChildren();
  else if (needed === null) $("needed").replaceChildren("no forecast yet");
  else $("needed").replaceChildren("about ", bold(needed), " to go");
  const share = stage === "done" ? 1 : needed === null ? 0 : answers / Math.max(answers + needed, 1);
  $("progress").style.transform = `scaleX(${share})`;
}

function drawEnd(state) {
  $("finished").querySelector(".seal").hidden = !state.certificate;
  $("finished").querySelector("h2").textContent = state.certificate
    ? `${count(state.certified, "row")} certified`
    : "Finished, with no certificate";
  const labeled = count(state.answers + state.certified + state.guesses, "row");
  const skips = state.skipped ? ` and ${count(state.skipped, "skip")}` : "";
  $("outcome").textContent = state.certificate
    ? `${labeled} labeled with ${count(state.answers, "answer")}${skips}.`
    : state.message;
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
    ...parts.map(([style, rows, what]) => el("li", { class: style }, bold(rows), ` ${what}`)),
  );
}

/** Say who else has open questions: "20 rows with todo.csv, 1 row with Ann (the page)". */
export const openWithOthers = (state) => state.others.map(([who, rows]) => `${count(rows, "row")} with ${who}`).join(", ");

function whyNoAudit(state) {
  if (state.stage === "auditing") return "An audit is running already.";
  if (state.max_error === null) return "This job has no error level to certify. Set one under its limits.";
  return "An audit cannot certify more now: it needs answers to learn from, uncertified rows and enough budget.";
}

export function drawStanding(state) {
  document.title = `${state.name} · fewlabel`;
  document.body.dataset.stage = state.stage;
  setText($("job"), state.name);
  for (const step of $("stages").children) step.ariaCurrent = step.dataset.stage === state.stage ? "step" : null;
  drawCounts(state);
  setText($("message"), state.message);
  setText($("certificate"), state.certificate ?? "");
  $("certificate").hidden = !state.certificate;
  $("certify").disabled = !state.can_certify;
  $("certify").title = state.can_certify ? "" : whyNoAudit(state);
  const error = state.max_error === null ? "No audit" : `${percent(state.max_error)} error`;
  setText($("limits"), `${error}, ${state.budget === null ? "no budget" : `budget ${number(state.budget)}`}`);
  setText($("person"), (person.name ?? state.user) ? `Answering as ${person.name ?? state.user}` : "Give your name");
  const wait = state.others.length ? `Waiting for ${openWithOthers(state)}` : "Learning from your answers";
  setText($("waiting").querySelector("h2"), wait);
  $("take-over").hidden = !state.others.length;
  setText($("collisions"), `${count(state.collisions, "answer")} to settle`);
  $("collisions").hidden = !state.collisions;
  if (state.stage === "done") drawEnd(state);
}
