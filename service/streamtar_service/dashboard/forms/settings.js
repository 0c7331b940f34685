// The part of a form in which a new stream gets its name and settings, with a file's own columns to pick from.

import { h } from "../dom.js";
import { columnsOf } from "../files/columns.js";
import { Draft } from "../files/draft.js";
import { knownStreams } from "../live.js";
import { capitalised } from "../words.js";
import { choiceInput, field, input, options } from "./dialog.js";
import { fieldEditor, readFields } from "./fields.js";
import { goalEditor, readGoals } from "./goals.js";

const MAX_STEM_LENGTH = 56; // of a name's 64 characters, which leaves room for a copy's number
const DECIMAL_MARKS = [
  ["", "as the file shows"],
  [".", "a point: 1,234.5"],
  [",", "a comma: 1.234,5"],
];
const DATE_ORDERS = [
  ["", "as the file shows"],
  ["true", "day first: 31/12/2026"],
  ["false", "month first: 12/31/2026"],
];

/** The form's `fields`; `offerColumns`, which fills them from the file; and `create`, which makes the stream. */
export function settingsEditor(file) {
  let [columns, closed, firstLook] = [[], null, null];
  const name = input("name", {
    required: true,
    pattern: "[a-z0-9][a-z0-9_\\-]{0,63}",
    value: file && freeName(file.name),
  });
  const state = h("p.muted.reading");
  const goals = goalEditor((goal) => file && lookFor(goal));
  const time = choiceInput("time");
  const uses = h("div", fieldEditor([]));

  /** A typed goal that is no column may lie on another sheet, or inside an envelope. If not, Upload will say so. */
  async function lookFor(goal) {
    const isAmong = (some) => some.some((column) => column.name === goal);
    await firstLook;
    const found = isAmong(columns) ? [] : await columnsOf(file, goal, closed).catch(() => []);
    if (isAmong(found)) offer(found);
  }

  function offer(found) {
    state.textContent = "";
    columns = found;
    const names = columns.map((column) => column.name);
    const chosen = readFields(new FormData(name.form));
    goals.offer(columns);
    time.offer(columns.filter(({ type }) => type !== "category").map((column) => column.name));
    uses.replaceChildren(
      h("details", h("summary", "Leave columns out, or set their types"), fieldEditor(names, chosen)),
    );
  }

  return {
    fields: h(
      "fieldset.settings-fields",
      field("Stream name", name, "Lowercase letters, digits, - and _"),
      state,
      goals.fields,
      field("Time field (optional)", time.node, "It dates events for windows. Without one, their arrival does."),
      uses,
      h(
        "details.spelling",
        h("summary", "Numbers and dates"),
        field("Decimal mark", h("select", { name: "decimal_mark" }, options(DECIMAL_MARKS))),
        field("Order of dates", h("select", { name: "day_first" }, options(DATE_ORDERS))),
      ),
    ),
    columns: () => columns,
    offerColumns(signal) {
      [closed, state.textContent] = [signal, "Reading the file's columns…"];
      firstLook = columnsOf(file, "", closed).then(offer, (error) => {
        state.textContent = `Its columns could not be read. ${capitalised(error.message)}`;
      });
    },
    create(form) {
      return Draft.create(form.get("name"), {
        goals: readGoals(form),
        time_field: form.get("time").trim() || null,
        decimal_mark: form.get("decimal_mark") || null,
        day_first: JSON.parse(form.get("day_first") || null),
        ...readFields(form),
      });
    },
  };
}

function freeName(fileName) {
  const words = fileName
    .replace(/(\.\w+)?(\.(gz|zst|bz2|xz|lz4|zip))?$/, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const stem = words?.join("-").slice(0, MAX_STEM_LENGTH) ?? "events";
  let name = stem;
  for (let copy = 2; knownStreams().some((stream) => stream.name === name); copy++) name = `${stem}-${copy}`;
  return name;
}
