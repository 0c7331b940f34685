// Sends a file part by part. The service holds the parts without learning them until all have come, or its room is
// short. Each has an id of its own, so neither a retry nor a second attempt counts it twice.

import { call, pathOf, sendJson } from "../api.js";
import { counted } from "../format.js";
import { wordsOf } from "../grammar.js";
import { partsOf } from "./parts.js";
import { keepReceipt } from "./receipts.js";

const ATTEMPTS = 4;
const MAX_EXAMPLES = 5; // of skipped rows, for each cause

export class Upload {
  #id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #learned = []; // the service's reply to each part, in order
  #staged = []; // the same for the parts after those
  #adding = 0; // events that the service was told to learn, without a reply so far

  /** With `eager`, each part is learned as it comes. `onLastStep` is called when the upload can no longer be given up. */
  constructor(file, { name, settings }, { eager, onProgress, onLastStep }) {
    Object.assign(this, { file, stream: name, settings, eager, onProgress, onLastStep });
  }

  /** Send what is not yet learned. If this throws, or the page is left, the parts that were only staged are dropped. */
  async send(signal) {
    const sending = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: sending.signal });
    addEventListener("pagehide", () => this.#dropStaged(), { signal: sending.signal });
    try {
      await this.#stageAll(signal);
      const parts = [...this.#learned, ...this.#staged];
      if (!total(parts, "accepted")) throw new Error(parts[0].refusal ?? "The file has no rows.");
      signal.throwIfAborted();
      this.onLastStep();
      await this.#learnStaged();
      keepReceipt(this.stream, { ...this.receipt, whole: true });
      return { accepted: total(parts, "accepted"), skipped: total(parts, "skipped") };
    } catch (error) {
      this.#dropStaged();
      throw error;
    } finally {
      sending.abort();
    }
  }

  get receipt() {
    let rows = 0;
    const problems = this.#learned.flatMap((part) => {
      const before = rows;
      rows += part.accepted + part.skipped;
      return part.problems.map((problem) => ({ ...problem, row: before + problem.row }));
    });
    return {
      file: this.file.name,
      added: total(this.#learned, "accepted"),
      adding: this.#adding,
      problems: [...Map.groupBy(problems, ({ cause }) => cause).values()].flatMap((all) => all.slice(0, MAX_EXAMPLES)),
    };
  }

  async #stageAll(signal) {
    let [read, index] = [0, 0];
    this.onProgress(0);
    for await (const body of partsOf(this.file, fieldsOf(this.settings), { onRead: (bytes) => (read += bytes) })) {
      signal.throwIfAborted();
      if (this.eager || this.#staged.at(-1)?.crowded) await this.#learnStaged();
      if (index >= this.#learned.length) {
        const options = { body, signal, headers: { "Content-Type": "application/octet-stream" } };
        const reply = await retrying(() => call("PUT", this.#pathOf(index), options), signal);
        this.#staged.push(reply.content);
      }
      index++;
      this.onProgress(read / this.file.size);
    }
  }

  /** No signal stops this, so that what was added is known. */
  async #learnStaged() {
    if (!this.#staged.length) return;
    const ids = this.#staged.map((_, at) => `${this.#id}-${this.#learned.length + at}`);
    this.#adding = total(this.#staged, "accepted");
    keepReceipt(this.stream, this.receipt);
    await retrying(() => sendJson("POST", pathOf(this.stream, "/staged"), { ids }));
    this.#learned.push(...this.#staged.splice(0));
    this.#adding = 0;
    keepReceipt(this.stream, this.receipt);
  }

  /** This only frees the service's memory sooner. One more part than is known may have reached it. */
  #dropStaged() {
    for (let at = 0; at <= this.#staged.length; at++)
      call("DELETE", this.#pathOf(this.#learned.length + at), { keepalive: true }).catch(() => {});
    this.#staged = [];
  }

  #pathOf(index) {
    return pathOf(this.stream, `/staged/${this.#id}-${index}`);
  }
}

/** What an upload that did not finish has left in its stream. */
export function addedInWords({ added, adding }) {
  const sure = added ? `The file's first ${counted(added, "event")} were added.` : "";
  const unsure = adding
    ? `No reply said whether its ${added ? "next" : "first"} ${counted(adding, "event")} were added.`
    : "";
  return `${sure} ${unsure}`.trim() || "Nothing was added.";
}

const total = (parts, figure) => parts.reduce((sum, part) => sum + part[figure], 0);

/** The fields that a table's header must name. */
const fieldsOf = ({ goals }) =>
  Object.entries(goals).flatMap(([name, goal]) =>
    (goal.avoid ?? goal.seek) ? wordsOf(goal.avoid ?? goal.seek, "name") : name,
  );

async function retrying(send, signal) {
  for (let attempt = 1; ; attempt++) {
    signal?.throwIfAborted();
    try {
      return await send();
    } catch (error) {
      if (!error.transient || signal?.aborted || attempt === ATTEMPTS) throw error;
      await new Promise((resume) => setTimeout(resume, 1000 * error.retryAfter));
    }
  }
}
