// Building the page. Users' text only ever becomes text nodes, so markup in it shows literally.

export const $ = (id) => document.getElementById(id);

/** Make an element. `on…` attributes are listeners; children that are null or false are left out. */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

export const hint = (text) => el("p", { class: "hint" }, text);
export const field = (label, control) => el("label", {}, label, control);
export const option = (value, text) => el("option", { value }, text);

/** Browsers submit a form on Enter from a text field, but not from a list. */
export function submitFromLists(form) {
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.tagName !== "SELECT") return;
    event.preventDefault();
    form.requestSubmit();
  });
}

// An Enter that is held down must not run on from one dialog or button into the next.
export function dropHeldEnter(event) {
  if (event.key !== "Enter" || !event.repeat) return;
  event.preventDefault();
  event.stopPropagation();
}

/** Set a node's text only if it differs, as screen readers repeat a live region on each change. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Wrap a click listener. The second click of a double click would land on the next row, so it is dropped. */
export const singleClick = (listener) => (event) => {
  if (event.detail < 2) listener();
};

export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Number((share * 100).toPrecision(3))}%`;

/** Give a node the hue of a class. Steps of the golden angle keep neighbors in the list apart. */
export function hued(node, name, classes) {
  node.classList.add("hued");
  node.style.setProperty("--hue", (275 + 137.5 * classes.indexOf(name)) % 360);
  return node;
}

/** The name of a class or a column, which may wrap after underscores. */
export const className = (name) =>
  el(
    "span",
    { class: "name", dir: "auto" },
    name.split(/(?<=_)/).flatMap((part) => [part, el("wbr")]),
  );

/** A class's name in its color; null stands for a skip. */
export const classTag = (name, classes) =>
  name === null
    ? el("span", { class: "tag" }, "skipped")
    : hued(el("span", { class: "tag" }, className(name)), name, classes);

let noticeTimer;
let lasting = "";

/** Show a line for a few seconds. One that is to `stay` shows until it is dismissed, ahead of any other. */
export function notify(text, { stay = false } = {}) {
  if (stay) lasting = `${lasting} ${text}`.trim();
  setText($("notice"), stay ? lasting : `${lasting} ${text}`.trim());
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => setText($("notice"), lasting), 2500 + 50 * text.length);
}

/** Take away the lines that stay. */
export function dismissNotice() {
  if (lasting) setText($("notice"), (lasting = ""));
}

/** Show what has gone wrong in the header, or nothing. */
export function showFailure(message) {
  setText($("failure"), message ?? "");
  $("failure").hidden = !message;
}
