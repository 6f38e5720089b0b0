// The person's path through the job: the row on screen, answers, undo, and keeping up with the server.

import { call, send } from "./api.js";
import { Chooser } from "./chooser.js";
import { addClass, callWithConsent, renameClass } from "./dialogs.js";
import { $, classTag, notify, setText } from "./dom.js";
import { Panels } from "./panels.js";
import { fullRow, preloadNext } from "./rows.js";
import { drawStanding } from "./standing.js";

const POLL_MS = 2000;
const PATIENCE_MS = 15_000;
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
  #unsaved = false;
  #wake = () => {};

  chooser = new Chooser({ choose: (name) => this.answer(name), create: (name) => this.#answerWithNew(name) });
  panels = new Panels({
    open: (row, suggestions) => this.#open(row, suggestions),
    add: (name) => this.change(addClass, name),
    rename: (name) => this.#rename(name),
  });

  /** Fetch the job and its first row, then follow what others do to it. */
  async start() {
    await this.#poll();
    addEventListener("pagehide", () => send("leave", {}, { keepalive: true }).catch(() => {}));
    document.addEventListener("visibilitychange", () => this.#wake());
    (async () => {
      for (;;) {
        const waiting = !this.#question && !this.#paused && !this.#busy && this.state?.stage !== "done" && $("failure").hidden;
        await new Promise((wake) => setTimeout((this.#wake = wake), waiting ? 30 : POLL_MS));
        await this.#poll();
      }
    })();
  }

  /** Answer the row on screen; null skips it. The page moves on only once the answer is on disk. */
  answer(label) {
    const row = this.#shown;
    if (!row) return;
    if (row.answered && label === null) return this.back();
    return this.#act(`Not saved: your answer to row ${row.row}.`, async () => {
      if (this.#done.at(-1) !== row) this.#done.push(row);
      $("undo").disabled = false;
      const reply = await this.#save("answer", { row: row.row, seen: row.seen, label });
      if (!reply?.saved) this.#done.pop();
      if (!reply) return this.#draw();
      if (reply.notice) notify(reply.notice);
      await this.#advance(reply);
    });
  }

  undo() {
    const row = this.#done.at(-1);
    if (!row) return notify("Nothing to undo here. Older answers are in the history.");
    return this.#act(`Not undone: your answer to row ${row.row}.`, async () => {
      const reply = await this.#save("undo", { row: row.row, seen: row.seen });
      if (!reply) return;
      this.#done.pop();
      notify(reply.undone && reply.audited ? `${reply.notice} ${AUDIT_RULE}` : reply.notice);
      await this.#advance(reply);
    });
  }

  /** Ask for a row again after a pause. */
  resume() {
    this.#paused = null;
    this.lastActive = Date.now();
    this.#wake();
  }

  /** Leave the field, or else the detour. */
  back() {
    const typing = $("typed").value !== "";
    this.chooser.reset();
    if (typing || !this.#detour) return;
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
      if (reply && "question" in reply) await this.#advance(reply);
      else await this.#draw(reply);
    });
    return reply;
  }

  #save(path, body) {
    return callWithConsent(path, body, () => ({ signal: AbortSignal.timeout(PATIENCE_MS) }));
  }

  async #answerWithNew(name) {
    const reply = await this.change(addClass, name);
    if (reply) await this.answer(reply.added);
  }

  async #rename(old) {
    const reply = await this.change(renameClass, old);
    if (reply && this.#detour?.label === old) this.#detour.label = reply.renamed;
  }

  #open(row, suggestions) {
    return this.#act(`Row ${row} did not open.`, async () => {
      this.#detour = { ...(await call("row", { row })), suggestions };
      if (this.#detour.answered && this.state.audited) notify(AUDIT_RULE);
      await this.#draw();
      this.chooser.reset();
      scrollTo(0, 0);
    });
  }

  /** Do one thing at a time: a key pressed during a save was meant for a row that is already answered. */
  async #act(failure, work) {
    if (this.#busy) return;
    this.#busy = true;
    this.#actions++;
    try {
      await work();
      this.#unsaved = false;
      this.#fail(this.state.trouble);
    } catch (error) {
      this.#unsaved = true;
      this.#fail(`${failure} ${error.message}`);
    } finally {
      this.#busy = false;
      if (!this.#question) this.#wake();
    }
  }

  #fail(message) {
    setText($("failure"), message ?? "");
    $("failure").hidden = !message;
  }

  async #advance(state) {
    this.#question = state.question;
    this.#detour = this.#paused = null;
    await this.#draw(state);
    this.chooser.reset();
  }

  /** A poll fills an empty screen or clears a row that has gone to others, but never swaps one row for another. */
  async #poll() {
    const inDialog = Boolean(document.querySelector("dialog"));
    if (this.#busy && !inDialog) return;
    const [actions, question] = [this.#actions, this.#question];
    try {
      if (!this.#paused && this.state?.stage !== "done" && Date.now() - this.lastActive > AWAY_MS) {
        await this.#pause("Paused while you were away");
        await send("leave");
        return;
      }
      const state = await call(question || this.#paused || inDialog ? "state" : "next", { row: question?.row, seen: question?.seen });
      if (actions !== this.#actions || question !== this.#question) return;
      if (state.saved) {
        this.#unsaved = false;
        await this.#pause(`Your answer to row ${question.row} was saved after all`);
      } else if (question && !state.kept) await this.#pause(`Row ${question.row} has gone to someone else`);
      if (inDialog) return;
      if (this.state && String(state.classes) !== String(this.state.classes))
        notify("Someone has changed the classes.");
      this.#question ??= state.question;
      await this.#draw(state);
      if (!this.#unsaved) this.#fail(state.trouble);
    } catch (error) {
      if (!this.#unsaved) this.#fail(error.message);
    }
  }

  #pause(reason) {
    this.#paused = reason;
    this.#question = null;
    return this.#draw();
  }

  async #draw(state = this.state) {
    const row = this.#detour ?? this.#question;
    if (row && row !== this.#shown) {
      const nodes = await fullRow(row);
      if (row !== (this.#detour ?? this.#question)) return;
      $("row").replaceChildren(...nodes);
      $("row").scrollTop = 0;
      $("row-name").textContent = `Row ${row.row}`;
      if (row.cells.some((cell) => cell.url)) preloadNext();
    }
    this.#shown = row;
    this.state = state;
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
    const auditing = state.stage === "auditing";
    const suggestions = auditing ? [] : row.suggestions.filter((name) => state.classes.includes(name));
    this.chooser.offer(state.classes, suggestions, state.declared);
    $("row-kind").className = row.answered ? "hint" : auditing && !this.#detour ? "tag audit" : "tag";
    const others = (row.others ?? []).flatMap((label) => [" and ", classTag(label, state.classes)]);
    if (row.answered) $("row-kind").replaceChildren("Your answer replaces ", classTag(row.label, state.classes), ...others);
    else
      setText(
        $("row-kind"),
        this.#detour ? "Your pick" : auditing ? "Audit: no hints, and a skip counts as an error" : "",
      );
  }
}
