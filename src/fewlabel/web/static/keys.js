// What the keys mean on the row on screen. The server gives each class its key, so that all tabs agree.

export class Keys {
  /** A list of [key, class]. A class that has no key has null. */
  choices = [];
  /** Whether the choices are the row's suggestions. Otherwise their keys are the same on every row. */
  suggested = false;

  #state = null;

  /** Take up the job's state and the row's suggestions. Returns words on any key that has changed its meaning. */
  update(state, suggestions) {
    const [before, wasSuggested, first] = [this.choices, this.suggested, !this.#state];
    const renamed = new Map(state.renamed);
    const present = (name) => renamed.get(name) ?? name;
    this.#state = state;
    // When the classes outgrow the keys, those stay in use until there are suggestions to take their place.
    this.suggested = state.suggestion_keys !== null && (first || wasSuggested || suggestions.length > 0);
    this.choices = this.suggested ? this.#forSuggestions(suggestions.map(present)) : this.#forClasses();
    if (first || (this.suggested && wasSuggested)) return "";
    if (this.suggested) return "From here on, the keys pick among each row's suggestions. Type for any other class.";
    if (wasSuggested) return "From here on, each class has the same key on every row.";
    const had = new Set(before.map(([key, name]) => `${key} ${present(name)}`));
    const known = new Set(before.map(([, name]) => present(name)));
    return this.choices
      .filter(([key, name]) => known.has(name) && !had.has(`${key} ${name}`))
      .map(([key, name]) => (key ? `“${name}” is now on the key ${key}.` : `“${name}” no longer has a key.`))
      .join(" ");
  }

  /** Return the class of a key, or undefined. */
  classOf(key) {
    return this.choices.find(([own]) => own === key.toLowerCase())?.[1];
  }

  /** Whether a key may well be the first character of a new class: `2` of "2fa", or `C` of "C++". */
  mayStartName(key) {
    const { classes, finding_classes } = this.#state;
    return finding_classes || (/\p{L}/u.test(key) && classes.some((name) => /\p{L}./u.test(name)));
  }

  #forClasses() {
    const keys = new Map(this.#state.keys);
    const keyless = this.#state.classes.filter((name) => !keys.has(name));
    return [...[...keys].map(([name, key]) => [key, name]), ...keyless.map((name) => [null, name])];
  }

  /** A class that is merged or deleted while its row shows leaves a gap, so that the others keep their keys. */
  #forSuggestions(names) {
    const { classes, suggestion_keys } = this.#state;
    return names
      .map((name, at) => [suggestion_keys[at] ?? null, name])
      .filter(([, name], at) => classes.includes(name) && names.indexOf(name) === at);
  }
}
