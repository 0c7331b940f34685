// A modal form. It stays open and shows the reason if its `submit` throws.

import { h } from "../dom.js";
import { capitalised } from "../words.js";

/** `submit` gets the form's data, and a signal that is aborted when the dialog closes. `afterwards` follows its success. */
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
      await submit(new FormData(event.target), closed.signal);
      dialog.close();
      afterwards?.();
    } catch (error) {
      problem.append(h("p", capitalised(error.message)), remedy(error) || "");
      problem.scrollIntoView({ block: "nearest" });
    }
    send.ariaDisabled = null;
  };
  const onclose = () => {
    closed.abort();
    dialog.remove();
  };
  const cancel = h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose },
    h("form", { onsubmit }, h("h2", title), body, problem, h("div.actions", cancel, send)),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export const field = (label, control, hint) =>
  h("div.field", h("label", h("span", label), control), hint && h("small", hint));

export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

export const options = (choices) => choices.map(([value, label = value]) => h("option", { value }, label));
