// The card that holds the row: its content and caption, scrolling, and zoom.

import { $, classTag, setText } from "./dom.js";
import { whyAsked } from "./goals.js";
import { preloadNext } from "./rows.js";

const SCROLL_SHARE = 0.8; // Of the card's height, so that the eye finds its place again.
// A second look follows at once where no other question is left. Without a word, the key would seem not to have worked.
const REPEAT_NOTES = ["", "Saved. Look again", "Saved. Last look"];

/** Put a row's nodes on the card, and bring it into view: no click may answer a row that is off the screen. */
export function showRow(row, nodes) {
  const hasPicture = row.cells.some((cell) => cell.url);
  $("row").replaceChildren(...nodes);
  $("row").scrollTop = 0;
  $("row-name").textContent = `Row ${row.row}`;
  setText($("repeat"), REPEAT_NOTES[row.repeats] ?? "");
  $("zoom").hidden = !hasPicture;
  scrollTo(0, 0);
  requestAnimationFrame(markMore);
  if (hasPicture) preloadNext();
}

/** Say what an answer to the row does. `picked` is whether the person opened it from a list. */
export function drawCaption(row, state, picked) {
  const renamed = new Map(state.renamed);
  const tag = (label) => classTag(renamed.get(label) ?? label, state.classes);
  const audited = state.stage === "auditing" && !picked;
  $("row-kind").className = row.answered ? "hint" : audited ? "tag audit" : "tag";
  if (row.answered) {
    const others = row.others.flatMap((label) => [" and ", tag(label)]);
    $("row-kind").replaceChildren("Your answer replaces ", tag(row.label), ...others);
  } else setText($("row-kind"), picked ? "Your pick" : whyAsked(state));
}

/** Scroll the row down (1) or up (-1), or the window if the row shows whole. */
export function scrollRow(direction) {
  const { scrollHeight, clientHeight } = $("row");
  (scrollHeight > clientHeight ? $("row") : window).scrollBy(0, direction * SCROLL_SHARE * clientHeight);
}

/** Switch between pictures that fit the card and pictures as wide as the window. It holds for later rows too. */
export function toggleZoom() {
  if ($("zoom").hidden) return;
  setText($("zoom"), document.body.classList.toggle("zoomed") ? "Zoom out" : "Zoom in");
  $("work").focus({ preventScroll: true });
  markMore();
}

function markMore() {
  const { scrollHeight, scrollTop, clientHeight } = $("row");
  const padding = parseFloat(getComputedStyle($("row")).paddingBottom);
  $("more").hidden = scrollHeight - scrollTop - clientHeight <= padding;
}

$("row").addEventListener("scroll", markMore, { passive: true });
$("row").addEventListener("click", (event) => event.target.matches("img") && toggleZoom());
new ResizeObserver(markMore).observe($("row"));
