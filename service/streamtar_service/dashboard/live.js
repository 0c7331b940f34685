// Keeps the replies that the view needs up to date, and rests while the tab is hidden.

import { Refusal, get, pathOf } from "./api.js";
import { currentView } from "./view.js";

const PAUSE_MS = 2000;
const PATIENCE_MS = 60_000;

// A reply is its content, or the Refusal that came instead. `trouble` is a failure that concerns the whole page.
const state = { streams: null, replies: {}, trouble: null, waiting: false };
let draw, timer, round, drawn;
let asked = { stream: "", paths: {} };

export const knownStreams = () => state.streams ?? [];

export function follow(drawPage) {
  draw = () => drawPage(currentView(), state);
  addEventListener("popstate", refresh);
  document.addEventListener("visibilitychange", poll);
  refresh();
}

/** Draw the view at once with what is at hand, and ask again. */
export function refresh() {
  const view = currentView();
  const paths = questions(view);
  const changed = Object.keys(paths).filter((name) => paths[name] !== asked.paths[name]);
  if (view.stream !== asked.stream) state.replies = {};
  state.waiting ||= changed.length > 0;
  asked = { stream: view.stream, paths };
  drawn = null;
  draw();
  return poll();
}

function questions({ stream, tab, toward, window, exclude, given }) {
  if (!stream) return {};
  const search = { window, exclude, given: given.join(" and ") };
  const always = { about: pathOf(stream), drifts: pathOf(stream, "/drifts"), watches: pathOf(stream, "/watches") };
  if (tab === "stream") return always;
  if (tab === "attributes") return { ...always, ranges: pathOf(stream, "/ranges", { window, exclude }) };
  if (tab === "timeline") return { ...always, contrast: pathOf(stream, "/contrast", { ...search, top: 5 }) };
  return { ...always, answer: pathOf(stream, "/treatments", { ...search, toward }) };
}

async function poll() {
  clearTimeout(timer);
  round?.abort();
  if (document.hidden) return;
  const { signal } = (round = new AbortController());
  const started = performance.now();
  const news = await ask(AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)])).catch((trouble) => ({ trouble }));
  if (signal.aborted) return;
  Object.assign(state, { trouble: null }, news);
  if (news.replies) state.waiting = false;
  // A slow search earns a longer pause, so that an open page leaves the service time to learn.
  timer = setTimeout(poll, Math.max(PAUSE_MS, 2 * (performance.now() - started)));
  const shown = [JSON.stringify(state.streams), state.trouble, ...Object.values(state.replies)];
  if (shown.length !== drawn?.length || shown.some((part, at) => part !== drawn[at])) draw();
  drawn = shown;
}

async function ask(signal) {
  const streams = await get("v1/streams", signal);
  const paths = streams.some(({ name }) => name === asked.stream) ? Object.entries(asked.paths) : [];
  const replies = paths.map(async ([name, path]) => [name, await get(path, signal).catch(lasting)]);
  return { streams, replies: Object.fromEntries(await Promise.all(replies)) };
}

function lasting(error) {
  if (error instanceof Refusal && !error.transient) return error;
  throw error;
}
