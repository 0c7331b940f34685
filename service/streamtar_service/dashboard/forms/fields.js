// The part of a form in which fields are left out, or given a type.

import { h } from "../dom.js";
import { field, input, options } from "./dialog.js";

const USES = [
  ["", "automatic"],
  ["number", "a number"],
  ["category", "a category"],
  ["ignore", "leave out"],
];

/** A menu for each of these fields, set as in `settings`. Where the fields are unknown, names are typed. */
export function fieldEditor(names, { ignore = [], types = {} } = {}) {
  if (!names.length) return field("Leave out (optional)", input("ignore"), "Field names, with commas between them");
  const uses = new Map([
    ...names.map((name) => [name, ""]),
    ...Object.entries(types),
    ...ignore.map((name) => [name, "ignore"]),
  ]);
  const row = ([name, use]) => {
    const menu = h(
      "select",
      { name: `use:${encodeURIComponent(name)}`, "aria-label": `Read ${name} as` },
      options(USES),
    );
    menu.value = use;
    return h("label", h("bdi", name), menu);
  };
  return h("div.field-uses", [...uses].map(row));
}

/** `ignore` and `types`, as the API takes them. */
export function readFields(form) {
  const uses = [...form]
    .filter(([key, use]) => key.startsWith("use:") && use)
    .map(([key, use]) => [decodeURIComponent(key.slice("use:".length)), use]);
  const typed = (form.get("ignore") ?? "").split(",").map((name) => name.trim());
  return {
    ignore: [...typed.filter(Boolean), ...uses.filter(([, use]) => use === "ignore").map(([name]) => name)],
    types: Object.fromEntries(uses.filter(([, use]) => use !== "ignore")),
  };
}
