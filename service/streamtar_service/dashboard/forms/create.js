// Starting a stream, empty or from a file, and adding a file to the stream on show.

import { h } from "../dom.js";
import { Draft } from "../files/draft.js";
import { Upload, addedInWords } from "../files/upload.js";
import { counted, megabytes } from "../format.js";
import { knownStreams, refresh } from "../live.js";
import { toast } from "../toast.js";
import { currentView, go } from "../view.js";
import { field, openForm, options } from "./dialog.js";
import { settingsEditor } from "./settings.js";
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

function offer(files) {
  if (files.length > 1) toast("Drop one file at a time.");
  else if (files.length) withWriteToken("Uploading", () => openUploadForm(files[0]));
}

export function createStream() {
  const settings = settingsEditor();
  const submit = async (form) => {
    const draft = await settings.create(form);
    draft.keep();
    go({ stream: draft.name });
  };
  withWriteToken("Creating a stream", () =>
    openForm({ title: "New stream", body: settings.fields, action: "Create", remedy: offerToken, submit }),
  );
}

function openUploadForm(file) {
  const progress = h("progress", { max: 1, value: 0, hidden: true, "aria-label": "Uploaded" });
  const onProgress = (share) => Object.assign(progress, { hidden: false, value: share });
  const settings = settingsEditor(file);
  const shown = knownStreams().find(({ name }) => name === currentView().stream);
  let [draft, upload] = [null, null]; // kept after an interruption, so that a retry goes on with both
  const closed = openForm({
    title: "Learn from a file",
    body: [
      h("p.file", h("bdi", file.name), ` · ${megabytes(file.size)}`),
      shown && destination(shown, settings.fields),
      settings.fields,
      progress,
    ],
    action: "Upload",
    remedy: offerToken,
    async submit(form, signal, forbidCancel) {
      if (!upload) {
        draft = form.get("into") ? null : await settings.create(form);
        // Deleting a new stream undoes everything, so its parts need not wait, and it can be cancelled to the end.
        const onLastStep = draft ? () => {} : forbidCancel;
        upload = new Upload(file, draft ?? shown, { eager: Boolean(draft), onProgress, onLastStep });
      }
      signal.onabort = null;
      try {
        const counts = await upload.send(signal);
        await draft?.check(settings.columns());
        if (draft) signal.throwIfAborted();
        toast(report(counts));
      } catch (error) {
        const { receipt } = upload;
        if (signal.aborted) return cancelled(draft, receipt);
        if ((receipt.added || receipt.adding) && (error.transient || !draft)) {
          signal.onabort = () => cancelled(draft, receipt);
          throw interrupted(error, receipt);
        }
        await draft?.discard(); // so that the form can be corrected and sent again
        [upload, progress.hidden] = [null, true];
        throw error;
      }
      draft?.keep();
      go(draft ? { stream: draft.name } : {});
    },
  });
  settings.offerColumns(closed);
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

function report({ accepted, skipped }) {
  return `Learned ${counted(accepted, "event")}${skipped ? `, and skipped ${counted(skipped, "row")}` : ""}.`;
}

async function cancelled(draft, receipt) {
  try {
    await draft?.discard();
    toast(`Cancelled. ${addedInWords(draft ? {} : receipt)}`);
  } catch (error) {
    toast(`${error.message} The stream ${draft.name} is left unfinished.`);
  }
  refresh();
}

function interrupted(error, receipt) {
  const advice = error.transient || error.status === 404 ? " Press Upload to go on; none will count twice." : "";
  const message = `${error.message.replace(/\.?$/, ".")} ${addedInWords(receipt)}${advice}`;
  return Object.assign(new Error(message), { status: error.status });
}
