// A dropped file as a stream of bytes, and as much about its format as cutting it up needs. The service does the parsing.

const HEAD_BYTES = 2 ** 18;
// Control characters, the marks of zstd and bzip2, or a W3C log, whose fields may change along the file.
const OPAQUE = /^.{0,63}[\0-\x08\x0e-\x1f]|^\(\uFFFD\/\uFFFD|^BZh\d1AY|^(#[^\n]*\n)*#Fields:/s;
const PAIRS = /^\s*(?:[^\s=,;|]+ +)*[\w.-]+=(?:"[^"\n]*"|\S*) +[\w.-]+=/; // logfmt

/** The file's bytes, inflated, and in UTF-8 if a byte-order mark says that they are UTF-16. */
export async function bytesOf(file, onRead = () => {}) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const counter = new TransformStream({ transform: (chunk, out) => (onRead(chunk.length), out.enqueue(chunk)) });
  const bytes = file.stream().pipeThrough(counter);
  const mark = (first << 8) | second;
  if (mark === 0x1f8b) return bytes.pipeThrough(new DecompressionStream("gzip"));
  const charset = { 0xfffe: "utf-16le", 0xfeff: "utf-16be" }[mark];
  return charset ? bytes.pipeThrough(new TextDecoderStream(charset)).pipeThrough(new TextEncoderStream()) : bytes;
}

export async function* chunksOf(bytes) {
  const reader = bytes.getReader();
  for (let read; !(read = await reader.read()).done;) yield read.value;
}

/** The start of the file as text, and its kind: a "table", "pairs", JSON "objects", a JSON "array" or "opaque". */
export async function headOf(file) {
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of chunksOf(await bytesOf(file))) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length >= HEAD_BYTES) break;
  }
  text = text.slice(0, HEAD_BYTES);
  return { text, kind: kindOf(text) };
}

function kindOf(text) {
  if (OPAQUE.test(text)) return "opaque";
  if (/^\s*\{/.test(text)) return "objects";
  if (/^\s*\[\s*[[\]{]/.test(text)) return "array";
  return PAIRS.test(text) ? "pairs" : "table";
}
