// The person's path through the job: the row on screen, answers, undo, and keeping up with the server.

import { call, send } from "./api.js";
import { Chooser } from "./chooser.js";
import { addClass, renameClass } from "./dialogs.js";
import { $, classTag, notify, setText } from "./dom.js";
import { Panels } from "./panels.js";
import { fullRow, preloadNext } from "./rows.js";
import { drawStanding } from "./standing.js";

const POLL_MS = 2000;
const PATIENCE_MS = 15_000;
const AUDIT_RULE = "If this row was audited, a new answer can add an error to the audit, but never removes one.";

export class Session {
  /** The job, as the server last told it. */
  state = null;
  /** Whether the person has shown signs of life since the last poll. Without any, their row goes to others. */
  active = false;

  #question = null; // The row that the server asks about.
  #detour = null; // A row that the person opened from a list, shown in its place.
  #shown = null;
  #done = []; // What undo takes back, latest last.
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
    (async () => {
      for (;;) {
        const waiting = !this.#question && this.state?.stage !== "done" && $("failure").hidden;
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
      const reply = await this.#save("answer", { row: row.row, label, correct: row.answered });
      if (reply.saved) this.#done.push(row);
      else if (reply.notice) notify(reply.notice);
      await this.#advance(reply);
    });
  }

  undo() {
    const row = this.#done.at(-1);
    if (!row) return notify("Nothing to undo here. Older answers are in the history.");
    return this.#act(`Not undone: your answer to row ${row.row}.`, async () => {
      const reply = row.answered
        ? await this.#save("answer", { row: row.row, label: row.label, correct: true })
        : await this.#save("undo", { row: row.row });
      this.#done.pop();
      const what = row.answered
        ? `Row ${row.row} has its earlier answer again.`
        : `Took back the answer to row ${row.row}.`;
      notify(reply.audited ? `${what} ${AUDIT_RULE}` : what);
      await this.#advance(reply);
    });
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

  /** Run a dialog, and take up the state that it resolves to. Polls pause meanwhile, so the row stays. */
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
    return call(path, body, { signal: AbortSignal.timeout(PATIENCE_MS) });
  }

  async #answerWithNew(name) {
    const reply = await this.change(addClass, name);
    if (reply) await this.answer(reply.added);
  }

  async #rename(old) {
    const reply = await this.change(renameClass, old);
    for (const row of [...this.#done, this.#detour]) if (reply && row?.label === old) row.label = reply.renamed;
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
    this.#detour = null;
    await this.#draw(state);
    this.chooser.reset();
  }

  /** A poll fills an empty screen, but never swaps the row under the person's fingers. */
  async #poll() {
    if (this.#busy) return;
    const actions = this.#actions;
    try {
      const active = this.active;
      this.active = false;
      const state = await call(this.#question ? "state" : "next", { active });
      if (actions !== this.#actions) return;
      if (this.state && String(state.classes) !== String(this.state.classes))
        notify("Someone has changed the classes.");
      this.#question ??= state.question;
      await this.#draw(state);
      if (!this.#unsaved) this.#fail(state.trouble);
    } catch (error) {
      if (!this.#unsaved) this.#fail(error.message);
    }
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
    $("waiting").hidden = Boolean(row) || state.stage === "done";
    $("finished").hidden = Boolean(row) || state.stage !== "done";
    $("back").hidden = !this.#detour;
    $("undo").disabled = !this.#done.length;
    if (!row) return;
    const auditing = state.stage === "auditing";
    const suggestions = auditing ? [] : row.suggestions.filter((name) => state.classes.includes(name));
    this.chooser.offer(state.classes, suggestions, state.declared);
    $("row-kind").className = row.answered ? "hint" : auditing && !this.#detour ? "tag audit" : "tag";
    if (row.answered) $("row-kind").replaceChildren("Your answer replaces ", classTag(row.label, state.classes));
    else
      setText(
        $("row-kind"),
        this.#detour ? "Your pick" : auditing ? "Audit: no hints, and a skip counts as an error" : "",
      );
  }
}
