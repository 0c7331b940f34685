// The stream itself: how to feed it, how its fields were read, and which rows were skipped.

import { pathOf, token } from "../api.js";
import { h } from "../dom.js";
import { forgetReceipt, receiptOf } from "../files/receipts.js";
import { addedInWords } from "../files/upload.js";
import { count, counted } from "../format.js";
import { chooseFile } from "../forms/create.js";
import { askForFields, confirmDeletion } from "../forms/prompts.js";
import { redraw } from "../live.js";
import { name } from "../words.js";
import { blank, button, heading, notice, primary, snippet, table } from "./parts.js";

export function streamPage({ about }) {
  const left = about.settings.ignore.map((field) => [
    [name(field), "left out"],
    ["", "", ""],
  ]);
  return [
    about.skipped > 0 && skipped(about),
    about.fields.length + left.length > 0 &&
      h(
        "section.fields.card",
        heading(
          "Fields",
          null,
          button("Change fields", () => askForFields(about)),
        ),
        table(["field", "type"], ["distinct", "missing", "unreadable"], [...about.fields.map(fieldRow), ...left]),
      ),
    h("section.feed.card", heading("Send events"), snippet(command(about), "the command")),
    h(
      "section.settings.card",
      heading(
        "Settings",
        "Apart from the fields, they are fixed when a stream is created.",
        button("Delete stream", () => confirmDeletion(about)),
      ),
      snippet(JSON.stringify(about.settings), "the settings"),
    ),
  ];
}

function skipped(about) {
  const { file, problems = [] } = receiptOf(about.name) ?? {};
  const row = ([cause, rows]) => {
    const examples = problems.filter((example) => example.cause === cause);
    const told = examples.map(({ row, detail }) => `row ${count(row)}${detail && ` (${detail})`}`);
    return [
      [[h("bdi", cause), told.length > 0 && h("small", "In ", h("bdi", file), `: ${told.join(", ")}`)]],
      [count(rows)],
    ];
  };
  return h(
    "section.skipped.card",
    heading(`${counted(about.skipped, "row")} skipped`),
    table(["cause"], ["rows"], Object.entries(about.problems).map(row)),
  );
}

/** It outlasts a reload, which is one way to cut an upload short. */
export function unfinishedUpload({ name }) {
  const receipt = receiptOf(name);
  if (!receipt || receipt.whole || document.querySelector("dialog[open] progress")) return null;
  const dismiss = () => {
    forgetReceipt(name);
    redraw();
  };
  return notice(
    ["The upload of ", h("bdi", receipt.file), ` did not finish. ${addedInWords(receipt)}`],
    button("Dismiss", dismiss),
  );
}

export function firstEvents(about) {
  return blank(
    "Waiting for the first events",
    "Drop a file on this page, or post events from anywhere. Treatments appear here as they arrive.",
    primary("Choose a file", chooseFile),
    snippet(command(about), "the command"),
  );
}

/** It holds no text of the user's but the stream's name, which no shell can misread. */
function command(about) {
  const authorization = token() ? ' -H "Authorization: Bearer $STREAMTAR_WRITE_TOKEN"' : "";
  return `curl '${new URL(pathOf(about.name, "/events"), location.href)}'${authorization} --data-binary @events.csv`;
}

function fieldRow(field) {
  return [
    [[name(field.name), field.unused && h("small", `Not used: ${field.unused}.`)], field.type],
    [field.distinct === null ? "many" : count(field.distinct), count(field.missing), count(field.unreadable)],
  ];
}
