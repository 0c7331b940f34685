// Entering a token. It is kept for this tab alone, and travels only in the Authorization header.

import { call, setToken, token } from "../api.js";
import { h } from "../dom.js";
import { isReadOnly, refresh } from "../live.js";
import { field, input, openForm } from "./dialog.js";

/** Do something that needs the write token, asking for it first if need be. `what` starts the sentence that asks. */
export function withWriteToken(what, proceed) {
  if (isReadOnly()) askForToken(`${what} needs the write token.`, proceed);
  else proceed();
}

/** With `proceed`, only the write token will do, and it is called once that has been entered. */
export function askForToken(why, proceed) {
  const hint = `It is kept until this tab closes.${token() && !proceed ? " Leave it empty to forget the current one." : ""}`;
  const entry = input("token", { type: "password", pattern: "\\s*[!-~]*\\s*", required: Boolean(proceed) });
  openForm({
    title: "Enter a token",
    body: [why && h("p", why), field("Token", entry, hint)],
    action: "Use token",
    async submit(form) {
      const bearer = form.get("token").trim();
      const rights = bearer && (await call("GET", "v1/rights", { bearer })).content;
      if (proceed && !rights.write) throw new Error("This token can only read.");
      setToken(bearer);
      refresh();
    },
    afterwards: proceed,
  });
}

/** For a form whose call was refused for want of the write token. */
export function offerToken(error) {
  return (
    [401, 403].includes(error.status) &&
    h("button.button", { type: "button", onclick: () => askForToken() }, "Enter token")
  );
}
