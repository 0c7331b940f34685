// What a click does outside the view, with the short message that confirms it.

import { pathOf, sendJson } from "./api.js";
import { askForToken } from "./forms/token.js";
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

export const pin = (stream, text, toward) => sendJson("POST", pathOf(stream, "/watches"), { text, toward });

export async function watch(stream, text, toward) {
  try {
    await pin(stream, text, toward);
    toast("Watching. New events will test it on the timeline.");
    refresh();
  } catch (error) {
    if (error.status === 403) askForToken("Watching needs the write token.");
    else toast(error.message);
  }
}
