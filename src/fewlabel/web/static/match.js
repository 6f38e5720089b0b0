// Forgiving search over class names: "top up", "topup", "failed top", "tuf" and "top up fialed" find top_up_failed.

const words = (text) =>
  text
    .normalize("NFKD")
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .match(/[\p{L}\p{N}]+/gu) ?? [];

/** Whether `word` starts with `typed`, but for one letter that is wrong, extra, missing or swapped. */
function nearlyStarts(word, typed) {
  let at = 0;
  while (at < typed.length && typed[at] === word[at]) at++;
  if (at === typed.length) return true;
  if (typed.length < 4) return false;
  const [head, tail] = [typed.slice(0, at), typed.slice(at)];
  const right = word[at] ?? "";
  const repairs = [right + tail.slice(1), tail.slice(1), right + tail, tail.slice(1, 2) + tail[0] + tail.slice(2)];
  return repairs.some((repair) => word.startsWith(head + repair));
}

/** How well a name fits what was typed: 0 is best, and -1 is no fit. */
function fit(name, typed) {
  const [have, want] = [words(name), words(typed)];
  const [whole, part] = [have.join(""), want.join("")];
  const exact = [name === typed, name.toLowerCase() === typed.toLowerCase()];
  if (!part) return [...exact, name.includes(typed)].indexOf(true);
  return [
    ...exact,
    whole === part,
    whole.startsWith(part),
    want.every((piece) => have.some((word) => word.startsWith(piece))),
    have
      .map((word) => word[0])
      .join("")
      .startsWith(part),
    whole.includes(part),
    want.every((piece) => [...have, whole].some((word) => nearlyStarts(word, piece))),
  ].indexOf(true);
}

export const alphabetical = new Intl.Collator(undefined, { numeric: true }).compare;

/** Return the names that fit, best first. Of equal fits, the `likely` names lead, in their order. */
export function matches(names, typed, likely = []) {
  const rank = (name) => (likely.includes(name) ? likely.indexOf(name) : likely.length);
  return names
    .map((name) => ({ name, fit: fit(name, typed) }))
    .filter((match) => match.fit >= 0)
    .sort((a, b) => a.fit - b.fit || rank(a.name) - rank(b.name) || alphabetical(a.name, b.name))
    .map((match) => match.name);
}
