// Keeps the replies that the view needs up to date, and rests while the tab is hidden.

import { Refusal, get } from "./api.js";
import { questions } from "./questions.js";
import { currentView } from "./view.js";

const PAUSE_MS = 2000;
const PATIENCE_MS = 60_000;

// A reply is its content, or the Refusal that came instead. `trouble` is a failure that concerns the whole page.
const state = { streams: null, rights: null, replies: {}, trouble: null, waiting: false };
let drawPage, timer, round, drawn;
let asked = {};

export const knownStreams = () => state.streams ?? [];
export const isReadOnly = () => state.rights?.write === false;

export function follow(draw) {
  drawPage = draw;
  addEventListener("popstate", refresh);
  document.addEventListener("visibilitychange", poll);
  refresh();
}

/** Draw the view with the replies at hand. */
export const redraw = () => drawPage(currentView(), state);

/** Draw the view at once, and ask again. A reply to another question is dropped, so that it is not taken for this one's. */
export function refresh() {
  const paths = questions(currentView());
  state.replies = Object.fromEntries(Object.entries(state.replies).filter(([name]) => paths[name] === asked[name]));
  state.waiting = Object.keys(paths).some((name) => !(name in state.replies));
  [asked, drawn] = [paths, null];
  show({});
  return poll();
}

/** Take in some news, and draw it if it changes anything. */
function show(news) {
  Object.assign(state, news);
  const { streams, rights, trouble, waiting, replies } = state;
  const shown = [JSON.stringify([streams, rights]), trouble, waiting, ...Object.values(replies)];
  if (shown.length !== drawn?.length || shown.some((part, at) => part !== drawn[at])) redraw();
  drawn = shown;
}

async function poll() {
  clearTimeout(timer);
  round?.abort();
  if (document.hidden) return;
  const { signal } = (round = new AbortController());
  const started = performance.now();
  const tell = (news) => signal.aborted || show(news);
  try {
    await ask(AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]), tell);
  } catch (trouble) {
    if (!(trouble instanceof Refusal)) throw trouble;
    tell(trouble.status === 401 ? { trouble, streams: null, rights: null, replies: {} } : { trouble });
  } finally {
    // A slow search earns a longer pause, so that an open page leaves the service time to learn.
    if (!signal.aborted) timer = setTimeout(poll, Math.max(PAUSE_MS, 2 * (performance.now() - started)));
  }
}

/** Each reply is told as it comes, so that an incident need not wait for a search. */
async function ask(signal, tell) {
  const [streams, rights] = await Promise.all([get("v1/streams", signal), get("v1/rights", signal)]);
  const view = currentView();
  const exists = !view.stream || streams.some(({ name }) => name === view.stream);
  asked = questions(view);
  if (state.trouble?.status === 401) tell({ trouble: null }); // any other may yet come from a reply
  tell({ streams, rights, ...(!exists && { replies: {} }) });
  const replies = Object.entries(exists ? asked : {}).map(async ([name, path]) => {
    const reply = await get(path, signal).catch(lasting);
    tell({ replies: { ...state.replies, [name]: reply } });
  });
  await Promise.all(replies);
  tell({ trouble: null, waiting: false });
}

function lasting(error) {
  if (error instanceof Refusal && !error.transient) return error;
  throw error;
}
