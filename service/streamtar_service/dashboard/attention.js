// Where the reader's attention is: the focus, the row that a link names, and a click that was meant once.

const FOCUSABLE = "a[href], button, select, summary, [tabindex]";
let revealed = null;

/** The focused element stays put on a scrolled page. If `update` removes it, the nearest that is left takes the focus. */
export function keepingFocus(root, update) {
  const focused = document.activeElement;
  const before = root.contains(focused) ? [...root.querySelectorAll(FOCUSABLE)] : [];
  const { top } = focused.getBoundingClientRect();
  const isHeld = scrollY > 0 && top >= 0 && top < innerHeight;
  update();
  const at = before.indexOf(focused);
  if (at < 0) return;
  if (focused.isConnected) return isHeld && scrollBy(0, focused.getBoundingClientRect().top - top);
  const nearest = [...before.slice(at), ...before.slice(0, at).reverse()].find((node) => node.isConnected);
  nearest?.focus({ preventScroll: true });
}

/** Scroll to the open treatment when it first appears, and then leave the scrolling to the reader. */
export function reveal(root, open) {
  const row = root.querySelector(".treatment:has(.detail)");
  if (open && (!row || open === revealed)) return;
  revealed = open;
  row?.scrollIntoView({ block: "nearest" });
}

/** The second click would undo the first, or land on whatever the first put under the pointer. */
export function ignoreDoubleClicks() {
  const ignore = (event) => {
    if (event.detail < 2 || !event.target.closest("a, button, summary, .drills tr")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", ignore, { capture: true });
}
