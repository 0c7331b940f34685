// What surrounds every page, and which page to show.

import { token } from "../api.js";
import { h } from "../dom.js";
import { compact, count, counted, figuresFor } from "../format.js";
import { chooseFile, createStream } from "../forms/create.js";
import { askForToken } from "../forms/token.js";
import { goalsIn, goalsOf } from "../goals.js";
import { switchTheme } from "../theme.js";
import { go, link } from "../view.js";
import { aim, listed, measure } from "../words.js";
import { attributesPage } from "./attributes.js";
import { controls } from "./controls.js";
import { homePage } from "./home.js";
import { isOpen, openIncidents } from "./incidents.js";
import { blank, button, listOf, notice, once, primary, quiet, skeleton } from "./parts.js";
import { firstEvents, streamPage, unfinishedUpload } from "./stream.js";
import { timelinePage } from "./timeline.js";
import { treatmentsPage } from "./treatments.js";

const TABS = new Map([
  ["treatments", ["Treatments", treatmentsPage]],
  ["attributes", ["Attributes", attributesPage]],
  ["timeline", ["Timeline", timelinePage]],
  ["stream", ["Stream", streamPage]],
]);

export function frame(view, state) {
  return [topBar(view, state), h("main", { "data-key": view.stream }, body(view, state))];
}

function topBar(view, { streams, rights, trouble }) {
  const names = (streams ?? []).map(({ name }) => name);
  const picker = h(
    "select",
    { "aria-label": "Stream", onchange: (event) => go({ stream: event.target.value }) },
    h("option", { value: "" }, "All streams"),
    names.map((name) => h("option", { value: name, selected: name === view.stream, "data-key": name }, name)),
  );
  return h(
    "header.top",
    link(
      "a.brand",
      { stream: "" },
      { "aria-label": "streamtar: all streams" },
      h("img", { src: "static/icon.svg", alt: "" }),
      h("span", "streamtar"),
    ),
    names.length > 0 && picker,
    h(
      "div.tools",
      streams && h(`span.pulse.${trouble ? "bad" : "good"}`, trouble ? "Paused" : "Live"),
      token() !== "" &&
        quiet(rights?.write === false ? "Read-only" : "Token", () => askForToken(), { title: "Change the token" }),
      quiet(h("span.half"), switchTheme, { "aria-label": "Switch between light and dark", title: "Light or dark" }),
      streams && button("Upload", chooseFile),
    ),
  );
}

function body(view, state) {
  const { streams, trouble } = state;
  if (trouble?.status === 401) return locked();
  if (!streams)
    return trouble ? blank("No answer from the service", `${trouble.message} This page keeps trying.`) : skeleton();
  const warning =
    trouble &&
    h(
      "div.trouble",
      { role: "alert" },
      notice(`${trouble.message} These are its last answers; this page keeps trying.`),
    );
  if (!view.stream) return [warning, homePage(streams, state.replies)];
  if (!state.waiting && !streams.some(({ name }) => name === view.stream)) return absent(view);
  return [warning, once(state.replies.about, view, (about) => stream(view, state, about))];
}

function locked() {
  const why = token()
    ? "The token that you entered is not accepted."
    : "A read token shows everything; uploads and watches need the write token.";
  return blank(
    "This service needs a token",
    why,
    primary("Enter token", () => askForToken()),
  );
}

function absent(view) {
  return blank(
    ["There is no stream named ", h("bdi", view.stream)],
    "It may have been deleted. If it appears, this page will show it.",
    primary("See all streams", () => go({ stream: "" })),
    button("New stream", () => createStream()),
  );
}

function stream(view, { replies, waiting }, about) {
  const [goals, ownGoals] = [goalsIn(view, about.settings, replies), goalsOf(about.settings)];
  const incidents = listOf(replies.incidents);
  const wanted = view.goal || incidents.find(isOpen)?.causes[0]?.outcome;
  const charted = (some) => some.find(({ name }) => name === wanted) ?? some[0];
  const tab = TABS.has(view.tab) ? view.tab : "treatments";
  const page = {
    ...replies,
    view,
    waiting,
    tab,
    goals,
    goal: charted(goals),
    ownGoals,
    ownGoal: charted(ownGoals),
    incidents,
    drifts: listOf(replies.drifts),
    watches: listOf(replies.watches),
  };
  const empty = !about.events && tab !== "stream";
  return [
    summary(page),
    openIncidents(page),
    unfinishedUpload(about),
    h(
      "nav.tabs",
      { "aria-label": "Pages" },
      [...TABS].map(([key, [label]]) => link("a", { tab: key }, { "aria-current": key === tab && "page" }, label)),
    ),
    !empty && tab !== "stream" && controls(page),
    h(
      "div.page",
      { "data-key": tab, "aria-busy": String(waiting) },
      empty ? firstEvents(about) : TABS.get(tab)[1](page),
    ),
  ];
}

function summary({ about, ownGoals: goals, ownGoal: goal, drifts }) {
  const { mean } = about.outcomes.find(({ name }) => name === goal.name);
  const stat = (label, figure) => h("div", h("dt", label), h("dd", figure));
  return h(
    "header.summary",
    h("div", h("h1", about.name), h("p.aim", goals.length > 1 ? "Goals: " : "Goal: ", listed(goals.map(aim), " and "))),
    h(
      "dl.stats",
      stat("events", about.events < 1e8 ? count(about.events) : compact(about.events)),
      mean !== null && stat(measure(goal), figuresFor(goal, [mean]).mean(mean)),
      stat(
        drifts.length === 1 ? "change" : "changes",
        link(
          "a",
          { tab: "timeline" },
          { "aria-label": counted(drifts.length, "detected change") },
          count(drifts.length),
        ),
      ),
      about.skipped > 0 &&
        stat(
          "skipped",
          link(
            "a.warn",
            { tab: "stream" },
            { "aria-label": counted(about.skipped, "skipped row") },
            count(about.skipped),
          ),
        ),
    ),
  );
}
