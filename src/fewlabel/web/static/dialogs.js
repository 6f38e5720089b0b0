// The page's dialogs. Each does its request itself, stays open to show a refusal, and resolves to the reply.

import { CostError, SLOW, call, download, person } from "./api.js";
import { $, el, field, hint, notify, number, option, percent, submitFromLists } from "./dom.js";
import { GOALS } from "./goals.js";
import { LimitFields } from "./limits.js";
import { alphabetical } from "./match.js";
import { openWithOthers } from "./standing.js";

/**
 * Show a form. Resolves to what `submit()` returns, or to undefined if the person cancels. A `risky` one opens on
 * Cancel. A `slow` one that is closed while it works does not hold up the page. `focus` is where the keyboard starts.
 */
function dialog(title, content, verb, submit, { cancel = true, risky = false, slow = false, focus = "input" } = {}) {
  const refusal = el("p", { role: "alert" });
  const confirm = el("button", { class: "primary" }, verb);
  const buttons = [confirm, cancel && el("button", { type: "button", onclick: () => box.close() }, "Cancel")];
  const form = el("form", {}, el("h2", {}, title), content, refusal, el("div", { class: "buttons" }, buttons));
  const box = el("dialog", { class: "card", "aria-label": title }, form);
  return new Promise((resolve) => {
    let request;
    let finished = false;
    submitFromLists(form);
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (request) return;
      confirm.textContent = "Working…";
      try {
        await (request = Promise.resolve(submit()));
        finished = true;
        box.close();
      } catch (error) {
        request = undefined;
        refusal.textContent = error.message;
        confirm.textContent = verb;
      }
    });
    box.addEventListener("close", () => {
      box.remove();
      const outcome = request?.catch((error) => notify(error.message));
      resolve(slow && !finished ? undefined : outcome);
    });
    document.body.append(box);
    box.showModal();
    const start = form.querySelector(focus);
    start?.focus();
    start?.select?.();
    if (risky) buttons[1].focus(); // An Enter that was meant for the row must not agree.
  });
}

/** Send a request, asking first if it would cost the certificate. Resolves to undefined if the person declines. */
export async function callWithConsent(path, body) {
  try {
    return await call(path, body);
  } catch (error) {
    if (!(error instanceof CostError)) throw error;
    const goAhead = () => call(path, { ...body, confirmed: true });
    return dialog("Give up certified rows?", el("p", {}, error.message), "Go ahead", goAhead, { risky: true });
  }
}

const waitsForModel = (state) =>
  state.preparing && hint("This happens once the model is ready. After you start it, Esc lets you go on answering.");

export function takeOver(state) {
  const content = [
    el("p", {}, `Still unanswered: ${openWithOthers(state)}. This asks you instead.`),
    hint("If their answers still come in, none is lost: where two differ, the first stands and the row shows in Review."),
  ];
  return dialog("Take these rows over?", content, "Take them over", () => call("take-over"));
}

export const showKeys = () => dialog("Keys", $("keys").content.cloneNode(true), "Close", () => {}, { cancel: false });

export function askName(state) {
  const name = el("input", { value: person.name ?? state.user ?? "", required: "", maxlength: 80, pattern: ".*\\S.*" });
  const content = [field("Your name", name), hint("The job's log keeps it with each of your answers.")];
  const save = () => void (person.name = name.value.trim());
  return dialog("Who is answering?", content, "Save", save, { cancel: Boolean(person.name ?? state.user) });
}

/** Resolves to the job's state, with the class's settled name as `added`. */
export function addClass(state, typed) {
  const name = el("input", { value: typed, required: "" });
  const parts = state.classes.toSorted(alphabetical).map((other) => option(`of:${other}`, `Yes: it splits ${other}`));
  const split = el(
    "select",
    { required: "" },
    option("", "Choose…"),
    option("no", "No: it is a new kind of row"),
    parts,
  );
  const content = [
    field("Name", name),
    state.audited && field("Would you have given its rows an existing class until now?", split),
    state.audited &&
      hint("Splitting a class voids the certificate and the audits so far, as they used its old meaning."),
  ];
  const add = () =>
    call("classes/add", { name: name.value, split_from: split.value.startsWith("of:") ? split.value.slice(3) : null });
  // A name that was typed already must not be overwritten by a key that was meant for the next row.
  return dialog("Add a class", content, "Add", add, { focus: !typed ? "input" : state.audited ? "select" : ".primary" });
}

export function removeClass(state, name) {
  const content = el("p", {}, "No row has this answer. You can add the class again at any time.");
  return dialog(`Delete “${name}”?`, content, "Delete", () => call("classes/remove", { name }));
}

export function describeClass(state, name) {
  const text = el("input", { value: new Map(state.descriptions).get(name) ?? "", maxlength: 300 });
  const content = [field("Description", text), hint("Everyone who answers sees it under the class's name.")];
  return dialog(`What does “${name}” mean?`, content, "Save", () => call("classes/describe", { name, text: text.value }));
}

export async function renameClass(state, old) {
  const name = el("input", { value: old, required: "" });
  const content = [field("New name", name), hint("To merge two classes, give one the name of the other.")];
  const reply = await dialog(`Rename “${old}”`, content, "Rename", () =>
    call("classes/rename", { old, new: name.value }),
  );
  if (!reply?.merges_into) return reply;
  const warning = el("p", {}, `Every “${old}” becomes “${reply.merges_into}”. This cannot be undone.`);
  const merge = () => call("classes/rename", { old, new: name.value, merge: true });
  return dialog("Merge two classes?", warning, "Merge", merge, { risky: true });
}

export function certifyNow(state) {
  const purpose = GOALS[state.goal].show(state);
  const [title, verb, advice] =
    state.goal === "measure"
      ? ["Measure now?", "Start measuring", "fewlabel starts measuring by itself. If you start earlier, the labels may be worse."]
      : [
          "Certify now?",
          "Start the audit",
          "fewlabel starts an audit by itself when more learning no longer pays. An earlier one may certify fewer rows.",
        ];
  const content = [
    el("p", {}, `This freezes the machine's labels and asks you about random rows, to show ${purpose}.`),
    hint(advice),
    waitsForModel(state),
  ];
  return dialog(title, content, verb, () => call("certify", {}, SLOW), { slow: true });
}

export function changeLimits(state) {
  const limits = new LimitFields(state);
  const reach = state.reachable_error === null ? "" : ` ${percent(state.reachable_error)} looks within reach.`;
  const content = [...limits.nodes, hint(`Your answers stay. A new goal or level may need a new audit.${reach}`)];
  return dialog("Goal and limits", content, "Save", () => callWithConsent("limits", limits.changes()), { focus: "select" });
}

/** Take the next step that the last screen words as `text`. */
export const takeStep = (state, text) => callWithConsent("next-step", { text });

export function exportLabels(state) {
  const formats = {
    csv: "CSV",
    xlsx: "Excel workbook",
    parquet: "Parquet",
    jsonl: "JSON Lines",
    html: "Report for a colleague (HTML)",
  };
  const format = el(
    "select",
    {},
    Object.entries(formats).map((entry) => option(...entry)),
  );
  format.value = Object.keys(formats).find((suffix) => state.name.toLowerCase().endsWith(`.${suffix}`)) ?? "csv";
  const content = [
    field("Format", format),
    hint("Every row, with its label, the label's source (person, certified, guess or none) and its confidence."),
    state.stage === "auditing" &&
      hint("An audit is running, so the rows that it may yet ask about get no label until it ends."),
    state.stage === "auditing" &&
      state.certified > 0 &&
      hint(`That holds for certified rows too, so the file may have fewer than the ${number(state.certified)} in the header.`),
    state.stage === "auditing" && hint("Any columns that the page hides, such as another model's guesses, are left out too."),
    waitsForModel(state),
  ];
  const save = async () => notify(`Downloaded ${await download(format.value)}`);
  return dialog("Export", content, "Download", save, { slow: true });
}
