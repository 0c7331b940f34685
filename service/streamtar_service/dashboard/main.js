// The dashboard's data path: the URL (view) says what to ask (questions), and the replies (live) are drawn (pages).

import { ignoreDoubleClicks, keepingFocus, reveal } from "./attention.js";
import { patch } from "./dom.js";
import { acceptDrops } from "./forms/create.js";
import { follow } from "./live.js";
import { frame } from "./pages/frame.js";
import { restoreTheme } from "./theme.js";

const app = document.getElementById("app");

restoreTheme();
acceptDrops();
ignoreDoubleClicks();
follow((view, state) => {
  document.title = view.stream ? `${view.stream} · streamtar` : "streamtar";
  keepingFocus(app, () => patch(app, frame(view, state)));
  reveal(app, view.open);
});
