// A short message at the foot of the page, which screen readers announce.

const SHOWN_MS = 6000;
let timer;

export function toast(message) {
  const node = document.getElementById("toast");
  node.textContent = message;
  clearTimeout(timer);
  timer = setTimeout(() => node.replaceChildren(), SHOWN_MS);
}
