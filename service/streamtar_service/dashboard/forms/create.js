// Starting a stream, empty or from a file, and adding a file to the stream on show.

import { call, pathOf, sendJson } from "../api.js";
import { h } from "../dom.js";
import { columnsOf } from "../files/columns.js";
import { Upload } from "../files/upload.js";
import { counted, megabytes } from "../format.js";
import { knownStreams } from "../live.js";
import { toast } from "../toast.js";
import { currentView, go } from "../view.js";
import { field, input, openForm, options } from "./dialog.js";
import { columnInput, goalEditor, readGoals } from "./goals.js";
import { offerToken } from "./token.js";

export function chooseFile() {
  h("input", { type: "file", onchange: ({ target }) => offer([...target.files]) }).click();
}

export function acceptDrops() {
  const over = (event, hovering) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", hovering);
  };
  addEventListener("dragover", (event) => over(event, true));
  addEventListener("dragleave", (event) => over(event, false));
  addEventListener("drop", (event) => {
    over(event, false);
    if (!document.querySelector("dialog")) offer([...event.dataTransfer.files]);
  });
}

async function offer(files) {
  if (files.length > 1) return toast("Drop one file at a time.");
  if (!files.length) return;
  try {
    createStream(files[0], await columnsOf(files[0]));
  } catch {
    toast(`${files[0].name} cannot be read.`);
  }
}

export function createStream(file, columns = []) {
  const progress = h("progress", { max: 1, value: 0, hidden: true, "aria-label": "Uploaded" });
  const upload = file && new Upload(file, (share) => Object.assign(progress, { hidden: false, value: share }));
  const settings = settingsFields(file, columns);
  const shown = file && knownStreams().find(({ name }) => name === currentView().stream);
  let target = null; // once it has taken a part of the file, a retry goes on with it
  openForm({
    title: file ? "Learn from a file" : "New stream",
    body: [
      file && h("p.file", h("bdi", file.name), ` · ${megabytes(file.size)}`),
      shown && destination(shown, settings),
      settings,
      progress,
    ],
    action: file ? "Upload" : "Create",
    remedy: offerToken,
    async submit(form, signal) {
      target ??= form.get("into") ? shown : await create(form);
      try {
        if (upload) toast(report(await upload.send(target, signal)));
      } catch (error) {
        if (upload.accepted) throw interrupted(error, upload, signal);
        // A refused file leaves nothing behind, so that the form can be corrected and sent again.
        if (target !== shown) await call("DELETE", pathOf(target.name));
        target = null;
        throw error;
      }
      go(target === shown ? {} : { stream: target.name });
    },
  });
}

function settingsFields(file, columns) {
  const name = input("name", {
    required: true,
    pattern: "[a-z0-9][a-z0-9_\\-]{0,63}",
    value: file && freeName(file.name),
  });
  return h(
    "fieldset.settings-fields",
    field("Stream name", name, "Lowercase letters, digits, - and _"),
    goalEditor(columns),
    field(
      "Time field (optional)",
      columnInput(
        "time",
        columns.map((column) => column.name),
      ),
      "It dates events for windows. Without one, their arrival does.",
    ),
  );
}

/** An empty stream is waiting for a file. Any other takes one only on request, since that cannot be undone. */
function destination(shown, settings) {
  const choices = [
    ["", "A new stream"],
    [shown.name, `Add to ${shown.name}`],
  ];
  const onchange = () => (settings.hidden = settings.disabled = select.value !== "");
  const select = h("select", { name: "into", onchange }, options(shown.events ? choices : choices.toReversed()));
  onchange();
  return field("Learn into", select);
}

function freeName(fileName) {
  const words = fileName
    .replace(/(\.\w+)?(\.gz)?$/, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const stem = words?.join("-").slice(0, 56) ?? "events";
  let name = stem;
  for (let copy = 2; knownStreams().some((stream) => stream.name === name); copy++) name = `${stem}-${copy}`;
  return name;
}

async function create(form) {
  const name = form.get("name");
  const { status, content } = await sendJson("PUT", pathOf(name), {
    goals: readGoals(form),
    time_field: form.get("time").trim() || null,
  });
  if (status !== 201)
    throw new Error(`A stream named ${name} already exists. Choose another name, or open it and add the file there.`);
  return content;
}

function report({ accepted, skipped }) {
  return `Learned ${counted(accepted, "event")}${skipped ? `, and skipped ${counted(skipped, "row")}` : ""}.`;
}

function interrupted(error, upload, signal) {
  const sofar = `The first ${counted(upload.accepted, "event")} were learned.`;
  if (signal.aborted) toast(`Upload stopped. ${sofar}`);
  const advice = error.transient ? " Press Upload to go on; none will count twice." : "";
  return Object.assign(new Error(`${error.message.replace(/\.?$/, ".")} ${sofar}${advice}`), { status: error.status });
}
