// Where the job stands: the header and the side card.

import { person } from "./api.js";
import { $, count, el, number, setText } from "./dom.js";
import { drawEnding } from "./ending.js";
import { limitsInWords, stageNames } from "./goals.js";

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

/** Show the long work that the model is doing, in place of the job's message. */
function drawPreparing(step) {
  $("preparing").hidden = !step;
  $("message").hidden = Boolean(step);
  if (!step) return;
  const { description, done, total } = step;
  const bar = $("preparing").querySelector("progress");
  setText($("step"), total ? `${description}: ${number(done)} of ${number(total)}` : `${description}…`);
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

function whyWaiting(state) {
  const sparesBudget = state.budget !== null && !state.audited && !state.checks_labels;
  if (state.preparing) return sparesBudget ? "The rest of the budget waits for the model" : "Waiting for the model";
  return state.others.length ? `Waiting for ${openWithOthers(state)}` : "Learning from your answers";
}

/** Say who else has open questions: "20 rows with todo.csv, 1 row with Ann (the page)". */
export const openWithOthers = (state) => state.others.map(([who, rows]) => `${count(rows, "row")} with ${who}`).join(", ");

function whyNoAudit(state) {
  if (state.stage === "auditing") return state.measuring ? "Measuring has begun already." : "An audit is running already.";
  if (state.goal === "measure") return "Measuring needs answers to learn from, labels not yet measured and some budget.";
  if (state.goal === "find") return `An audit needs an answer “${state.find}”, rows not yet audited and some budget.`;
  if (state.max_error === null) return "This job has no error level to certify. Set one under its limits.";
  return "An audit cannot certify more now: it needs answers to learn from, uncertified rows and enough budget.";
}

export function drawStanding(state) {
  document.title = `${state.name} · fewlabel`;
  document.body.dataset.stage = state.stage;
  setText($("job"), state.name);
  for (const step of $("stages").children) {
    step.ariaCurrent = step.dataset.stage === state.stage ? "step" : null;
    setText(step, stageNames(state)[step.dataset.stage]);
  }
  drawCounts(state);
  setText($("message"), state.message);
  drawPreparing(state.preparing);
  setText($("certificate"), state.certificate ?? "");
  $("certificate").hidden = !state.certificate;
  setText($("certify"), state.goal === "measure" ? "Measure now" : "Certify now");
  $("certify").disabled = !state.can_certify;
  $("certify").title = state.can_certify ? "" : whyNoAudit(state);
  setText($("limits"), limitsInWords(state));
  setText($("person"), (person.name ?? state.user) ? `Answering as ${person.name ?? state.user}` : "Give your name");
  setText($("waiting").querySelector("h2"), whyWaiting(state));
  $("take-over").hidden = !state.others.length || Boolean(state.preparing);
  setText($("collisions"), `${count(state.collisions, "answer")} to settle`);
  $("collisions").hidden = !state.collisions;
  setText($("edited"), `${count(state.to_check, "edited row")} to check`);
  $("edited").hidden = !state.to_check;
  setText($("batches").querySelector("summary"), `${state.batches.length} batches of rows, each certified apart`);
  setText($("batches").querySelector("p"), state.batches.join("\n"));
  $("batches").hidden = !state.batches.length;
  if (state.stage === "done") drawEnding(state);
}
