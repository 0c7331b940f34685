// A glance at a file's first rows, to offer its columns as goals. Nothing that is learned depends on it.

import { headOf } from "./source.js";

const ROWS = 200;
const MAX_COLUMNS = 300;
const MAX_VALUES = 20;
const SEPARATORS = [",", "\t", ";", "|"];

/** Each column's `name`, some of its `values`, and whether they look `numeric`. None for an opaque file. */
export async function columnsOf(file) {
  const { text, kind } = await headOf(file);
  if (kind === "opaque") return [];
  const cells = ({ table: tableCells, pairs: pairCells }[kind] ?? jsonCells)(text);
  return [...Map.groupBy(cells, ([name]) => name)]
    .filter(([name]) => name)
    .slice(0, MAX_COLUMNS)
    .map(([name, found]) => {
      const values = [...new Set(found.map(([, value]) => value).filter((value) => !/^(NA|null)?$/i.test(value)))];
      const numbers = values.filter((value) => /^[+-]?[\d.,' ]+(e[+-]?\d+)?$/i.test(value));
      return { name, values: values.slice(0, MAX_VALUES), numeric: numbers.length >= values.length / 2 };
    });
}

/** The separator that gives the most rows of one width wins, and the first full such row is the header. */
function tableCells(text) {
  const tables = SEPARATORS.map((separator) => {
    const byWidth = Map.groupBy(
      rowsOf(text, separator).filter((row) => row.length > 1),
      (row) => row.length,
    );
    return longest([...byWidth.values()]);
  });
  const rows = longest(tables);
  const at = Math.max(
    rows.findIndex((row) => row.filter(Boolean).length > row.length / 2),
    0,
  );
  return rows.slice(at).flatMap((row, index) => row.map((cell, column) => [rows[at][column], index ? cell : ""]));
}

const longest = (lists) => lists.reduce((best, list) => (list.length > best.length ? list : best), []);

function rowsOf(text, separator) {
  const cell = new RegExp(`(?: *"((?:[^"]|"")*)" *|([^${separator}\\r\\n]*))([${separator}]|[\\r\\n]+|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? bare).trim());
    if (end !== separator && rows.push([]) > ROWS) break;
  }
  return rows;
}

function pairCells(text) {
  return [...text.matchAll(/([\w.-]+)=(?:"((?:[^"\\\n]|\\.)*)"|(\S*))/g)].map(([, key, quoted, bare]) => [
    key,
    quoted ?? bare,
  ]);
}

/** The keys and plain values of JSON text that may stop anywhere. Nested keys are joined with dots. */
function jsonCells(text) {
  const [cells, path] = [[], []];
  let key = null;
  for (const [token, string, colon] of text.matchAll(
    /("(?:[^"\\\n]|\\["\\/bfnrt]|\\u[\da-f]{4})*")(\s*:)?|[{}[\]]|[\w.+-]+/gi,
  )) {
    const word = string ? JSON.parse(string.replace(/[\0-\x1f]/g, " ")) : token;
    if (token === "{" || token === "[") path.push(key);
    else if (token === "}" || token === "]") path.pop();
    else if (!colon && key !== null) cells.push([[...path, key].filter((part) => part !== null).join("."), word]);
    key = colon ? word : null;
  }
  return cells;
}
