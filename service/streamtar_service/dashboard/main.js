// The dashboard's data path: the URL (view) says what to ask (live), and the replies are drawn (pages).

import { patch } from "./dom.js";
import { acceptDrops } from "./forms/create.js";
import { follow } from "./live.js";
import { frame } from "./pages/frame.js";
import { restoreTheme } from "./theme.js";

restoreTheme();
acceptDrops();
follow((view, state) => {
  document.title = view.stream ? `${view.stream} · streamtar` : "streamtar";
  patch(document.getElementById("app"), frame(view, state));
});
