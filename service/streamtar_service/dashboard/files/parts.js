// Cuts a large file between rows, into bodies that the service's default limits allow. Each repeats the header.

import { bytesOf, chunksOf, headOf } from "./source.js";

const PART_BYTES = 7_000_000; // under max_rows even at four bytes a row
const MAX_HEADER_ROWS = 100; // with any title above the header; more than the service looks at
const [LF, CR, SPACE, QUOTE, BRACE] = Array.from('\n\r "{', (letter) => letter.charCodeAt(0));
const BEFORE_A_CELL = new Set(Array.from(",;\t|\n\r", (letter) => letter.charCodeAt(0)));

/** Yields each part. A file that cannot be cut is one part. */
export async function* partsOf(file, goals, { partBytes = PART_BYTES, onRead }) {
  const { kind } = await headOf(file);
  if (kind === "opaque" || kind === "array") return yield file;
  const startsRow =
    kind === "table" ? tableRows() : (last, byte) => last === LF && (kind === "pairs" ? byte > SPACE : byte === BRACE);
  let header = kind === "table" ? null : new Blob();
  let [pieces, size, last, starts] = [[], 0, LF, []];
  for await (const chunk of chunksOf(await bytesOf(file, onRead))) {
    let from = 0;
    for (let at = 0; at < chunk.length; last = chunk[at++], size++) {
      if (!startsRow(last, chunk[at])) continue;
      if (!header && starts.length < MAX_HEADER_ROWS) starts.push(size);
      if (size < partBytes) continue;
      const body = new Blob([...pieces, chunk.subarray(from, at)]);
      header ??= body.slice(0, starts[await countHeaderRows(body, starts, goals)]);
      yield body;
      [pieces, size, from] = [[header], 0, at];
    }
    pieces.push(chunk.subarray(from));
  }
  yield new Blob(pieces);
}

/** Tells, byte by byte, where rows start. A quote counts only at the start of a cell, and a stray one not for long. */
function tableRows() {
  let quotedFor = 0; // how many bytes a quote has been open, or 0
  let closed = false; // by the byte before, so that another quote now is an escaped one
  let before = LF; // the last byte that was no space
  return (last, byte) => {
    const starts = !quotedFor && (last === LF || last === CR) && byte !== LF && byte !== CR;
    const closes = byte === QUOTE && quotedFor > 0;
    if (closes || quotedFor > PART_BYTES / 2) quotedFor = 0;
    else if (quotedFor || (byte === QUOTE && (closed || BEFORE_A_CELL.has(before)))) quotedFor++;
    closed = closes;
    if (byte !== SPACE) before = byte;
    return starts;
  };
}

/** The rows up to the one that the service takes as the header: the first with a goal's name as a cell. */
async function countHeaderRows(body, starts, goals) {
  const cell = (goal) =>
    new RegExp(
      `(^|[,;\\t|])\\s*"?\\s*${goal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll('"', '""?')}\\s*"?\\s*([,;\\t|]|$)`,
      "i",
    );
  for (let row = 1; row < starts.length; row++) {
    const text = await body.slice(starts[row - 1], starts[row]).text();
    if (goals.every((goal) => cell(goal).test(text))) return row;
  }
  return 1;
}
