// The parts of a condition's text. The service writes and parses conditions; the page only tells their words apart.

const TOKEN = /(\s*)("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[<>!=]=|[^\s<>!=(),"']+|\S)/g;
const SYNTAX = /^(and|in|not|is|missing|[<>!=(),]+)$/i;
const AFTER_A_NAME = /^(in|not|is|has|[<>!=]+)$/i;
const BELOW = /^<=?$/;

/** Each token's `text`, the `space` before it, its `role` ("name", "value" or "syntax"), and the `word` it stands for. */
export function tokensOf(conditions) {
  const found = [...conditions.matchAll(TOKEN)];
  const textAt = (at) => found[at]?.[2] ?? "";
  let role = "syntax";
  return found.map(([, space, text], at) => {
    const isLowerEnd = BELOW.test(textAt(at + 1)) && BELOW.test(textAt(at + 3)); // the 5 in `5 <= x < 9`
    if (SYNTAX.test(text) || (text === "has" && role === "name")) role = "syntax";
    else role = AFTER_A_NAME.test(textAt(at + 1)) && !isLowerEnd ? "name" : "value";
    return { space, text, role, word: unquoted(text) };
  });
}

function unquoted(text) {
  if (/^'.*'$/s.test(text)) return text.slice(1, -1).replaceAll("''", "'");
  try {
    return text.startsWith('"') ? JSON.parse(text) : text;
  } catch {
    return text; // the service will say what is wrong with it
  }
}

export const textOf = (tokens) =>
  tokens
    .map(({ space, text }) => space + text)
    .join("")
    .trim();
export const wordsOf = (conditions, role) =>
  tokensOf(conditions).flatMap((token) => (token.role === role ? [token.word] : []));

/** The conditions that `and` joins. One inside `not (…)` stays there. */
export function conjunctsOf(conditions) {
  const parts = [[]];
  let depth = 0;
  for (const token of tokensOf(conditions)) {
    depth += (token.text === "(") - (token.text === ")");
    if (!depth && token.text.toLowerCase() === "and") parts.push([]);
    else parts.at(-1).push(token);
  }
  return parts.map(textOf);
}

/** A field's name as a condition can hold it, whatever its characters. */
export const quoted = (name) => JSON.stringify(name);
