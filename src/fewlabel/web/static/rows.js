// A row, shown as what it is: pictures, text, a record, or a mix of them.

import { PATIENCE_MS, call } from "./api.js";
import { className, count, el } from "./dom.js";

const LONG_TEXT = 220;
const SMALL_PICTURE = 128;
const MANY_FIELDS = 24;
const WIDE_WORD = 22; // A field with a longer word or number gets a whole line.

const cellsOf = (row, kind) => row.cells.filter((cell) => cell.kind === kind);
const orEmpty = (text) => (text.trim() ? text : el("span", { class: "empty" }, "empty"));

/** Resolve once a picture can be drawn. One that never arrives must not hold up the keys. */
const decoded = (image) => Promise.race([image.decode(), new Promise((_, fail) => setTimeout(fail, PATIENCE_MS))]);

let preloaded = new Map();
let preloading = false;

/** Load the pictures of the row that is likely to come next, while the person looks at this one. */
export async function preloadNext() {
  if (preloading) return;
  preloading = true;
  const urls = await call("upcoming").catch(() => []);
  preloaded = new Map(urls.map((url) => [url, el("img", { src: url })]));
  await Promise.allSettled([...preloaded.values()].map(decoded));
  preloading = false;
}

async function picture(cell) {
  let image = preloaded.get(cell.url) ?? el("img", { src: cell.url });
  image.alt = `The picture in column ${cell.column}`;
  try {
    if (!image.complete || !image.naturalWidth) await decoded(image); // It takes a frame, even when preloaded.
    image.classList.toggle("small", image.naturalHeight <= SMALL_PICTURE);
    image.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  } catch {
    image = el("p", { class: "empty" }, "This picture cannot be shown.");
  }
  return el("figure", {}, image, el("figcaption", { class: "hint" }, cell.text));
}

/** Return fields as a grid whose columns are wide enough that no word or number breaks. Of many, the `leading` come first. */
function record(fields, leading) {
  const longest = (pieces) => pieces.reduce((most, piece) => Math.max(most, piece.length), 0);
  const width = ({ column, text }) => longest([...column.split(/\s|(?<=_)/), ...text.split(/\s/)]);
  const field = (cell) =>
    el(
      "div",
      { class: width(cell) > WIDE_WORD && "wide" },
      el("dt", {}, className(cell.column)),
      el("dd", { dir: "auto" }, orEmpty(cell.text)),
    );
  const many = fields.length > MANY_FIELDS;
  const leads = (cell) => many && leading.includes(cell.column);
  const ordered = fields.toSorted((a, b) => leads(b) - leads(a));
  const list = el("dl", { class: many ? "record dense" : "record" }, ordered.map(field));
  list.style.setProperty("--characters", Math.max(0, ...fields.map(width).filter((width) => width <= WIDE_WORD)));
  return list;
}

/** Return the nodes of a whole row, once its pictures are ready: no key may answer a picture that was not seen. */
export async function fullRow(row, leading) {
  const [pictures, texts, fields] = ["image", "text", "field"].map((kind) => cellsOf(row, kind));
  const long = texts.reduce((length, cell) => length + cell.text.length, 0) > LONG_TEXT;
  const text = (cell) =>
    el(
      "div",
      {},
      texts.length > 1 && el("h3", {}, cell.column),
      el("p", { class: long ? "text long" : "text", dir: "auto" }, orEmpty(cell.text)),
    );
  return [
    pictures.length && el("div", { class: "pictures" }, await Promise.all(pictures.map(picture))),
    ...texts.map(text),
    fields.length && record(fields, leading),
    row.more && el("p", { class: "hint" }, `and ${count(row.more, "more column")}`),
  ].filter(Boolean);
}

/** Return a row in short, for a list. */
export function briefRow(row) {
  const content = row.picture
    ? el("img", { src: row.picture, alt: `Row ${row.row}`, loading: "lazy" })
    : el("span", { class: "words", dir: "auto" }, orEmpty(row.text));
  return el("span", { class: "brief" }, content);
}

/** Return some answered rows of a class. */
export const examples = (rows) =>
  el("span", { class: "examples" }, rows.length ? rows.map((row) => tellsAnswer(briefRow(row), row)) : "No answer yet");

const hiding = new CSSStyleSheet();
document.adoptedStyleSheets = [hiding];

/** Mark a node as one that tells how a row was answered. */
export function tellsAnswer(node, row) {
  node.dataset.answerOf = row.row;
  return node;
}

/** Keep a second look blind: hide all that tells a question's earlier answer, in lists that are drawn later too. */
export function hideAnswerOf(question) {
  hiding.replaceSync(question ? `[data-answer-of="${question.row}"] { display: none !important; }` : "");
}
