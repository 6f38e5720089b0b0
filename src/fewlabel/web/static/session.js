// The person's path through the job: the row on screen, answers, undo, and keeping up with the server.

import { call, send } from "./api.js";
import { drawCaption, showRow } from "./card.js";
import { Chooser } from "./chooser.js";
import { addClass, callWithConsent, describeClass, removeClass, renameClass } from "./dialogs.js";
import { $, dismissNotice, notify, setText, showFailure } from "./dom.js";
import { Panels } from "./panels.js";
import { fullRow, hideAnswerOf } from "./rows.js";
import { drawStanding } from "./standing.js";

const POLL_MS = 2000;
const SLOW_MS = 1500; // After this long, the page says that it is waiting.
const AWAY_MS = 120_000; // Without a sign of life for this long, the row goes to others.
const AUDIT_RULE = "If this row was audited, a new answer can add an error to the audit, but never removes one.";

export class Session {
  /** The job, as the server last told it. */
  state = null;
  /** When the person last pressed a key or moved the mouse. */
  lastActive = Date.now();

  #question = null; // The row that the server asks about.
  #detour = null; // A row that the person opened from a list, shown in its place.
  #shown = null;
  #done = []; // What undo takes back, latest last. An answer joins before it is sent, as its reply may get lost.
  #paused = null; // Why the tab has no row until the person goes on.
  #told = new Set(); // The collisions that the person has been told of.
  #busy = false;
  #actions = 0;
  #failed = false; // Whether the last action's failure is on the screen.
  #unconfirmed = null; // The row whose answer got no reply, and so may have been saved.
  #justSaved = null; // The row whose answer was saved last, until the next question shows.
  #wake = () => {};

  chooser = new Chooser({
    choose: (name) => this.answer(name),
    create: (name, forLastRow) => this.#answerWithNew(name, forLastRow),
  });
  panels = new Panels({
    open: (row, suggestions) => this.#open(row, suggestions),
    add: (name) => this.change(addClass, name),
    describe: (name) => this.change(describeClass, name),
    rename: (name) => this.change(renameClass, name),
    remove: (name) => this.change(removeClass, name),
  });

  /** Fetch the job and its first row, then follow what others do to it. */
  async start() {
    await this.#poll();
    while (!this.state) {
      await new Promise((wake) => setTimeout(wake, POLL_MS));
      await this.#poll();
    }
    addEventListener("pagehide", () => send("leave", {}, { keepalive: true }).catch(() => {}));
    document.addEventListener("visibilitychange", () => this.#wake());
    (async () => {
      for (;;) {
        const waiting = !this.#question && !this.#paused && !this.#busy && this.state.stage !== "done" && $("failure").hidden;
        await new Promise((wake) => setTimeout((this.#wake = wake), waiting ? 30 : POLL_MS));
        await this.#poll();
      }
    })();
  }

  /** Take a character that was typed outside any field, and say whether it is used up. */
  press(key) {
    return this.chooser.press(key, !this.#busy);
  }

  /** Answer the row on screen; null skips it. The page moves on only once the answer is on disk. */
  answer(label) {
    if (!this.#busy) dismissNotice();
    return this.#answer(label);
  }

  #answer(label) {
    const row = this.#shown;
    if (!row) return;
    if (row.answered && label === null) return this.back();
    return this.#act(`Not saved: your answer to row ${row.row}.`, async () => {
      this.chooser.reset(); // Now, so that what is typed during the save stays.
      if (this.#done.at(-1) !== row) this.#done.push(row);
      $("undo").disabled = false;
      this.#unconfirmed = row;
      const reply = await callWithConsent("answer", { row: row.row, seen: row.seen, label });
      this.#unconfirmed = null;
      if (!reply?.saved) this.#done.pop();
      if (!reply) return this.#draw();
      if (reply.saved) this.#justSaved = row;
      if (reply.notice) notify(reply.notice);
      await this.#advance(reply);
    });
  }

  /** Take the last answer back, and resolve to whether that was done. */
  async undo() {
    const row = this.#done.at(-1);
    if (!row) return notify("Nothing to undo here. Older answers are in the history.");
    let reply;
    await this.#act(`Your answer to row ${row.row} may still stand, so undo it again.`, async () => {
      this.chooser.reset();
      reply = await callWithConsent("undo", { row: row.row, seen: row.seen });
      if (!reply) return;
      this.#done.pop();
      this.#unconfirmed = this.#justSaved = null;
      notify(reply.undone && reply.audited ? `${reply.notice} ${AUDIT_RULE}` : reply.notice);
      await this.#advance(reply);
    });
    return reply?.undone;
  }

  /** Ask for a row again after a pause. */
  resume() {
    this.#paused = null;
    this.lastActive = Date.now();
    this.#wake();
  }

  /** Leave the field or the list, or else the detour. */
  back() {
    const inside = $("typed").value !== "" || $("panel").contains(document.activeElement);
    this.chooser.reset();
    if (inside || !this.#detour) return;
    return this.#act("", () => {
      this.#detour = null;
      return this.#draw();
    });
  }

  /** Run a dialog, and take up the state that it resolves to. Polls only keep the row meanwhile. */
  async change(dialog, ...details) {
    let reply;
    await this.#act("", async () => {
      reply = await dialog(this.state, ...details);
      if (!reply || !("question" in reply)) return this.#draw(reply);
      this.chooser.reset();
      await this.#advance(reply);
    });
    return reply;
  }

  /** With `forLastRow`, the name's first character has answered that row as a key. */
  async #answerWithNew(name, forLastRow) {
    dismissNotice();
    const meant = forLastRow ? this.#done.at(-1) : this.#shown;
    const reply = await this.change(addClass, name);
    if (!reply || !meant) return;
    if (forLastRow && !(await this.undo())) return;
    if (forLastRow && this.#shown?.row !== meant.row) await this.#open(meant.row, []);
    if (this.#shown?.row === meant.row) await this.#answer(reply.added);
  }

  #open(row, suggestions) {
    return this.#act(`Row ${row} did not open.`, async () => {
      this.#detour = { ...(await call("row", { row })), suggestions };
      if (this.#detour.answered && this.state.audited) notify(AUDIT_RULE);
      await this.#draw();
      this.chooser.reset();
    });
  }

  /** Do one thing at a time: a key pressed during a save was meant for a row that is already answered. */
  async #act(failure, work) {
    if (this.#busy) return;
    this.#busy = true;
    this.#actions++;
    const sayWaiting = () => document.querySelector("dialog") || showFailure("Waiting for fewlabel to respond…");
    const slow = setInterval(sayWaiting, SLOW_MS);
    try {
      await work();
      if (this.#unconfirmed !== this.#shown) this.#unconfirmed = null;
      this.#failed = false;
      showFailure(this.state.trouble);
    } catch (error) {
      this.#failed = true;
      showFailure(`${failure} ${error.message}`);
    } finally {
      clearInterval(slow);
      this.#busy = false;
      if (!this.#question) this.#wake();
    }
  }

  async #advance(state) {
    this.#question = state.question;
    this.#detour = this.#paused = null;
    await this.#draw(state);
  }

  /** A poll fills an empty screen or clears a row that has gone to others, but never swaps one row for another. */
  async #poll() {
    const inDialog = Boolean(document.querySelector("dialog"));
    if (this.#busy && !inDialog) return;
    const [actions, question, unconfirmed] = [this.#actions, this.#question, !inDialog && this.#unconfirmed];
    try {
      if (!this.#paused && this.state?.stage !== "done" && Date.now() - this.lastActive > AWAY_MS) {
        await this.#pause("Paused while you were away");
        await send("leave");
        return;
      }
      const state = await call(question || this.#paused || inDialog ? "state" : "next", { row: question?.row });
      const saved = unconfirmed && (await call("saved", { row: unconfirmed.row, seen: unconfirmed.seen }));
      if (actions !== this.#actions || question !== this.#question) return;
      if (saved) {
        this.#failed = false;
        this.#unconfirmed = this.#detour = null;
        this.#justSaved = unconfirmed;
        await this.#pause(`Your answer to row ${unconfirmed.row} was saved after all`);
      } else if (question && !state.kept) await this.#pause(`Row ${question.row} has gone to someone else`);
      if (inDialog) return;
      if (this.state && String(state.classes) !== String(this.state.classes))
        notify("Someone has changed the classes.");
      if (!this.#paused) this.#question ??= state.question;
      await this.#draw(state);
      if (!this.#failed) showFailure(state.trouble);
    } catch (error) {
      if (!this.#failed) showFailure(error.message);
    }
  }

  #pause(reason) {
    this.#paused = reason;
    this.#question = null;
    if (!this.#detour && !document.querySelector("dialog")) this.chooser.reset();
    return this.#draw();
  }

  async #draw(state = this.state) {
    const row = this.#detour ?? this.#question;
    if (row && row !== this.#shown) {
      const nodes = await fullRow(row, state.leading_columns);
      if (row !== (this.#detour ?? this.#question)) return;
      this.chooser.dropKey();
      if (row === this.#question) {
        row.repeats ??= row.row === this.#justSaved?.row ? (this.#justSaved.repeats ?? 0) + 1 : 0;
        this.#justSaved = null;
      }
      showRow(row, nodes);
    }
    this.#shown = row;
    this.state = state;
    hideAnswerOf(this.#question);
    drawStanding(state);
    this.panels.update(state);
    $("question").hidden = !row;
    $("waiting").hidden = Boolean(row || this.#paused) || state.stage === "done";
    $("paused").hidden = Boolean(row) || !this.#paused || state.stage === "done";
    setText($("paused").querySelector("h2"), this.#paused ?? "");
    for (const words of state.own_collisions.filter((words) => !this.#told.has(words))) {
      this.#told.add(words);
      notify(words);
    }
    $("finished").hidden = Boolean(row) || state.stage !== "done";
    $("back").hidden = !this.#detour;
    $("undo").disabled = !this.#done.length;
    if (!row) return;
    this.chooser.offer(state, state.stage === "auditing" ? [] : row.suggestions);
    drawCaption(row, state, row === this.#detour);
  }
}
