// Wires the keyboard and the buttons to the session.

import { person, restarted } from "./api.js";
import { scrollRow, toggleZoom } from "./card.js";
import { askName, certifyNow, changeLimits, exportLabels, showKeys, takeOver, takeStep } from "./dialogs.js";
import { $, dropHeldEnter, notify, singleClick } from "./dom.js";
import { Session } from "./session.js";

const session = new Session();
const list = (name) => () => session.panels.show(name, { enter: true });
const dialog = (show) => () => session.state && session.change(show);

const buttons = {
  undo: () => session.undo(),
  skip: () => session.answer(null),
  back: () => session.back(),
  zoom: toggleZoom,
  more: () => scrollRow(1),
  resume: () => session.resume(),
  "take-over": dialog(takeOver),
  collisions: list("review"),
  edited: list("review"),
  help: dialog(showKeys),
  person: dialog(askName),
  certify: dialog(certifyNow),
  limits: dialog(changeLimits),
  "go-on": dialog(changeLimits),
  export: dialog(exportLabels),
  "export-end": dialog(exportLabels),
};
for (const [id, action] of Object.entries(buttons)) $(id).addEventListener("click", singleClick(action));
$("steps").addEventListener("click", (event) => {
  const step = event.target.closest("button");
  if (step) singleClick(() => session.change(takeStep, step.value))(event);
});

// Letters type class names, so commands take other keys. Alt goes by position, as it changes the letter on a Mac.
const pageKeys = { "/": list("search"), "?": buttons.help };
const rowKeys = { ArrowLeft: buttons.undo, ArrowRight: buttons.skip };
const scrollKeys = { ArrowUp: -1, PageUp: -1, ArrowDown: 1, PageDown: 1 };
const altKeys = {
  KeyA: () => ($("certify").disabled ? notify($("certify").title) : buttons.certify()),
  KeyC: list("classes"),
  KeyE: () => $("examples").click(),
  KeyH: list("history"),
  KeyR: list("review"),
  KeyX: buttons.export,
  KeyZ: buttons.zoom,
};

const stayInList = () => notify("The keyboard is in the list. Esc goes back to the question.");

function commandFor({ key, code, altKey, ctrlKey, metaKey, target }) {
  if (key === "Escape") return buttons.back;
  const typing = target.matches("input");
  const accent = typing && !/^[a-z]$/i.test(key); // A Mac types accents with Alt.
  if (altKey && !ctrlKey && !accent) return altKeys[code];
  if (typing) return undefined;
  if (ctrlKey || metaKey) return key === "z" ? buttons.undo : undefined;
  if (key in pageKeys) return pageKeys[key];
  if ($("panel").contains(target)) return key in rowKeys || /^\S$/u.test(key) ? stayInList : undefined;
  if (key !== "Enter") return rowKeys[key];
  if (target.matches("button, summary")) return undefined;
  if (!$("paused").hidden) return buttons.resume;
  return $("finished").hidden ? () => $("typed").focus() : buttons.export;
}

/** Act on a key, and say whether it is used up. */
function takeKey(event) {
  const { key, target, repeat } = event;
  const plain = !event.ctrlKey && !event.metaKey && !event.altKey;
  const character = plain && /^.$/u.test(key);
  if (session.chooser.hasKey && plain && key !== "Shift" && key !== "CapsLock") {
    if (repeat) return true;
    if (character) return session.press(key);
    session.chooser[key === "Enter" ? "confirmKey" : "dropKey"]();
    return true;
  }
  const command = commandFor(event);
  // A key that is held down must not answer row after row.
  if (command && !repeat) command();
  if (command) return true;
  if (target.matches("input") || $("panel").contains(target) || $("question").hidden) return false;
  if (plain && key in scrollKeys) {
    scrollRow(scrollKeys[key]);
    return true;
  }
  return character && (repeat || session.press(key));
}

addEventListener("keydown", (event) => {
  if (!session.state || event.defaultPrevented || event.isComposing || document.querySelector("dialog")) return;
  if (takeKey(event)) event.preventDefault();
});

addEventListener("keydown", dropHeldEnter, { capture: true });

for (const sign of ["keydown", "pointermove", "wheel"]) {
  addEventListener(sign, () => (session.lastActive = Date.now()), { passive: true });
}

await session.start();
if (restarted) notify("fewlabel was restarted, so this may be another row. History shows what was saved.", { stay: true });
while (!session.state.user && !person.name) await buttons.person();
