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

export async function pin(stream, text, toward) {
  await sendJson("POST", pathOf(stream, "/watches"), { text, toward });
  toast("Watching. New events will test it on the timeline.");
  refresh();
}

export function watch(stream, text, toward) {
  withWriteToken("Watching", () => pin(stream, text, toward).catch((error) => toast(error.message)));
}
