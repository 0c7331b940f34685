// Which calls a view needs, by the name that the pages know each reply by.

import { pathOf } from "./api.js";
import { outcomeOf, timesOf } from "./view.js";

export const MAX_SINGLE_VALUES = 32; // a number with no more values, such as an hour or a day, gets a bar for each
const MAX_EXAMPLES = 5;
const MAX_CHANGES = 5;

export function questions(view) {
  const ask = (call, parameters) => pathOf(view.stream, call, parameters);
  if (!view.stream) return { openIncidents: "v1/incidents" };
  const always = { about: ask(), incidents: ask("/incidents"), drifts: ask("/drifts"), watches: ask("/watches") };
  const [span, outcome, given, { exclude }] = [spanOf(view.window), outcomeOf(view), view.given.join(" and "), view];
  if (view.tab === "stream") return always;
  if (view.tab === "attributes") {
    const ranges = (bins) => ask("/ranges", { ...span, ...outcome, exclude, bins });
    return { ...always, ranges: ranges(), fineRanges: ranges(MAX_SINGLE_VALUES) };
  }
  if (view.tab === "timeline") {
    const later = { ...spanOf(view.stretch || view.window), exclude, given, top: MAX_CHANGES };
    return {
      ...always,
      series: ask("/series", { ...span, ...outcome, given }),
      explanation: ask("/explain", { ...later, ...outcome, toward: view.moved === "better" && "best" }),
      contrast: ask("/contrast", later),
    };
  }
  const within = [...view.given, view.open].join(" and ");
  const examples = ask("/examples", { ...span, ...outcome, given: within, toward: view.examples, top: MAX_EXAMPLES });
  return {
    ...always,
    answer: ask("/treatments", { ...span, ...outcome, exclude, given, toward: view.toward }),
    ...(view.open && view.examples && { examples }),
  };
}

/** A window as the API takes it. */
function spanOf(window) {
  const times = timesOf(window);
  return times ? { from: times[0], to: times[1] } : { window };
}
