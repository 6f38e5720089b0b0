// Wires the keyboard and the buttons to the session.

import { person } from "./api.js";
import { askName, certifyNow, changeLimits, exportLabels, showKeys, takeOver } from "./dialogs.js";
import { $, singleClick } from "./dom.js";
import { Session } from "./session.js";

const session = new Session();
const list = (name) => () => session.panels.show(name, { enter: true });
const dialog = (show) => () => session.state && session.change(show);

const buttons = {
  undo: () => session.undo(),
  skip: () => session.answer(null),
  back: () => session.back(),
  resume: () => session.resume(),
  "take-over": dialog(takeOver),
  collisions: list("review"),
  help: dialog(showKeys),
  person: dialog(askName),
  certify: dialog(certifyNow),
  limits: dialog(changeLimits),
  "go-on": dialog(changeLimits),
  export: dialog(exportLabels),
  "export-end": dialog(exportLabels),
};
for (const [id, action] of Object.entries(buttons)) $(id).addEventListener("click", singleClick(action));

// Letters type class names, so commands take other keys. Alt goes by position, as it changes the letter on a Mac.
const plainKeys = { ArrowLeft: buttons.undo, ArrowRight: buttons.skip, "/": list("search"), "?": buttons.help };
const altKeys = {
  KeyA: () => $("certify").click(),
  KeyC: list("classes"),
  KeyE: () => $("examples").click(),
  KeyH: list("history"),
  KeyR: list("review"),
  KeyX: buttons.export,
};

function commandFor({ key, code, altKey, ctrlKey, metaKey, target }) {
  if (key === "Escape") return buttons.back;
  const typing = target.matches("input");
  const accent = typing && !/^[a-z]$/i.test(key); // A Mac types accents with Alt.
  if (altKey && !ctrlKey && !accent) return altKeys[code];
  if (typing) return undefined;
  if (ctrlKey || metaKey) return key === "z" ? buttons.undo : undefined;
  if (key !== "Enter") return plainKeys[key];
  if (target.matches("button, summary")) return undefined;
  if (!$("paused").hidden) return buttons.resume;
  return $("finished").hidden ? () => $("typed").focus() : buttons.export;
}

addEventListener("keydown", (event) => {
  if (!session.state || event.defaultPrevented || event.isComposing || document.querySelector("dialog")) return;
  const command = commandFor(event);
  const character = /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey && !event.altKey;
  if (!command && (!character || event.target.matches("input"))) return;
  // A key that is held down must not answer row after row.
  if (event.repeat) return event.preventDefault();
  if (command) command();
  else if ($("question").hidden) return;
  else if (!session.chooser.press(event.key)) return $("typed").focus();
  event.preventDefault();
});

for (const sign of ["keydown", "pointermove", "wheel"]) {
  addEventListener(sign, () => (session.lastActive = Date.now()), { passive: true });
}

await session.start();
if (session.state && !session.state.user && !person.name) buttons.person();
