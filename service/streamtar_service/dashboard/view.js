// The view lives in the URL, so that links, reloads, back and forward all work. The token never does.

import { h } from "./dom.js";

const DEFAULTS = {
  stream: "",
  tab: "treatments",
  toward: "best",
  window: "",
  goal: "",
  given: [],
  exclude: [],
  open: "",
  all: "",
};

export function currentView() {
  const found = new URLSearchParams(location.search);
  const read = (name, usual) => (Array.isArray(usual) ? found.getAll(name).filter(Boolean) : found.get(name) || usual);
  return Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, read(name, usual)]));
}

function urlOf(changes) {
  const view = { ...("stream" in changes ? DEFAULTS : currentView()), ...changes };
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

export const exclude = (attribute) => go({ exclude: [...currentView().exclude, attribute], open: "" });

export function drillIn(text) {
  go({ given: [...currentView().given, text], tab: "treatments", open: "" });
  scrollTo(0, 0);
}
