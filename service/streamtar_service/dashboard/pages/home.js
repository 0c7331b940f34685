// The list of streams, and the two ways to start one.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { chooseFile, createStream } from "../forms/create.js";
import { goalsOf } from "../goals.js";
import { link } from "../view.js";
import { aim, listed } from "../words.js";
import { button, heading, listOf, primary } from "./parts.js";

export function homePage(streams, { openIncidents }) {
  const byStream = new Map(Object.entries(openIncidents ?? {}));
  const alerts = streams.flatMap(({ name }) => listOf(byStream.get(name)).map((incident) => alert(name, incident)));
  return [
    alerts,
    h(
      "section.welcome",
      h("h1", "When are your outcomes best, and worst?"),
      h("p", "streamtar finds the shortest conditions that are associated with them, and keeps up as events arrive."),
      h(
        "div.drop",
        h("strong", "Drop a file anywhere on this page"),
        h(
          "p",
          "CSV, JSON, Excel, Parquet or a log, compressed or not, with one event in each row. You choose the goals next.",
        ),
        h(
          "div.actions",
          primary("Choose a file", chooseFile),
          button("New empty stream", () => createStream()),
        ),
      ),
    ),
    streams.length > 0 && h("section.streams", heading("Streams"), h("ul.tiles", streams.map(tile))),
  ];
}

function alert(stream, { id, text }) {
  return link(
    "a.incident.card",
    { stream, tab: "timeline" },
    { "data-key": `${stream} ${id}` },
    h("h2", `Open incident in ${stream}`),
    h("p", text),
  );
}

function tile({ name, events, settings }) {
  return h(
    "li",
    { "data-key": name },
    link(
      "a.tile.card",
      { stream: name },
      h("h3", name),
      h("p", listed(goalsOf(settings).map(aim), " and ")),
      h("p.figure", counted(events, "event")),
    ),
  );
}
