// A short message at the foot of the page, which screen readers announce.

const [SHOWN_MS, FADE_MS] = [6000, 200];
let fading;

export function toast(message) {
  const node = document.getElementById("toast");
  node.textContent = message;
  fading?.cancel();
  fading = node.animate({ opacity: 0 }, { delay: SHOWN_MS, duration: FADE_MS, fill: "forwards" });
}
