// What a click does outside the view, with the short message that confirms it.

import { pathOf, sendJson } from "./api.js";
import { withWriteToken } from "./forms/token.js";
import { refresh } from "./live.js";
import { toast } from "./toast.js";

export async function copy(node) {
  getSelection().selectAllChildren(node);
  try {
    await navigator.clipboard.writeText(node.textContent);
    toast("Copied.");
  } catch {
    toast("Selected: press Ctrl+C to copy."); // browsers keep the clipboard from pages on plain HTTP
  }
}

const respelled = new Map(); // what was pinned, as its watch spells it: a weekday, say, becomes its number

export const isWatched = (watches, text, toward) =>
  watches.some((watch) => watch.text === (respelled.get(text) ?? text) && watch.toward === toward);

export async function pin(stream, text, toward) {
  const { content } = await sendJson("POST", pathOf(stream, "/watches"), { text, toward });
  respelled.set(text, content.text);
  toast("Watching. New events will test it on the timeline.");
  refresh();
}

export function watch(stream, text, toward) {
  withWriteToken("Watching", () => pin(stream, text, toward).catch((error) => toast(error.message)));
}
