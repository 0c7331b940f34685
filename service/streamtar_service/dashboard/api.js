// The public REST API. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN = "streamtar.token";
const MAX_KEPT_REPLIES = 32; // enough for every panel of a few recent views
const kept = new Map(); // by URL, least recently used first

const TOO_LARGE =
  "This file is too large to send in one piece. Save it as CSV or NDJSON, plain or gzipped, which go up in parts.";
// The service words these for a program's author.
const IN_PAGE_WORDS = new Map([
  ["unauthorized", "The service does not accept this token."],
  ["too_large", TOO_LARGE],
  ["too_many_events", TOO_LARGE],
]);
const API_EXAMPLES = / Examples?: (?!.* Examples?: ).*$/s; // each form has its own
const SPELLING_SETTING = /\bset (decimal_mark|day_first)\b/;

/** The service's words, less what speaks of the API. */
export const inPageWords = (text) =>
  text.replace(API_EXAMPLES, "").replace(SPELLING_SETTING, "choose one under “Numbers and dates” for a new stream");

/** A refused call. Status 0 means that the service could not be reached. Match `code`, never the message. */
export class Refusal extends Error {
  constructor(status, detail, { code, details = {}, retryAfter = 1 } = {}) {
    super(detail);
    Object.assign(this, { status, code, details, retryAfter });
  }

  get transient() {
    return [0, 408, 429, 502, 503, 504].includes(this.status);
  }
}

export const token = () => sessionStorage.getItem(TOKEN) ?? "";
export const setToken = (text) => sessionStorage.setItem(TOKEN, text);

export function pathOf(stream, call = "", parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value)).toString();
  return `v1/streams/${encodeURIComponent(stream)}${call}${query && `?${query}`}`;
}

export async function call(method, path, { body, headers, signal, keepalive, bearer = token() } = {}) {
  if (bearer) headers = { ...headers, Authorization: `Bearer ${bearer}` };
  let response, text;
  try {
    response = await fetch(path, { method, body, headers, signal, keepalive, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new Refusal(0, "The service cannot be reached.");
  }
  const content = text && response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
  if (response.status >= 400) {
    const detail =
      IN_PAGE_WORDS.get(content?.code) ??
      (content?.detail && inPageWords(content.detail)) ??
      `The service answered with status ${response.status}.`;
    const retryAfter = Number(response.headers.get("Retry-After")) || 1;
    throw new Refusal(response.status, detail, { code: content?.code, details: content?.details, retryAfter });
  }
  return { status: response.status, etag: response.headers.get("ETag"), content };
}

export function sendJson(method, path, value) {
  return call(method, path, { body: JSON.stringify(value), headers: { "Content-Type": "application/json" } });
}

/** The same object as last time, if the service says that its answer stands. */
export async function get(path, signal) {
  const known = kept.get(path);
  const reply = await call("GET", path, { signal, headers: known?.etag ? { "If-None-Match": known.etag } : {} });
  kept.delete(path);
  kept.set(path, reply.status === 304 ? known : reply);
  if (kept.size > MAX_KEPT_REPLIES) kept.delete(kept.keys().next().value);
  return kept.get(path).content;
}
