// A file's columns, as the service reads its first rows.

import { call } from "../api.js";
import { partsOf } from "./parts.js";

const HEAD_BYTES = 2 ** 19; // of a file that can be cut; any other goes up whole
const MAX_COLUMNS = 300;

/** Each column's `name`, `type` and commonest `values`. A `goal` tells the service which sheet or list is meant. */
export async function columnsOf(file, goal, signal) {
  const { value: body } = await partsOf(file, [], { partBytes: HEAD_BYTES }).next();
  const headers = { "Content-Type": "application/octet-stream" };
  const { content } = await call("POST", `v1/preview?${new URLSearchParams({ goal })}`, { body, headers, signal });
  return content.filter(({ name }) => name).slice(0, MAX_COLUMNS);
}
