// What a person reads when a request fails.
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import pg from "pg";
import { describe, log } from "../../command.js";
import { isDisconnection, sqlstate } from "../../database.js";
import type { Env } from "../request.js";
import type { Session, Sessions } from "../sessions.js";
import { Notice, page } from "./layout.js";
import { toSignIn } from "./sign-in.js";
import { Text } from "./values.js";

interface Failure {
  status: ContentfulStatusCode;
  title: string;
  words: string[];
}

function failurePage(c: Context<Env>, { status, title, words }: Failure) {
  const hold = /^\/holds\/[^/]+(?=\/)/.exec(c.req.path)?.[0];
  const { pathname, search } = new URL(c.req.url);
  const content = (
    <>
      <Notice tone="bad">
        <h1>{title}</h1>
        {words.map((text) => (
          <p>
            <Text text={text} />
          </p>
        ))}
      </Notice>
      <p class="actions">
        {c.req.method === "GET" && status >= 500 && <a href={pathname + search}>Try again</a>}
        {hold && <a href={hold}>Back to the hold</a>}
        <a href="/">Back to the queue</a>
      </p>
    </>
  );
  return page(c, title, content, status);
}

export function notFound(c: Context<Env>) {
  return failurePage(c, { status: 404, title: "Not found", words: ["There is no such page, or your role may not see it."] });
}

function explain(error: Error, sent: boolean): Failure {
  if (error instanceof HTTPException) {
    return { status: error.status, title: "That was not sent", words: [error.message || "The form is too large."] };
  }
  const unknown = sent ? ["Your answer may or may not have been recorded. Open the hold to see."] : [];
  if (!(error instanceof pg.DatabaseError) || isDisconnection(error)) {
    const words = ["The database could not be reached, or this page failed. This server’s log says why.", ...unknown];
    return { status: 503, title: "Something went wrong", words };
  }
  const words = [`The database said: ${error.message}.`, error.hint ?? [], sent ? "Nothing was changed." : []].flat();
  const code = error.code ?? "";
  if (code === "42501") return { status: 403, title: "Your role may not do that", words };
  if (code.startsWith("22")) return { status: 400, title: "That was not understood", words };
  if (code === "57014") return { status: 503, title: "That took too long", words };
  if (/^(42P01|42883|42703)$/.test(code)) words.push("This page needs gatecheck 0.2 or later on the role’s search path.");
  return { status: 500, title: "Something went wrong", words };
}

export function errorPage(c: Context<Env>, error: Error, sessions: Sessions) {
  const session: Session | undefined = c.var.session;
  // The role's password has changed, or it may no longer log in.
  if (sqlstate(error)?.startsWith("28")) sessions.end(session?.id);
  if (session?.ended.signal.aborted) return toSignIn(c);
  if (sqlstate(error) === "42704") return notFound(c);
  const failure = explain(error, c.req.method === "POST");
  if (failure.status >= 500) log(`${c.req.method} ${new URL(c.req.url).pathname}: ${describe(error)}`);
  return failurePage(c, failure);
}
