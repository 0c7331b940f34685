// The outcome along the stream, in which a stretch is selected by dragging or with the keyboard.

import { h, s } from "../dom.js";
import { counted, figuresFor, stretchInWords } from "../format.js";
import { redraw } from "../live.js";
import { anchorAt, scaleOf, span } from "./scale.js";
import { driftLabel, eventAxis, plot } from "./series.js";

const HEIGHT = 170;
const INCIDENT_HEIGHT = 5; // a strip along the top, which a selection cannot hide
const MAX_TIME_TICKS = 5;
const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const TIME_TICKS = [
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 15, 30].map((times) => times * unit)),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
];
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity };

// The positions of the point that is pointed at, and of the one where a selection began. Indexes would shift with new events.
let [cursor, anchor] = [null, null];

/** A time as epoch milliseconds, or a count of events as it is. */
const positionOf = (edge) => (isNaN(edge) ? Date.parse(edge) : Number(edge));

/** `stretch` is the selected one, as "START..END", and `onSelect` gets the ends of another. */
export function outcomeChart(series, goal, { stretch, drifts, incidents, onSelect }) {
  const points = series.points.map((point) => ({
    ...point,
    low: positionOf(point.start),
    high: positionOf(point.end),
    mean: point.means[goal.name],
  }));
  const [low, high, byTime] = [points[0].low, points.at(-1).high, series.by === "time"];
  const x = scaleOf([low, high], { margin: 0 });
  const isOnAxis = (edge) => Boolean(edge ?? false) && isNaN(edge) === byTime;
  const band = (tone, from, to, height = HEIGHT) =>
    s(`rect.band.${tone}`, span(x, x.clamp(from), x.clamp(to)), { height });
  const stretchBands = ([start, end]) => {
    const [from, to] = [positionOf(start), end ? positionOf(end) : high];
    return isOnAxis(start) && !isNaN(from + to) && [band("level", 2 * from - to, from), band("current", from, to)];
  };
  const incidentBand = ({ start, end }) =>
    isOnAxis(start) && band("bad", positionOf(start), end ? positionOf(end) : high, INCIDENT_HEIGHT);
  const cuts = drifts.map((drift) => [byTime ? Date.parse(drift.time) : drift.event, driftLabel(drift)]);
  const pointed = pointedAt(points);
  const reading = readingOf(pointed.length ? pointed : points.slice(-1), goal, points);
  return [
    s(
      "svg.series.outcome",
      {
        role: "slider",
        tabindex: 0,
        "aria-label": "The outcome along the stream",
        "aria-valuemax": points.length - 1,
        "aria-valuenow": indexAt(points, cursor ?? high),
        "aria-valuetext": reading,
      },
      handlers(points, onSelect),
      s("rect.target", { width: "100%", height: HEIGHT }),
      s("g.incidents", incidents.map(incidentBand)),
      s("g.stretch", anchor === null && stretchBands(stretch.split(".."))),
      s("g.pointed", pointed.length > 0 && band("current", pointed[0].low, pointed.at(-1).high)),
      plot(
        x,
        goal,
        HEIGHT,
        { current: runsOf(points) },
        cuts.filter(([position]) => position >= low && position <= high),
      ),
      byTime ? timeAxis(x, low, high) : eventAxis(x, HEIGHT + 16),
    ),
    h("p.reading", { "aria-hidden": "true" }, reading),
  ];
}

/** The line breaks where a step has no events. */
function runsOf(points) {
  const runs = [];
  for (const [at, { low, high, mean }] of points.entries()) {
    if (low !== points[at - 1]?.high) runs.push([]);
    runs.at(-1).push([(low + high) / 2, mean]);
  }
  return runs;
}

const indexAt = (points, position) =>
  Math.max(
    points.findLastIndex((point) => point.low <= position),
    0,
  );

function pointedAt(points) {
  if (cursor === null) return [];
  const ends = [indexAt(points, anchor ?? cursor), indexAt(points, cursor)];
  return points.slice(Math.min(...ends), Math.max(...ends) + 1);
}

function readingOf(some, goal, all) {
  const events = some.reduce((sum, point) => sum + point.events, 0);
  const mean = events ? some.reduce((sum, point) => sum + point.mean * point.events, 0) / events : some[0].mean;
  const figure = figuresFor(
    goal,
    all.map((point) => point.mean),
  ).mean(mean);
  const about = some.every((point) => point.exact) ? "" : "about ";
  return `${about}${figure} in ${counted(events, "event")} (${stretchInWords(some[0].start, some.at(-1).end)})`;
}

function handlers(points, onSelect) {
  const point = (to, from) => {
    if (cursor === to && anchor === from) return;
    [cursor, anchor] = [to, from];
    redraw();
  };
  const under = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.querySelector(".target").getBoundingClientRect();
    return points[indexAt(points, points[0].low + ((clientX - left) / width) * (points.at(-1).high - points[0].low))]
      .low;
  };
  const select = () => {
    const some = pointedAt(points);
    point(cursor, null);
    if (some.length) onSelect(some[0].start, some.at(-1).end);
  };
  const leave = () => point(null, null);
  return {
    onpointerdown(event) {
      if (event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      point(under(event), under(event));
    },
    onpointermove: (event) => point(under(event), event.buttons ? anchor : null),
    onpointerup: () => anchor !== null && select(),
    onpointerleave: leave,
    onpointercancel: leave,
    onblur: leave,
    onkeydown(event) {
      if (event.key === "Enter") return select();
      if (event.key === "Escape") return leave();
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      const at = indexAt(points, cursor ?? Infinity);
      const next = Math.min(Math.max(at + KEY_STEPS[event.key], 0), points.length - 1);
      point(points[next].low, event.shiftKey ? (anchor ?? points[at].low) : null);
    },
  };
}

/** Round times in the reader's zone, with only as much of each as tells them apart. */
function timeAxis(x, low, high) {
  const rough = (high - low) / MAX_TIME_TICKS;
  const step = TIME_TICKS.find((length) => length >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const offset = new Date(low).getTimezoneOffset() * MINUTE;
  const clock = { hour: "numeric", minute: "2-digit", ...(step < MINUTE && { second: "2-digit" }) };
  const date = { month: "short", ...(high - low > 400 * DAY ? { year: "numeric" } : { day: "numeric" }) };
  const parts = step >= DAY ? date : high - low > DAY ? { ...date, hour: "numeric" } : clock;
  const ticks = [];
  for (let time = Math.ceil((low - offset) / step) * step + offset; time <= high; time += step) ticks.push(time);
  const label = (time) =>
    s(
      "text.tick",
      { x: x.at(time), y: HEIGHT + 16, "text-anchor": anchorAt(x.place(time)) },
      new Date(time).toLocaleString(undefined, parts),
    );
  return s("g.times", ticks.map(label));
}
