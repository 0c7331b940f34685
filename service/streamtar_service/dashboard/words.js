// Conditions and goals as sentences. Names and values are isolated, so that right-to-left text cannot reorder one.

import { h } from "./dom.js";
import { conjunctsOf, tokensOf } from "./grammar.js";

export const name = (text) => h("bdi.name", text);
const value = (text) => h("bdi.value", text);
const joined = (items, text) => items.map((item, at) => [at > 0 && text, item]);
const styled = ({ space, text, role }) => [space, role === "syntax" ? text : h(`bdi.${role}`, text)];

/** The service's own text, styled. So whatever the page shows can be typed back. */
export function conditionsInWords(text) {
  const conditions = conjunctsOf(text).map((one) => h("span.condition", tokensOf(one).map(styled)));
  return joined(conditions, " and ");
}

/** One range's text without its attribute, which a heading names: "JFK", "< 5", "5 to under 9". */
export function rangeInWords(text) {
  const tokens = tokensOf(text);
  const [first, sign, , upper, last] = tokens;
  if (first.role === "value")
    return [
      sign.text === "<" && "over ",
      value(first.text),
      upper.text === "<" ? " to under " : " to ",
      value(last.text),
    ];
  if (sign.text === "=") return value(tokens[2].word);
  return tokens
    .slice(["is", "in"].includes(sign.text) ? 2 : 1)
    .filter(({ text }) => !"()".includes(text))
    .map((token, at) => styled(at ? token : { ...token, space: "" }));
}

export function listed(items, last) {
  return items.length > 1 ? [joined(items.slice(0, -1), ", "), last, items.at(-1)] : items;
}

/** What a goal's mean measures: "mean delay", "share of status = ok" or "share of ms > 500". */
export function measure(goal) {
  if (goal.condition) return ["share of ", h("bdi", goal.condition)];
  if (goal.percentile) return ["share of ", name(goal.name), ` worse than p${goal.percentile}`];
  return goal.isShare ? ["share of ", name(goal.name), " = ", value(goal.best)] : ["mean ", name(goal.name)];
}

export function aim(goal) {
  if (goal.condition) return [value(goal.condition), goal.sign < 0 ? " should be rare" : " should be common"];
  return goal.isShare
    ? [name(goal.name), " is best when ", value(goal.best)]
    : [goal.sign < 0 ? "lower " : "higher ", name(goal.name), " is better"];
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
