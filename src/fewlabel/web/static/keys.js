// Which key answers with which class. No key is the first character of another class, so typing a name never answers.

import { alphabetical } from "./match.js";

const FEW = 10;
const SUGGESTIONS = 9;

/**
 * Return `choices`, a list of [key, class], and whether they are `fixed`: all classes, with the same keys on every
 * row. Otherwise they are the row's suggestions.
 */
export function assignKeys(classes, suggestions) {
  const initials = classes.map((name) => name.slice(0, 1).toLowerCase());
  const isOwnKey = (name) => /^[a-z0-9]$/i.test(name) && initials.filter((c) => c === name.toLowerCase()).length === 1;
  const keys = initials.some((initial) => /\d/.test(initial)) ? "qwertyuiopasdfghjklzxcvbnm" : "1234567890";
  const free = [...keys].filter((key) => !initials.includes(key));
  const others = classes.filter((name) => !isOwnKey(name));
  const paired = (names) => names.map((name, at) => [free[at], name]);
  if (others.length > Math.min(FEW, free.length)) {
    return { fixed: false, choices: paired(suggestions.slice(0, Math.min(SUGGESTIONS, free.length))) };
  }
  const own = classes.filter(isOwnKey).sort(alphabetical);
  return { fixed: true, choices: [...own.map((name) => [name.toLowerCase(), name]), ...paired(others)] };
}
