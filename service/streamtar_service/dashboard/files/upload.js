// Sends a file part by part. Each part has an idempotency key, so neither a retry nor a second attempt counts it twice.

import { call, pathOf } from "../api.js";
import { wordsOf } from "../grammar.js";
import { partsOf } from "./parts.js";

const ATTEMPTS = 4;
const MAX_EXAMPLES = 5; // of skipped rows, for each cause
const examples = new Map(); // by stream; the service keeps none, since they may quote a value

/** Some rows that this page's last upload to a stream skipped, each with its `row` in the file, `cause` and `detail`. */
export const skippedExamples = (stream) => examples.get(stream) ?? [];

export class Upload {
  accepted = 0;
  #id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #replies = []; // by part; a refused part uses up no key, so sending it again would count its rows again

  constructor(file, onProgress) {
    Object.assign(this, { file, onProgress });
  }

  async send({ name, settings }, signal) {
    let [read, index, accepted, skipped] = [0, 0, 0, 0];
    const problems = [];
    this.onProgress(0);
    for await (const { body, rows } of partsOf(this.file, fieldsOf(settings), (bytes) => (read += bytes))) {
      // The service refuses a body without one usable row, but counts its rows. In a long file, they are only skipped.
      const reply = (this.#replies[index] ??= await post(name, body, `${this.#id}-${index}`, signal).catch((error) => {
        if (error.code !== "no_usable_row" && !(accepted && error.code === "missing_goal")) throw error;
        const cause = error.details.cause ?? `goal '${error.details.goal}' is missing`;
        return { accepted: 0, skipped: rows, problems: [{ row: 1, cause, detail: "" }], error };
      }));
      problems.push(...reply.problems.map((problem) => ({ ...problem, row: problem.row + accepted + skipped })));
      [index, accepted, skipped] = [index + 1, accepted + reply.accepted, skipped + reply.skipped];
      this.accepted = Math.max(this.accepted, accepted);
      this.onProgress(read / this.file.size);
    }
    if (!accepted) throw this.#replies.at(-1).error ?? new Error("The file has no rows.");
    const byCause = [...Map.groupBy(problems, ({ cause }) => cause).values()];
    examples.set(
      name,
      byCause.flatMap((some) => some.slice(0, MAX_EXAMPLES)),
    );
    return { accepted, skipped };
  }
}

/** The fields that a table's header must name. */
const fieldsOf = ({ goals }) =>
  Object.entries(goals).flatMap(([name, goal]) =>
    (goal.avoid ?? goal.seek) ? wordsOf(goal.avoid ?? goal.seek, "name") : name,
  );

async function post(stream, body, key, signal) {
  const headers = { "Content-Type": "application/octet-stream", "Idempotency-Key": key };
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      return (await call("POST", pathOf(stream, "/events"), { body, headers, signal })).content;
    } catch (error) {
      if (!error.transient || signal.aborted || attempt === ATTEMPTS) throw error;
      await new Promise((resume) => setTimeout(resume, 1000 * error.retryAfter));
    }
  }
}
