// Signing in and out, and keeping every later route to those who have signed in.
import { getConnInfo } from "@hono/node-server/conninfo";
import { Hono, type Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { HTTPException } from "hono/http-exception";
import { timingSafeEqual } from "hono/utils/buffer";
import { addressOf, formOf, type Env } from "../request.js";
import { SignInError, type Sessions } from "../sessions.js";
import { Input, Notice, page } from "./layout.js";

/** Browsers share cookies between a host's ports, so two servers on one host need two names. */
function cookieName(c: Context): string {
  return `gatecheck_${new URL(c.req.url).port || "session"}`;
}

/** Where to go after signing in. Anything but a path of this site means the queue. */
function destination(next: string | undefined): string {
  return next !== undefined && /^\/(?![/\\])[!-~]*$/.test(next) ? next : "/";
}

/** Sends someone who has no session to sign in, and then back to what they were reading. */
export function toSignIn(c: Context): Response {
  const { pathname, search } = new URL(c.req.url);
  if (c.req.method !== "POST") return c.redirect(addressOf("/sign-in", { next: pathname + search }), 303);
  const hold = /^\/holds\/[^/]+/.exec(pathname)?.[0];
  return c.redirect(addressOf("/sign-in", { next: hold, unsent: hold && "1" }), 303);
}

function signInPage(c: Context<Env>, { next, role, unsent }: Record<string, string | undefined>, error?: SignInError) {
  const content = (
    <form method="post" action="/sign-in" class="card narrow">
      <h1>Sign in</h1>
      <p class="muted">Use your database role and its password. The role decides what you see.</p>
      {error && <Notice tone="bad">{error.message}</Notice>}
      {unsent && <Notice tone="waiting">You had been signed out, so your answer was not sent.</Notice>}
      <input type="hidden" name="next" value={destination(next)} />
      <input type="hidden" name="zone" value="UTC" />
      <Input label="Role" name="role" value={role} autocomplete="username" required autofocus={!role} />
      <Input label="Password" name="password" type="password" autocomplete="current-password" autofocus={!!role} />
      <button class="primary">Sign in</button>
    </form>
  );
  return page(c, "Sign in", content, error?.status);
}

export function signInRoutes(sessions: Sessions): Hono<Env> {
  const routes = new Hono<Env>();
  routes.get("/sign-in", (c) => signInPage(c, c.req.query()));
  routes.post("/sign-in", async (c) => {
    const { role = "", password = "", zone = "UTC", next } = await formOf(c);
    try {
      const session = await sessions.open(role.trim(), password, zone, getConnInfo(c).remote.address ?? "");
      const secure = c.req.header("origin")?.startsWith("https:");
      sessions.end(getCookie(c, cookieName(c)));
      // Lax, so that a link to a hold works from a chat. No GET changes anything.
      setCookie(c, cookieName(c), session.id, { httpOnly: true, sameSite: "Lax", secure });
      return c.redirect(destination(next), 303);
    } catch (error) {
      if (error instanceof SignInError) return signInPage(c, { next, role }, error);
      throw error;
    }
  });

  routes.use(async (c, next) => {
    const session = sessions.get(getCookie(c, cookieName(c)));
    if (!session) return toSignIn(c);
    c.set("session", session);
    await next();
  });
  // An amendment's form has the proposal twice, and percent-encoded.
  routes.post("*", bodyLimit({ maxSize: 8 * 1024 * 1024 }), async (c, next) => {
    if (!(await timingSafeEqual(c.var.session.formToken, (await formOf(c)).token ?? ""))) {
      throw new HTTPException(403, { message: "The form is from another sign-in. Open the page again." });
    }
    await next();
  });
  routes.post("/sign-out", (c) => {
    sessions.end(c.var.session.id);
    deleteCookie(c, cookieName(c));
    return c.redirect("/sign-in", 303);
  });
  return routes;
}
