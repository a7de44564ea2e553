// The frame of every page, and the parts that several pages share.
import type { Context } from "hono";
import { html } from "hono/html";
import type { Child, PropsWithChildren } from "hono/jsx";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Env } from "../request.js";
import type { Session } from "../sessions.js";
import { inWords } from "../shape.js";
import { Text, spelledOut } from "./values.js";

const sections = [
  { path: "/", name: "Queue", pattern: /^\/($|holds\/)/ },
  { path: "/history", name: "History", pattern: /^\/history/ },
  { path: "/overview", name: "Overview", pattern: /^\/overview/ },
];

function Navigation({ session, current }: { session: Session; current: string }) {
  return (
    <>
      <nav aria-label="Sections">
        {sections.map(({ path, name, pattern }) => (
          <a href={path} aria-current={pattern.test(current) ? "page" : undefined}>
            {name}
          </a>
        ))}
      </nav>
      <Form session={session} action="/sign-out" class="account">
        <Text text={session.role} />
        <button class="quiet">Sign out</button>
      </Form>
    </>
  );
}

/** Answers with a whole page. */
export function page(c: Context<Env>, title: string, content: Child, status: ContentfulStatusCode = 200) {
  const session: Session | undefined = c.var.session;
  const document = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${spelledOut(title)} · gatecheck`}</title>
        <link rel="icon" href="/icon.svg" />
        <link rel="stylesheet" href="/style.css" />
        <script type="module" src="/browser.js"></script>
      </head>
      <body>
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <header>
          <span class="brand">gatecheck</span>
          {session && <Navigation session={session} current={c.req.path} />}
        </header>
        <main id="main">{content}</main>
        <p id="progress" role="status"></p>
      </body>
    </html>
  );
  return c.html(html`<!doctype html>${document}`, status);
}

/** A form that changes something. */
export function Form(props: PropsWithChildren<{ session: Session; action: string; class?: string }>) {
  return (
    <form method="post" action={props.action} class={props.class}>
      <input type="hidden" name="token" value={props.session.formToken} />
      {props.children}
    </form>
  );
}

/** A labelled control. Other properties go to its input. */
export function Input({ label, name, ...rest }: { label: string; name: string; [attribute: string]: unknown }) {
  return (
    <label class="field">
      <span>{label}</span>
      <input name={name} autocomplete="off" autocapitalize="none" spellcheck={false} {...rest} />
    </label>
  );
}

export function OperationFilter({ operations, chosen }: { operations: string[]; chosen: string | undefined }) {
  return (
    <div class="field">
      <label for="operation">Operation</label>
      <select id="operation" name="operation">
        <option value="">All</option>
        {[...new Set(chosen ? [...operations, chosen] : operations)].map((name) => (
          <option value={name} selected={name === chosen}>
            {spelledOut(inWords(name))}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Empty({ title, children }: PropsWithChildren<{ title: string }>) {
  return (
    <div class="card empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export type Tone = "good" | "waiting" | "bad" | "plain";

export function Notice({ tone, children }: PropsWithChildren<{ tone: Tone }>) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

/** A list of names and values, without those that have no value. */
export function Facts({ facts }: { facts: Record<string, Child> }) {
  const known = Object.entries(facts).filter(([, value]) => value !== null && value !== undefined);
  return (
    <dl>
      {known.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{typeof value === "string" ? <Text text={value} /> : value}</dd>
        </div>
      ))}
    </dl>
  );
}
