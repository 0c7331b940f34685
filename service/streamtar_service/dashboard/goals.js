// A stream's goals, or the outcome that a view chooses instead, in the one shape that pages and charts need.

/** A mean `isShare` of the events that have the `best` class, or that meet a `condition`. */
export function goalsOf(settings) {
  return Object.entries(settings.goals).map(([name, given]) => goalOf(name, given));
}

function goalOf(name, given) {
  const direction = typeof given === "string" ? given : given.direction;
  const condition = given.avoid ?? given.seek ?? null;
  const best = direction || condition ? null : String(given.classes?.at(-1) ?? given.best);
  return { name, best, condition, isShare: !direction, sign: direction === "min" || given.avoid ? -1 : 1 };
}

/** The goals that the replies are about. A reply spells a condition its own way, and knows a percentile's threshold. */
export function goalsIn(view, settings, { answer, ranges, series, explanation }) {
  const own = goalsOf(settings);
  const keyed = answer?.goals ?? ranges?.[0]?.means ?? series?.points?.[0]?.means ?? explanation?.after?.means ?? {};
  const [field, text] = [view.minimize || view.maximize, view.avoid || view.seek];
  if (text) {
    const [name = text] = Object.keys(keyed);
    return [goalOf(name, view.avoid ? { avoid: name } : { seek: name })];
  }
  if (view.percentile) {
    const name = field || own[0].name;
    const condition = answer?.goals?.[name]?.condition ?? new Map(Object.entries(series?.conditions ?? {})).get(name);
    return [{ name, best: null, condition, isShare: true, sign: -1, percentile: view.percentile }];
  }
  if (!field) return own;
  return [{ ...(own.find(({ name }) => name === field) ?? goalOf(field, "min")), sign: view.minimize ? -1 : 1 }];
}

/** Whether a change in a goal's mean is for the better, as a class name. */
export const toneOf = (goal, change) => (change * goal.sign > 0 ? "good" : change ? "bad" : "level");
