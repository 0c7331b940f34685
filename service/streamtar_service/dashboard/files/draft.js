// A stream that is being made from a file. Unless the whole file is learned, it is deleted again, also by a reload.

import { call, get, pathOf, sendJson } from "../api.js";
import { goalsOf } from "../goals.js";
import { forgetReceipt } from "./receipts.js";

export class Draft {
  #pending = new AbortController(); // aborted once the stream is kept or discarded

  /** Create the stream, or throw if its name is taken. */
  static async create(name, settings) {
    const taken = new Error(
      `A stream named ${name} already exists. Choose another name, or open it and add the file there.`,
    );
    const { status, content } = await sendJson("PUT", pathOf(name), settings).catch((error) => {
      throw error.code === "conflict" ? taken : error;
    });
    if (status !== 201) throw taken;
    forgetReceipt(name); // of an earlier stream of this name
    return new Draft(content);
  }

  constructor({ name, settings }) {
    Object.assign(this, { name, settings });
    addEventListener("pagehide", () => this.discard(), { signal: this.#pending.signal });
  }

  /** Throw if no event has a goal's best value, or a time: neither setting could be corrected later. */
  async check(columns) {
    const { outcomes, fields } = await get(pathOf(this.name));
    for (const { name, best } of goalsOf(this.settings)) {
      if (best === null || outcomes.find((outcome) => outcome.name === name).mean) continue;
      const seen = columns.find((column) => column.name === name)?.values ?? [];
      throw new Error(`No row has ${name} = ${best}.${seen.length ? ` Its first rows have: ${seen.join(", ")}.` : ""}`);
    }
    const { time_field: timeField } = this.settings;
    if (timeField && !fields.some(({ name, type }) => name === timeField && type === "timestamp")) {
      const times = fields.filter(({ type }) => type === "timestamp").map(({ name }) => name);
      throw new Error(
        `No row has a time in ${timeField}. ${times.length ? `These fields hold times: ${times.join(", ")}.` : "Leave the time field empty."}`,
      );
    }
  }

  keep() {
    this.#pending.abort();
  }

  async discard() {
    if (this.#pending.signal.aborted) return;
    this.#pending.abort();
    forgetReceipt(this.name);
    await call("DELETE", pathOf(this.name), { keepalive: true });
  }
}
