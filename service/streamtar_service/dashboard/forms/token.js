// Entering a token. It is kept for this tab alone, and travels only in the Authorization header.

import { call, setToken, token } from "../api.js";
import { h } from "../dom.js";
import { refresh } from "../live.js";
import { field, input, openForm } from "./dialog.js";

export function askForToken(why) {
  const hint = `It is kept until this tab closes.${token() ? " Leave it empty to forget the current one." : ""}`;
  openForm({
    title: "Enter a token",
    body: [why && h("p", why), field("Token", input("token", { type: "password", pattern: "\\s*[!-~]*\\s*" }), hint)],
    action: "Use token",
    async submit(form) {
      const bearer = form.get("token").trim();
      if (bearer) await call("GET", "v1/streams", { bearer }).catch(explain);
      setToken(bearer);
      refresh();
    },
  });
}

function explain(error) {
  throw error.status === 401 ? new Error("The service does not accept this token.") : error;
}

/** For a form whose call was refused for want of the write token. */
export function offerToken(error) {
  return (
    [401, 403].includes(error.status) &&
    h("button.button", { type: "button", onclick: () => askForToken() }, "Enter token")
  );
}
