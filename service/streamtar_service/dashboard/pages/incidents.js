// Incidents: an open one heads every tab, and resolved ones are listed on the timeline.

import { h } from "../dom.js";
import { counted, stretchInWords } from "../format.js";
import { OWN_GOALS, go } from "../view.js";
import { capitalised } from "../words.js";
import { causeList } from "./causes.js";
import { button, disclosure, heading } from "./parts.js";

const FIRST_CAUSES = 3; // of an open incident, which must leave room for the page

export const isOpen = (incident) => incident.state === "open";

const when = ({ start, end }) => capitalised(stretchInWords(start, end));

function showOnTimeline({ start, end, causes }) {
  const stretch = `${start}..${end ?? ""}`;
  return button("Show on the timeline", () =>
    go({
      ...OWN_GOALS,
      tab: "timeline",
      window: "",
      given: [],
      goal: causes[0]?.outcome ?? "",
      moved: "worse",
      stretch,
    }),
  );
}

export function openIncidents({ incidents, ownGoals }) {
  return incidents
    .filter(isOpen)
    .map((incident) =>
      h(
        "section.incident.card",
        { "data-key": `incident ${incident.id}`, role: "region", "aria-label": "Open incident" },
        heading(
          [h("span.mark.bad", { role: "status" }, "Open incident"), " ", h("bdi", incident.text)],
          when(incident),
          showOnTimeline(incident),
        ),
        causeList(incident.causes.slice(0, FIRST_CAUSES), ownGoals),
      ),
    );
}

export function pastIncidents({ incidents, ownGoals }) {
  const past = incidents.filter((incident) => !isOpen(incident));
  const row = (incident) =>
    h(
      "li",
      { "data-key": incident.id },
      disclosure(
        [h("bdi", incident.text), h("small", when(incident))],
        causeList(incident.causes, ownGoals),
        showOnTimeline(incident),
      ),
    );
  return (
    past.length > 0 &&
    h("section.past.card", heading(counted(past.length, "resolved incident")), h("ol", past.map(row)))
  );
}
