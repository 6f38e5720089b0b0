// Forgiving search over class names: "top up", "topup", "failed top", "tuf" and "top up fialed" find top_up_failed.
// Finding is not choosing: `clearChoice` is far stricter, since Enter stores what it returns.

const words = (text) =>
  text
    .normalize("NFKD")
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .match(/[\p{L}\p{N}]+/gu) ?? [];

/** The words and symbols of a name, in lower case. Spaces, underscores and hyphens between letters only part them. */
const pieces = (text) =>
  text
    .normalize("NFC")
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .replace(/(?<=\p{L})-(?=\p{L})/gu, " ")
    .toLowerCase()
    .match(/[\p{L}\p{M}]+|\p{N}+|[^\s_]/gu) ?? [];

/** What is left of a name without case and spacing. Signs and accents stay, and "1 2" is not "12". */
const spelling = (text) =>
  pieces(text)
    .join(" ")
    .replace(/(?<!\p{N}) | (?!\p{N})/gu, "");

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
    spelling(name) === spelling(typed),
    spelling(name).startsWith(spelling(typed)),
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

/**
 * Whether `typed` can only be a name that was broken off: it has two whole words or more, and then letters that are
 * no word of any class. "top up fa" is one; "cat", "top up" and "grade 2" may be names in their own right.
 */
function isBrokenOff(names, typed) {
  const words = pieces(typed).filter((piece) => /\p{L}/u.test(piece));
  const last = pieces(typed).at(-1);
  return words.length > 2 && /^\p{L}{2,}$/u.test(last) && !names.some((name) => pieces(name).includes(last));
}

/**
 * Return the one class that `typed` clearly means, or undefined. That is the class with this very name, but for case
 * and spacing. Where the classes were `declared`, so that a new one is unlikely, the name may also be broken off.
 */
export function clearChoice(names, typed, declared) {
  const [wanted, start] = [spelling(typed), pieces(typed).join(" ")];
  const brokenOff = declared && isBrokenOff(names, typed);
  const tests = [
    (name) => name === typed,
    (name) => name.toLowerCase() === typed.toLowerCase(),
    (name) => wanted !== "" && spelling(name) === wanted,
    (name) => brokenOff && pieces(name).join(" ").startsWith(start),
  ];
  const fitting = tests.map((test) => names.filter(test)).find((found) => found.length);
  return fitting?.length === 1 ? fitting[0] : undefined;
}
