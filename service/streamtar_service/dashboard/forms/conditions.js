// The part of a form in which conditions are typed, or picked from the stream's own fields and values.

import { get, pathOf } from "../api.js";
import { h } from "../dom.js";
import { conjunctsOf, textOf, tokensOf, wordsOf } from "../grammar.js";
import { rangeInWords } from "../words.js";
import { field, input, options } from "./dialog.js";

const MAX_VALUES = 60; // the commonest; any other can be typed

/** The form's `fields`, and `read`, which gives the text unless a value in it is only in the wrong letter case. */
export function conditionEditor(stream) {
  const text = input("text", { required: true, autofocus: true });
  const entry = field("Conditions", text, "Type them, joined by “and”, or pick them below.");
  const values = h("div.column-list", { role: "group", "aria-label": "Values" });
  const picker = h("select", { "aria-label": "Field to pick from" });
  const known = get(pathOf(stream, "/ranges")).then(
    (ranges) => Map.groupBy(ranges, (range) => range.attribute),
    () => new Map(), // typing still works
  );
  const pick = (range) => {
    const others = conjunctsOf(text.value).filter((one) => one && wordsOf(one, "name")[0] !== range.attribute);
    text.value = [...others, range.text].join(" and ");
  };
  const choice = (range) =>
    h("button.column", { type: "button", onclick: () => pick(range) }, rangeInWords(range.text));
  known.then((fields) => {
    picker.append(...options([...fields.keys()].map((name) => [name])));
    picker.onchange = () => values.replaceChildren(...commonest(fields.get(picker.value) ?? []).map(choice));
    picker.onchange();
    const examples = [...fields.values()].slice(0, 2).map((ranges) => commonest(ranges)[0].text);
    if (examples.length) entry.lastChild.append(" For example: ", h("bdi.example", examples.join(" and ")));
  });
  const read = async () => {
    const meant = inOwnCase(text.value, await known);
    if (meant !== text.value.trim()) throw new Error(`Letter case matters. Did you mean ${meant}?`);
    return meant;
  };
  return { fields: [entry, h("div.picker", picker, values)], read };
}

function commonest(ranges) {
  const kept = new Set(ranges.toSorted((a, b) => b.count - a.count).slice(0, MAX_VALUES));
  return ranges.filter((range) => kept.has(range));
}

/** The conditions, with each value that the field has only in another letter case spelled as the field has it. */
function inOwnCase(conditions, fields) {
  let values = [];
  const respelled = tokensOf(conditions).map((token) => {
    if (token.role === "name")
      values = (fields.get(token.word) ?? []).filter(({ condition }) => typeof condition.values?.[0] === "string");
    const alike = values.filter(({ condition }) => condition.values[0].toLowerCase() === token.word.toLowerCase());
    const isWrong =
      token.role === "value" && alike.length && alike.every(({ condition }) => condition.values[0] !== token.word);
    return isWrong ? { ...token, text: tokensOf(alike[0].text).at(-1).text } : token;
  });
  return textOf(respelled);
}
