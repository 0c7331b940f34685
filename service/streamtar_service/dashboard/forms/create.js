// Starting a stream, empty or from a file, and adding a file to the stream on show.

import { h } from "../dom.js";
import { columnsOf } from "../files/columns.js";
import { Draft } from "../files/draft.js";
import { Upload } from "../files/upload.js";
import { counted, megabytes } from "../format.js";
import { knownStreams, refresh } from "../live.js";
import { toast } from "../toast.js";
import { currentView, go } from "../view.js";
import { field, input, openForm, options } from "./dialog.js";
import { fieldEditor, readFields } from "./fields.js";
import { columnInput, goalEditor, readGoals } from "./goals.js";
import { offerToken, withWriteToken } from "./token.js";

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
  withWriteToken(file ? "Uploading" : "Creating a stream", () => openStreamForm(file, columns));
}

function openStreamForm(file, columns) {
  const progress = h("progress", { max: 1, value: 0, hidden: true, "aria-label": "Uploaded" });
  const newUpload = () => new Upload(file, (share) => Object.assign(progress, { hidden: false, value: share }));
  const settings = settingsFields(file, columns);
  const shown = file && knownStreams().find(({ name }) => name === currentView().stream);
  let [target, upload] = [null, null]; // once the stream has taken a part of the file, a retry goes on with both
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
      if (!target) [target, upload] = [form.get("into") ? shown : await create(form), file && newUpload()];
      const draft = target instanceof Draft ? target : null;
      const cancel = () => cancelled(draft, upload);
      signal.onabort = null;
      try {
        const counts = await upload?.send(target, signal);
        if (upload) await draft?.check(columns);
        signal.throwIfAborted();
        if (upload) toast(report(counts));
      } catch (error) {
        if (signal.aborted) return cancel();
        if (upload.accepted && (error.transient || !draft)) {
          signal.onabort = cancel;
          throw interrupted(error, upload);
        }
        await draft?.discard(); // so that the form can be corrected and sent again
        [target, progress.hidden] = [null, true];
        throw error;
      }
      draft?.keep();
      go(draft ? { stream: draft.name } : {});
    },
  });
}

function settingsFields(file, columns) {
  const names = columns.map((column) => column.name);
  const name = input("name", {
    required: true,
    pattern: "[a-z0-9][a-z0-9_\\-]{0,63}",
    value: file && freeName(file.name),
  });
  return h(
    "fieldset.settings-fields",
    field("Stream name", name, "Lowercase letters, digits, - and _"),
    file &&
      !names.length &&
      h("p.muted", "Only the service can open this kind of file, so type the names of its columns."),
    goalEditor(columns),
    field(
      "Time field (optional)",
      columnInput("time", names),
      "It dates events for windows. Without one, their arrival does.",
    ),
    names.length
      ? h("details", h("summary", "Leave columns out, or set their types"), fieldEditor(names))
      : fieldEditor(names),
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
    .replace(/(\.\w+)?(\.(gz|zst|bz2|xz|lz4|zip))?$/, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const stem = words?.join("-").slice(0, 56) ?? "events";
  let name = stem;
  for (let copy = 2; knownStreams().some((stream) => stream.name === name); copy++) name = `${stem}-${copy}`;
  return name;
}

function create(form) {
  const settings = { goals: readGoals(form), time_field: form.get("time").trim() || null, ...readFields(form) };
  return Draft.create(form.get("name"), settings);
}

function report({ accepted, skipped }) {
  return `Learned ${counted(accepted, "event")}${skipped ? `, and skipped ${counted(skipped, "row")}` : ""}.`;
}

/** A new stream goes again. One that was there before cannot give back what has reached it. */
async function cancelled(draft, upload) {
  const sofar = upload?.accepted ? `The first ${counted(upload.accepted, "event")} were learned, and` : "Only";
  try {
    await draft?.discard();
    toast(`Cancelled. ${draft ? "Nothing was added." : `${sofar} a part that had been sent in full may be added.`}`);
  } catch (error) {
    toast(`${error.message} The stream ${draft.name} is left unfinished.`);
  }
  refresh();
}

function interrupted(error, upload) {
  const sofar = `The first ${counted(upload.accepted, "event")} were learned.`;
  const advice = error.transient ? " Press Upload to go on; none will count twice." : "";
  return Object.assign(new Error(`${error.message.replace(/\.?$/, ".")} ${sofar}${advice}`), { status: error.status });
}
