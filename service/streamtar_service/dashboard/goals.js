// A stream's goals, in the one shape that pages and charts need.

/** For a goal with classes, every mean is the share of its `best` class. */
export function goalsOf(settings) {
  return Object.entries(settings.goals).map(([name, given]) => {
    const direction = typeof given === "string" ? given : given.direction;
    const best = direction ? null : String(given.classes?.at(-1) ?? given.best);
    return { name, best, isShare: !direction, sign: direction === "min" ? -1 : 1 };
  });
}

/** Whether a change in a goal's mean is for the better, as a class name. */
export const toneOf = (goal, change) => (change * goal.sign > 0 ? "good" : change ? "bad" : "level");
