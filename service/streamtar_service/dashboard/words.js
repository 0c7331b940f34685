// Conditions and goals in plain words. Names and values are isolated, so that right-to-left text cannot reorder a sentence.

import { h } from "./dom.js";

export const name = (text) => h("bdi.name", text);
const value = (given) => h("bdi.value", String(given));
const joined = (items, text) => items.map((item, at) => [at > 0 && text, item]);

export const conditionsInWords = (conditions) => joined(conditions.map(conditionInWords), " and ");

export function conditionInWords(condition) {
  const sign = condition.values && !condition.negated ? " = " : " ";
  return h("span.condition", name(condition.attribute), sign, rangeInWords(condition));
}

export function rangeInWords({ missing, values, negated, low, high }) {
  if (missing) return "missing";
  if (values) return [negated && (values.length > 1 ? "other than " : "not "), listed(values.map(value), " or ")];
  const [from, to] = [end(low), end(high)];
  if (!from) return to ? [to.after ? "at most " : "under ", to.node] : "any number";
  if (!to) return [from.after ? "over " : "at least ", from.node];
  return [from.after && "over ", from.node, to.after ? " to " : " to under ", to.node];
}

/** The API holds a typed `<= 5` as `< 5.000000000000001`: an end that lies just `after` a short number. */
function end(number) {
  if (number === null) return null;
  const short = number === Number.MIN_VALUE ? 0 : Number(number.toPrecision(15));
  const after = short < number && String(short).length + 4 < String(number).length;
  return { after, node: value(String(after ? short : number).replace(/^-/, "−")) };
}

export function listed(items, last) {
  return items.length > 1 ? [joined(items.slice(0, -1), ", "), last, items.at(-1)] : items;
}

/** What a goal's mean measures: "mean delay", or "share of status = ok". */
export const measure = (goal) =>
  goal.isShare ? ["share of ", name(goal.name), " = ", value(goal.best)] : ["mean ", name(goal.name)];

export function aim(goal) {
  return goal.isShare
    ? [name(goal.name), " is best when ", value(goal.best)]
    : [goal.sign < 0 ? "lower " : "higher ", name(goal.name), " is better"];
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
