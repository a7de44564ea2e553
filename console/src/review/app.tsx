// The review page's server: what every request goes through, and which page answers it.
import { readFileSync } from "node:fs";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { ownSiteOnly, type Address } from "../listen.js";
import { holdEvents } from "./events.js";
import { amendRoutes } from "./pages/amend.js";
import { errorPage, notFound } from "./pages/errors.js";
import { historyRoutes } from "./pages/history.js";
import { holdRoutes } from "./pages/hold.js";
import { overviewRoutes } from "./pages/overview.js";
import { queueRoutes } from "./pages/queue.js";
import { signInRoutes } from "./pages/sign-in.js";
import type { Env } from "./request.js";
import type { Sessions } from "./sessions.js";

const assets = [
  ["/style.css", "text/css", "../../assets/style.css"],
  ["/icon.svg", "image/svg+xml", "../../assets/icon.svg"],
  ["/browser.js", "text/javascript", "./browser.js"],
] as const;

const headers = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    formAction: ["'self'"],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
  },
  // Under "no-referrer", browsers would send our own forms with the Origin "null".
  referrerPolicy: "same-origin",
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
});

export function createApp(sessions: Sessions, address: Address): Hono<Env> {
  const app = new Hono<Env>().use(headers, ownSiteOnly(address));
  app.use(async (c, next) => {
    // Browsers name the origin of every form, which also protects the one that has no session yet.
    if (c.req.method === "POST" && c.req.header("origin") === undefined) {
      throw new HTTPException(403, { message: "The form did not say where it came from." });
    }
    c.header("Cache-Control", "no-store");
    await next();
  });
  app.use("/sign-in", bodyLimit({ maxSize: 16 * 1024 }));

  for (const [path, type, file] of assets) {
    const body = readFileSync(new URL(file, import.meta.url), "utf8");
    app.get(path, (c) => c.body(body, 200, { "Content-Type": `${type}; charset=utf-8` }));
  }
  // Everything below this needs a session.
  app.route("/", signInRoutes(sessions));
  app.get("/events", holdEvents);
  for (const routes of [queueRoutes, holdRoutes, amendRoutes, historyRoutes, overviewRoutes]) app.route("/", routes);
  return app.notFound(notFound).onError((error, c) => errorPage(c, error, sessions));
}
