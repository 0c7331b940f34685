// The view lives in the URL, so that links, reloads, back and forward all work. The token never does.

import { h } from "./dom.js";
import { conjunctsOf, wordsOf } from "./grammar.js";

export const OWN_GOALS = { minimize: "", maximize: "", avoid: "", seek: "", percentile: "" };
const DEFAULTS = {
  stream: "",
  tab: "treatments",
  toward: "best",
  window: "",
  ...OWN_GOALS,
  goal: "",
  given: [],
  exclude: [],
  open: "",
  examples: "",
  stretch: "",
  moved: "worse",
  all: "",
  more: [],
};

export function currentView() {
  const found = new URLSearchParams(location.search);
  const read = (name, usual) => (Array.isArray(usual) ? found.getAll(name).filter(Boolean) : found.get(name) || usual);
  return Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, read(name, usual)]));
}

/** The parameters that choose an outcome other than the stream's goals. */
export const outcomeOf = (view) =>
  Object.fromEntries(Object.keys(OWN_GOALS).flatMap((name) => (view[name] ? [[name, view[name]]] : [])));

/** The two ends of a stretch such as "2026-03-01T14:00Z..", which may be open. Null for any other window. */
export function timesOf(window) {
  const ends = window.split("..");
  return ends.length === 2 && ends[0].includes("T") && !isNaN(Date.parse(ends[0]) + Date.parse(ends[1] || ends[0]))
    ? ends
    : null;
}

/** Whether a window has two ends, in time or in counts of events. */
export const isStretch = (window) => Boolean(timesOf(window)) || /^\d+\.\.\d+$/.test(window);

function urlOf(changes) {
  const view = {
    ...("stream" in changes ? DEFAULTS : currentView()),
    ...("open" in changes && { examples: "" }),
    ...changes,
  };
  const pairs = Object.entries(view)
    .filter(([name, value]) => value !== DEFAULTS[name])
    .flatMap(([name, value]) => [...new Set([value].flat())].map((one) => [name, one]));
  return location.pathname + (pairs.length ? `?${new URLSearchParams(pairs)}` : "");
}

/** Change some of the view. Naming a stream starts its view afresh. */
export function go(changes) {
  const url = urlOf(changes);
  if (url !== location.pathname + location.search) history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function link(tag, changes, ...parts) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return h(tag, { href: urlOf(changes), onclick }, parts);
}

export const exclude = (...attributes) => go({ exclude: [...currentView().exclude, ...attributes], open: "" });
export const chooseOutcome = (outcome) => go({ ...OWN_GOALS, ...outcome, goal: "", open: "" });

/** Narrow the view to some conditions. Each becomes a filter of its own, in place of those on the field `replacing`. */
export function drillIn(text, changes = {}, replacing = null) {
  const kept = currentView().given.filter((one) => !wordsOf(one, "name").every((name) => name === replacing));
  go({ given: [...kept, ...conjunctsOf(text)], open: "", ...changes });
  scrollTo(0, 0);
}
