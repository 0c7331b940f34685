// The short forms. Whatever is typed is put to the service first, so that its explanation of a mistake shows in place.

import { pin } from "../actions.js";
import { call, get, pathOf, sendJson } from "../api.js";
import { h } from "../dom.js";
import { forgetReceipt } from "../files/receipts.js";
import { counted } from "../format.js";
import { quoted } from "../grammar.js";
import { refresh } from "../live.js";
import { toast } from "../toast.js";
import { chooseOutcome, drillIn, exclude, go } from "../view.js";
import { conditionsInWords } from "../words.js";
import { conditionEditor } from "./conditions.js";
import { field, input, openForm, options } from "./dialog.js";
import { fieldEditor, readFields } from "./fields.js";
import { offerToken, withWriteToken } from "./token.js";

const UNITS = /\s*(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay|(w)eek|event)s?\b\s*/g;

const tryOut = (view, parameters, signal) =>
  get(pathOf(view.stream, "/treatments", { top: 1, max_size: 1, ...parameters }), signal);
const menu = (name, choices) => h("select", { name, required: true }, options(choices));
const openWritingForm = (what, form) => withWriteToken(what, () => openForm({ remedy: offerToken, ...form }));

export function askForWindow(view) {
  const hint = "A duration such as 90 minutes or 30 days, or a number of events such as 50,000";
  openForm({
    title: "Another window",
    body: field("The latest", input("window", { required: true }), hint),
    action: "Show",
    async submit(form, signal) {
      const typed = form.get("window").toLowerCase();
      const window = typed.replace(UNITS, "$1$2$3$4$5").replace(/^\s*last|\s|,(?=\d{3}\b)/g, "");
      if (!/^(\d+|([\d.]+(ms|[smhdw]))+)$/.test(window)) throw new Error(`That is no window. ${hint}.`);
      await tryOut(view, { window }, signal);
      go({ window, open: "", stretch: "" });
    },
  });
}

export function askForContext(view) {
  const conditions = conditionEditor(view.stream);
  openForm({
    title: "Drill in",
    body: [h("p", "Look only at the events that meet some conditions."), conditions.fields],
    action: "Drill in",
    async submit(_, signal) {
      const { status, given, notes } = await tryOut(view, { given: await conditions.read() }, signal);
      if (status === "empty") throw new Error(notes[0]);
      drillIn(given);
    },
  });
}

export function askForExclusion(view, fields) {
  const names = fields.filter(({ name, unused }) => !unused && !view.exclude.includes(name)).map(({ name }) => [name]);
  openForm({
    title: "Exclude an attribute",
    body: field("Attribute", menu("attribute", names), "Leave out what you cannot change, or only know afterwards."),
    action: "Exclude",
    submit: (form) => exclude(form.get("attribute")),
  });
}

/** `numbers` are the fields that can have one, the likeliest first. */
export function askForThreshold(view, numbers) {
  const signs = [
    [">", "over"],
    [">=", "at least"],
    ["<", "under"],
    ["<=", "at most"],
  ];
  openForm({
    title: "A threshold",
    body: [
      h("p", "The outcome becomes the share of events that pass it, which should be small."),
      field(
        "Field",
        menu(
          "field",
          numbers.map((name) => [name]),
        ),
      ),
      field("Bad when", menu("sign", signs)),
      field("Threshold", input("threshold", { type: "number", step: "any", required: true, autofocus: true })),
    ],
    action: "Show",
    submit: (form, signal) =>
      chooseCondition(
        view,
        "avoid",
        `${quoted(form.get("field"))} ${form.get("sign")} ${form.get("threshold")}`,
        signal,
      ),
  });
}

export function askForConditionOutcome(view) {
  const conditions = conditionEditor(view.stream);
  openForm({
    title: "A condition as the outcome",
    body: [
      conditions.fields,
      field(
        "It should be",
        menu("kind", [
          ["avoid", "rare"],
          ["seek", "common"],
        ]),
      ),
    ],
    action: "Show",
    submit: async (form, signal) => chooseCondition(view, form.get("kind"), await conditions.read(), signal),
  });
}

async function chooseCondition(view, kind, text, signal) {
  const [spelled = text] = Object.keys((await tryOut(view, { [kind]: text }, signal)).goals);
  chooseOutcome({ [kind]: spelled });
}

export function askForWatch(view) {
  const conditions = conditionEditor(view.stream);
  const sides = [
    ["best", "better than usual"],
    ["worst", "worse than usual"],
  ];
  openWritingForm("Watching", {
    title: "Watch a condition",
    body: [conditions.fields, field("Outcomes should be", menu("toward", sides))],
    action: "Watch",
    submit: async (form) => pin(view.stream, await conditions.read(), form.get("toward")),
  });
}

export function confirmUnwatch(view, watch) {
  openWritingForm("Removing a watch", {
    title: "Remove this watch?",
    body: h("p", conditionsInWords(watch.label), `: its tally of ${counted(watch.events, "event")} will be lost.`),
    action: "Remove",
    danger: true,
    submit: () => call("DELETE", pathOf(view.stream, `/watches/${watch.id}`)).then(() => void refresh()),
  });
}

export function askForFields({ name, fields, settings }) {
  const names = fields.map((field) => field.name);
  openWritingForm("Changing fields", {
    title: "Change fields",
    body: [
      h("p", "A field that is left out is erased, with its watches. If it is taken back, only later events have it."),
      fieldEditor(names, settings),
    ],
    action: "Save",
    async submit(form) {
      await sendJson("PATCH", pathOf(name), readFields(form));
      toast("Saved.");
      refresh();
    },
  });
}

export function confirmDeletion(about) {
  openWritingForm("Deleting a stream", {
    title: `Delete ${about.name}?`,
    body: h("p", `All that it has learned from ${counted(about.events, "event")} will be lost, with its watches.`),
    action: "Delete",
    danger: true,
    async submit() {
      await call("DELETE", pathOf(about.name));
      forgetReceipt(about.name);
      go({ stream: "" });
    },
  });
}
