// The stream itself: how to feed it, how its fields were read, and which rows were skipped.

import { pathOf, token } from "../api.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { chooseFile } from "../forms/create.js";
import { confirmDeletion } from "../forms/prompts.js";
import { name } from "../words.js";
import { blank, button, heading, primary, snippet } from "./parts.js";

export function streamPage({ about }) {
  return [
    about.skipped > 0 &&
      h(
        "section.skipped.card",
        heading(`${counted(about.skipped, "row")} skipped`),
        table(
          ["cause"],
          ["rows"],
          Object.entries(about.problems).map(([cause, rows]) => [[h("bdi", cause)], [count(rows)]]),
        ),
      ),
    about.fields.length > 0 &&
      h(
        "section.fields.card",
        heading("Fields"),
        table(["field", "type"], ["distinct", "missing", "unreadable"], about.fields.map(fieldRow)),
      ),
    h("section.feed.card", heading("Send events"), snippet(command(about), "the command")),
    h(
      "section.settings.card",
      heading(
        "Settings",
        "They are fixed when a stream is created.",
        button("Delete stream", () => confirmDeletion(about)),
      ),
      snippet(JSON.stringify(about.settings), "the settings"),
    ),
  ];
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

function table(wordColumns, figureColumns, rows) {
  const row = (cell, words, figures) =>
    h(
      "tr",
      words.map((one) => h(cell, one)),
      figures.map((one) => h(`${cell}.figure`, one)),
    );
  return h(
    "div.scroller",
    h(
      "table.listing",
      h("thead", row("th", wordColumns, figureColumns)),
      h(
        "tbody",
        rows.map((cells) => row("td", ...cells)),
      ),
    ),
  );
}
