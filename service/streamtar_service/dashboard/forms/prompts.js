// The short forms. Whatever is typed is put to the service first, so that its explanation of a mistake shows in place.

import { pin } from "../actions.js";
import { call, get, pathOf } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { refresh } from "../live.js";
import { drillIn, exclude, go } from "../view.js";
import { conditionsInWords } from "../words.js";
import { field, input, openForm, options } from "./dialog.js";
import { offerToken } from "./token.js";

const conditions = () =>
  field("Conditions", input("text", { required: true }), "For example: hour < 12 and carrier in (AA, DL)");
const tryOut = (view, parameters, signal) =>
  get(pathOf(view.stream, "/treatments", { top: 1, max_size: 1, ...parameters }), signal);

export function askForWindow(view) {
  openForm({
    title: "Another window",
    body: field(
      "The latest",
      input("window", { required: true }),
      "A duration such as 90m, 36h or 2w, or a number of events such as 50000",
    ),
    action: "Show",
    async submit(form, signal) {
      const window = form.get("window").trim();
      await tryOut(view, { window }, signal);
      go({ window, open: "" });
    },
  });
}

export function askForContext(view) {
  openForm({
    title: "Drill in",
    body: [h("p", "Look only at the events that meet some conditions."), conditions()],
    action: "Drill in",
    async submit(form, signal) {
      drillIn((await tryOut(view, { given: form.get("text") }, signal)).given);
    },
  });
}

export function askForExclusion(view, fields) {
  const names = fields.filter(({ name, unused }) => !unused && !view.exclude.includes(name)).map(({ name }) => [name]);
  openForm({
    title: "Exclude an attribute",
    body: field(
      "Attribute",
      h("select", { name: "attribute", required: true }, options(names)),
      "Leave out what you cannot change, or only know afterwards.",
    ),
    action: "Exclude",
    submit: (form) => exclude(form.get("attribute")),
  });
}

export function askForWatch(view) {
  const sides = options([
    ["best", "better than usual"],
    ["worst", "worse than usual"],
  ]);
  openForm({
    title: "Watch a condition",
    body: [conditions(), field("Outcomes should be", h("select", { name: "toward" }, sides))],
    action: "Watch",
    remedy: offerToken,
    submit: (form) => pin(view.stream, form.get("text"), form.get("toward")).then(() => void refresh()),
  });
}

export function confirmUnwatch(view, watch) {
  openForm({
    title: "Remove this watch?",
    body: h("p", conditionsInWords(watch.conditions), `: its tally of ${counted(watch.events, "event")} will be lost.`),
    action: "Remove",
    danger: true,
    remedy: offerToken,
    submit: () => call("DELETE", pathOf(view.stream, `/watches/${watch.id}`)).then(() => void refresh()),
  });
}

export function confirmDeletion(about) {
  openForm({
    title: `Delete ${about.name}?`,
    body: h("p", `All that it has learned from ${counted(about.events, "event")} will be lost, with its watches.`),
    action: "Delete",
    danger: true,
    remedy: offerToken,
    submit: () => call("DELETE", pathOf(about.name)).then(() => go({ stream: "" })),
  });
}
