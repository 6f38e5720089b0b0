// The first screen of a new job: its goal, its classes, and how its columns are taken.

import { SLOW, call } from "./api.js";
import { $, className, count, dropHeldEnter, el, field, hued, option, setText, showFailure, submitFromLists } from "./dom.js";
import { LimitFields } from "./limits.js";

const KINDS = {
  number: "Numbers",
  category: "Categories",
  date: "Dates",
  text: "Text",
  image: "Pictures",
  vector: "Vectors",
  ignore: "Left out",
};
const WHY_LEFT_OUT = { id: "Left out: an id", constant: "Left out: all alike", empty: "Left out: empty" };

const listedClasses = () => [...new Set($("classes").value.split("\n").map((line) => line.trim()))].filter(Boolean);

/** Draw the columns, and return a function that gives the kinds that the person has changed. */
function drawColumns({ columns, other_columns, has_embeddings }) {
  const lists = columns.map(([name, kind]) => {
    const kinds = kind in KINDS ? KINDS : { [kind]: WHY_LEFT_OUT[kind], ...KINDS };
    const list = el("select", {}, Object.entries(kinds).map((entry) => option(...entry)));
    list.value = kind;
    return { name, kind, list };
  });
  $("kinds").replaceChildren(...lists.map(({ name, list }) => field(className(name), list)));
  const cost = has_embeddings
    ? "Your embeddings stand in for text and pictures."
    : "Text and pictures are embedded while you answer the first questions.";
  if (columns.length) setText($("kinds-hint"), `A column that is left out still shows. ${cost} You cannot change this once you start.`);
  const others = other_columns.map(([name, role]) => `${name} (${role})`);
  if (others.length) setText($("other-columns"), `Not among them: ${others.join(", ")}.`);
  $("columns").hidden = !columns.length && !others.length;
  return () =>
    Object.fromEntries(lists.filter(({ kind, list }) => list.value !== kind).map(({ name, list }) => [name, list.value]));
}

function draw(job) {
  document.title = `${job.name} · fewlabel`;
  setText($("job"), `${job.name}: ${count(job.rows, "row")}`);
  const limits = new LimitFields(job);
  $("goal").replaceChildren(...limits.nodes);
  const tag = (name) => hued(el("li", { class: "tag" }, className(name)), name, job.classes);
  $("known").replaceChildren(...job.classes.map(tag));
  $("listing").hidden = job.classes.length > 0;
  $("classes").addEventListener("input", () => limits.offer(listedClasses()));
  const changedKinds = drawColumns(job);

  submitFromLists($("settings"));
  $("settings").addEventListener("submit", async (event) => {
    event.preventDefault();
    if ($("working").textContent) return;
    showFailure(null);
    setText($("working"), "Preparing the first question…");
    try {
      await call("start", { ...limits.changes(), classes: listedClasses(), kinds: changedKinds() }, SLOW);
      location.reload();
    } catch (error) {
      setText($("working"), "");
      showFailure(error.message);
    }
  });
  $("settings").hidden = $("start").hidden = false;
  $("goal").querySelector("select").focus();
}

addEventListener("keydown", dropHeldEnter, { capture: true });
call("defaults").then(draw, (error) => showFailure(error.message));
