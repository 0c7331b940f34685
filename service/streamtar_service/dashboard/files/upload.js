// Sends a file part by part. Each part has an idempotency key, so neither a retry nor a second attempt counts it twice.

import { call, pathOf } from "../api.js";
import { partsOf } from "./parts.js";

const ATTEMPTS = 4;

export class Upload {
  accepted = 0;
  #id = crypto.getRandomValues(new Uint32Array(4)).join("-");

  constructor(file, onProgress) {
    Object.assign(this, { file, onProgress });
  }

  async send({ name, settings }, signal) {
    let [read, index, accepted, skipped, unusable] = [0, 0, 0, 0, null];
    this.onProgress(0);
    for await (const { body, rows } of partsOf(this.file, Object.keys(settings.goals), (bytes) => (read += bytes))) {
      signal.throwIfAborted();
      // The service refuses a body without one usable row. In a long file, those are only more skipped rows.
      const reply = await post(name, body, `${this.#id}-${index++}`).catch((error) => {
        if (error.code !== "no_usable_row" && !(accepted && error.code === "missing_goal")) throw error;
        unusable = error;
        return { accepted: 0, skipped: rows };
      });
      accepted += reply.accepted;
      skipped += reply.skipped;
      this.accepted = Math.max(this.accepted, accepted);
      this.onProgress(read / this.file.size);
    }
    if (!accepted) throw unusable ?? new Error("The file has no rows.");
    return { accepted, skipped };
  }
}

async function post(stream, body, key) {
  const headers = { "Content-Type": "application/octet-stream", "Idempotency-Key": key };
  for (let attempt = 1; ; attempt++) {
    try {
      return (await call("POST", pathOf(stream, "/events"), { body, headers })).content;
    } catch (error) {
      if (!error.transient || attempt === ATTEMPTS) throw error;
      await new Promise((resume) => setTimeout(resume, 1000 * error.retryAfter));
    }
  }
}
