// A modal form. It stays open and shows the reason if its `submit` throws.

import { h } from "../dom.js";
import { capitalised } from "../words.js";

/**
 * `submit` gets the form's data, a signal that is aborted when the dialog closes, and a function that takes Cancel
 * away until `submit` ends. `afterwards` follows its success. Returns that signal.
 */
export function openForm({ title, body, action, submit, afterwards, danger = false, remedy = () => null }) {
  const closed = new AbortController();
  const problem = h("div.problem", { role: "alert" });
  const send = h(`button.button.${danger ? "danger" : "primary"}`, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (send.ariaDisabled) return;
    problem.replaceChildren();
    send.ariaDisabled = "true"; // a button that is really disabled loses the focus
    try {
      await submit(new FormData(event.target), closed.signal, () => (cancel.disabled = true));
      dialog.close();
      afterwards?.();
    } catch (error) {
      problem.append(h("p", capitalised(error.message)), remedy(error) || "");
      problem.scrollIntoView({ block: "nearest" });
    }
    [send.ariaDisabled, cancel.disabled] = [null, false];
  };
  // A browser tells of `close` only at its next frame, by when a call that was cancelled may have gone on.
  const close = () => {
    closed.abort();
    dialog.close();
    dialog.remove();
  };
  const oncancel = (event) => (cancel.disabled ? event.preventDefault() : close());
  const cancel = h("button.button", { type: "button", onclick: close }, "Cancel");
  const dialog = h(
    "dialog",
    { "aria-label": title, oncancel, onclose: close },
    h("form", { onsubmit }, h("h2", title), body, problem, h("div.actions", cancel, send)),
  );
  document.body.append(dialog);
  dialog.showModal();
  return closed.signal;
}

export const field = (label, control, hint) =>
  h("div.field", h("label", h("span", label), control), hint && h("small", hint));

export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

export const options = (choices) => choices.map(([value, label = value]) => h("option", { value }, label));

let lists = 0;

/** An input, and `offer`, which gives it values to pick from. Only a file's start is read, so any other may be typed. */
export function choiceInput(name, attributes = {}) {
  const list = h("datalist", { id: `choices-${++lists}` });
  const node = h("span.choice", input(name, { list: list.id, ...attributes }), list);
  return { node, offer: (values) => list.replaceChildren(...options(values.map((value) => [value]))) };
}
